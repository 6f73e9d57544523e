// Adds one element to a slot in global memory. With many groups, these atomics take most of the time.

#if HAS_PTX && defined(FIXED_SIZES)
// An integer that waits for a second one to be added with.
typedef struct {
  global ulong* target;
  ulong term;
  bool is_there;
} Addition;

INLINE ulong value_of_lane(const ulong own, const uint lane, const uint active) {
  uint low = own;
  uint high = own >> 32;
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(low) : "r"(lane), "r"(active));
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(high) : "r"(lane), "r"(active));
  return upsample(high, low);
}

// A card's cache makes one operation of those that a warp issues at once for the same 32 bytes. So two
// neighbours add both integers of the one's slot together, and then both of the other's.
INLINE void add_with_neighbour(const Addition first, const Addition second) {
  uint active;
  __asm__ volatile("activemask.b32 %0;" : "=r"(active));
  const uint lane = get_local_id(0) % 32;
  const bool is_odd = lane % 2;
  const Addition kept = is_odd ? second : first;
  Addition swapped = is_odd ? first : second;
  const uint source = (active >> (lane ^ 1)) & 1 ? lane ^ 1 : lane;
  swapped.target = (global ulong*)value_of_lane((ulong)swapped.target, source, active);
  swapped.term = value_of_lane(swapped.term, source, active);
  atom_add(is_odd ? swapped.target : kept.target, is_odd ? swapped.term : kept.term);
  atom_add(is_odd ? kept.target : swapped.target, is_odd ? kept.term : swapped.term);
}

INLINE void add_or_hold(const Slot_global slot, const Row* row, const Accumulator accumulator,
                        Addition* held) {
  const Partial partial = partial_of_row(row, accumulator);
  if (accumulator.operation != COUNT && accumulator.operation != SUM) {
    add_global(slot, accumulator, partial);
    return;
  }
  const Addition addition = {pair_global(slot, accumulator.word), partial.x, !held->is_there};
  if (held->is_there) add_with_neighbour(*held, addition);
  *held = addition;
}

INLINE void add_row(const Slot_global slot, const Row* row, const Plan plan) {
  Addition held = {0, 0, false};
  FOR_EACH_ACCUMULATOR(add_or_hold(slot, row, accumulator, &held))
  if (held.is_there) atom_add(held.target, held.term);
}
#else
INLINE void add_row(const Slot_global slot, const Row* row, const Plan plan) {
  FOR_EACH_ACCUMULATOR(add_global(slot, accumulator, partial_of_row(row, accumulator)))
}
#endif
