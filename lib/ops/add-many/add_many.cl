// Every card gets the whole batch, and adds to its own elements within one window.
// native/algorithms/add_many.h says what the kernel's last four parameters are.

#define ELSEWHERE 0xFFFFFFFFU

// Atomics reach only aligned words, of which such a field has a part, and a carry must not run out of
// that part. So this flips the bits, and then adds the carries that the flipping has made.
INLINE void add_unaligned(global uchar* at, const uint bytes, ulong delta) {
  uint shift = 8 * ((size_t)at % 4);
  volatile global uint* word = (volatile global uint*)(at - shift / 8);
  for (uint left = 8 * bytes; left > 0; ++word) {
    const uint width = min(left, 32 - shift);
    const ulong mask = (1UL << width) - 1;
    ulong bits = delta & mask;
    delta >>= width;
    while (bits != 0) {
      const ulong carries = ((atomic_xor(word, (uint)bits << shift) >> shift) & bits) << 1;
      delta += carries >> width;
      bits = carries & mask;
    }
    left -= width;
    shift = 0;
  }
}

// `channel_ranks` has each channel's place among the shard's own, or ELSEWHERE.
KERNEL add_many(WINDOW_PARAMETERS, const Field field, const Paging paging,
                global const uint* channel_ranks, global const ulong* indices, const uint count,
                global const uchar* deltas, const uint delta_stride) {
  const uint n = get_global_id(0);
  if (n >= count) return;
  ulong index = indices[n];
  if (paging.own_channels < paging.all_channels) {
    const ulong page = index / paging.page_size;
    const ulong cycle = page / paging.all_channels;
    const uint rank = channel_ranks[page - cycle * paging.all_channels];
    if (rank == ELSEWHERE) return;
    index -= (page - (cycle * paging.own_channels + rank)) * paging.page_size;
  }
  if (!is_in_window(window, index)) return;

  global const uchar* own = deltas + n * delta_stride;
  const ulong delta = field.bytes == 4 ? *(global const uint*)own : *(global const ulong*)own;
  global uchar* element = ELEMENT(index);
  if (!field.aligned) {
    add_unaligned(element + field.offset, field.bytes, delta);
  } else if (field.bytes == 4) {
    atomic_add((volatile global uint*)(element + field.offset), (uint)delta);
  } else {
    add_to_ulong((global ulong*)(element + field.offset), delta);
  }
}
