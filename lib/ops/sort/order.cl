// What elements are sorted by. order.ts is the host's side.

#define ORDER_PARAMETERS const Order order, global const uint* text_ranks
#define RANK_AT(element) rank_at(element, order, text_ranks)

INLINE ulong rank_at(global const uchar* element, ORDER_PARAMETERS) {
  ulong bits = load_bits(element, order.field);
  if (order.text_count > 0) bits = text_ranks[min((uint)bits, order.text_count - 1)];
  return rank_of(bits, order.field, order.ranking);
}
