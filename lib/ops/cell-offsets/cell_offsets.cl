// The offsets of cells in a sorted array, whose first element has the local index 0.

// What elements are sorted by: 1 for a null, and then the id's key.
INLINE ulong2 place_of(global const uchar* element, const CellId id) {
  const bool is_null = id.is_nullable && element[id.field.offset + id.field.bytes] == 0;
  return (ulong2)((ulong)is_null, is_null ? 0 : key_of(load_bits(element, id.field), id.field));
}

INLINE bool comes_before(const ulong2 a, const ulong2 b) {
  return a.x < b.x || (a.x == b.x && a.y < b.y);
}

// Sets the flag if an element is less than the one before it. For the window's first element that is
// the one at `previous_at` in `previous_slab`.
KERNEL check_sorted(WINDOW_PARAMETERS, const CellId id, global const uchar* previous_slab,
                    const uint previous_at, global uint* unsorted) {
  const ulong index = window.begin + get_global_id(0);
  if (index >= window.end) return;
  global const uchar* previous = previous_slab + previous_at * window.element_bytes;
  if (index > window.begin) previous = ELEMENT(index - 1);
  if (comes_before(place_of(ELEMENT(index), id), place_of(previous, id))) *unsorted = 1;
}

// A cell's offset is the number of elements with a lower id, and each window adds its own. A binary
// search takes the same time however the ids are spread.
KERNEL count_below_cells(WINDOW_PARAMETERS, const CellId id, global uint* offsets,
                         const uint first_cell, const uint cells, global const uint* unsorted) {
  const uint n = get_global_id(0);
  if (n >= cells) return;
  if (*unsorted) return;
  const ulong2 cell = (ulong2)(0UL, (ulong)first_cell + n + key_of(0, id.field));
  ulong low = window.begin;
  ulong high = window.end;
  while (low < high) {
    const ulong middle = (low + high) / 2;
    if (comes_before(place_of(ELEMENT(middle), id), cell)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  offsets[n] = (uint)(low - window.begin) + (window.begin > 0 ? offsets[n] : 0);
}

KERNEL add_offsets(global uint* sums, global const uint* addends, const uint cells) {
  const uint n = get_global_id(0);
  if (n < cells) sums[n] += addends[n];
}
