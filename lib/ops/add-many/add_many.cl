// Adds to the elements of one window. native/algorithms/add_many.h says what the last four
// parameters are. Atomics can't reach an unaligned field, so for one of those no index comes twice.
KERNEL add_many(WINDOW_PARAMETERS, const Field field, global const ulong* indices, const uint count,
                global const uchar* deltas, const uint delta_stride) {
  const uint n = get_global_id(0);
  if (n >= count) return;
  const ulong index = indices[n];
  if (!is_in_window(window, index)) return;

  global const uchar* own = deltas + n * delta_stride;
  const ulong delta = field.bytes == 4 ? *(global const uint*)own : *(global const ulong*)own;
  global uchar* element = ELEMENT(index);
  if (!field.aligned) {
    store_bits(element, field, load_bits(element, field) + delta);
  } else if (field.bytes == 4) {
    atomic_add((volatile global uint*)(element + field.offset), (uint)delta);
  } else {
    add_to_ulong((global ulong*)(element + field.offset), delta);
  }
}
