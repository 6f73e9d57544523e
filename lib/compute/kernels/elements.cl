// Kernels in which each work-item has one element, word, cell or index to itself.

// Some elements of one slab, and their place in a longer run.
typedef struct {
  uint begin;
  uint count;
  uint before;  // The run's elements before these.
  uint element_bytes;
} Piece;

INLINE global const uchar* element_of(global const uchar* slab, const Piece piece, const uint n) {
  return slab + (piece.begin + n) * piece.element_bytes;
}

// Begins a sort: the low 32 bits of each element's rank, and its index in the run.
KERNEL take_low_ranks(global const uchar* slab, const Piece piece, const Field field,
                      const Order order, global uint* keys, global uint* indices) {
  const uint n = get_global_id(0);
  if (n >= piece.count) return;
  keys[piece.before + n] = rank_of(load_bits(element_of(slab, piece, n), field), field, order);
  indices[piece.before + n] = piece.before + n;
}

// Continues a sort by 64 bits, in the order that the low ones gave.
KERNEL take_high_ranks(global const uchar* slab, const Piece piece, const Field field,
                       const Order order, global uint* keys, global const uint* indices,
                       const uint length) {
  const uint place = get_global_id(0);
  if (place >= length) return;
  const uint n = indices[place] - piece.before;
  if (n >= piece.count) return;
  keys[place] = rank_of(load_bits(element_of(slab, piece, n), field), field, order) >> 32;
}

// Ends a sort: copies the piece's elements to their places. A work-item moves one word.
KERNEL arrange_elements(global const uchar* slab, const Piece piece, global const uint* indices,
                        const uint length, global uchar* target, const ulong first_word) {
  const uint word_bytes = word_bytes_of(piece.element_bytes);
  const ulong at = (first_word + get_global_id(0)) * word_bytes;
  const ulong place = at / piece.element_bytes;
  if (place >= length) return;
  const uint n = indices[place] - piece.before;
  if (n >= piece.count) return;
  const uint within = at - place * piece.element_bytes;
  copy_word(target + at, element_of(slab, piece, n) + within, word_bytes);
}

// Sets the flag if an element is less than the one before it, which may lie in the previous slab.
KERNEL check_sorted(global const uchar* slab, const Piece piece, const Field field,
                    global const uchar* previous_slab, const uint previous_last,
                    global uint* unsorted) {
  const uint n = get_global_id(0);
  if (n >= piece.count || piece.before + n == 0) return;
  global const uchar* element = element_of(slab, piece, n);
  global const uchar* previous = n > 0 ? element - piece.element_bytes
                                       : previous_slab + previous_last * piece.element_bytes;
  if (key_of(load_bits(element, field), field) < key_of(load_bits(previous, field), field)) {
    *unsorted = 1;
  }
}

// A cell's offset is the number of elements with a lower id: each piece adds its own.
KERNEL count_below_cells(global const uchar* slab, const Piece piece, const Field field,
                         global uint* offsets, const Piece cells, global const uint* unsorted) {
  const uint n = get_global_id(0);
  if (n >= cells.count || *unsorted) return;
  const ulong cell = (ulong)cells.before + n + key_of(0, field);
  uint low = 0;
  uint high = piece.count;
  while (low < high) {
    const uint middle = (low + high) / 2;
    if (key_of(load_bits(element_of(slab, piece, middle), field), field) < cell) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  offsets[cells.begin + n] = low + (piece.before > 0 ? offsets[cells.begin + n] : 0);
}

// Adds to the elements of one slab. Where `deltas` is null, `delta` serves for all.
// Atomics can't reach an unaligned field, so for one of those the host merges equal indices.
KERNEL add_many(global uchar* slab, const ulong slab_start, const Piece piece, const Field field,
                global const ulong* indices, const uint count, global const uint* deltas,
                ulong delta) {
  const uint n = get_global_id(0);
  if (n >= count) return;
  const ulong index = indices[n] - slab_start;
  if (index - piece.begin >= piece.count) return;
  if (deltas != 0) delta = field.bytes == 4 ? deltas[n] : ((global const ulong*)deltas)[n];

  global uchar* element = slab + index * piece.element_bytes;
  if (!field.aligned) {
    store_bits(element, field, load_bits(element, field) + delta);
    return;
  }
  // Sums commute, so the halves of 64 bits need not change together.
  volatile global uint* halves = (volatile global uint*)(element + field.offset);
  const uint low = delta;
  if (field.bytes == 4) {
    atomic_add(halves, low);
    return;
  }
  const uint high = (uint)(delta >> 32) + (atomic_add(halves, low) + low < low);
  if (high != 0) atomic_add(halves + 1, high);
}
