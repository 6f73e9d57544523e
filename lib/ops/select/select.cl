// Counts the matches up to a floor, and notes those above it that are up to a ceiling: all of them, or
// one from each cell of 2^shift elements. probe.ts defines the structs. It comes after notes.cl.

// A note's index has this bit if the value is null. With the last rank, that puts it after NaN.
#define NULL_BIT (1UL << 63)

#define PROBE_PARAMETERS                                                       \
  const Probe probe, global const uchar *bound_ties, global ulong *counters,   \
      global ulong *notes, global uchar *extracts
#define PROBE_ARGUMENTS probe, bound_ties, counters, notes, extracts

enum { NOTES, UP_TO_FLOOR };

// The element of a cell that is drawn.
INLINE ulong drawn_in(const ulong cell, const Probe probe) {
  uint bits = ((uint)cell + probe.salt) * 0x9E3779B1U;
  bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
  bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
  return (cell << probe.shift) | ((bits ^ (bits >> 16)) & ((1UL << probe.shift) - 1));
}

// Negative, 0 or positive. An integer's highest byte is its last.
INLINE int compare_ties(global const uchar* a, global const uchar* b, const Probe probe) {
  for (uint n = 0; n < probe.tie.bytes; ++n) {
    const uint at = probe.is_tie_integer ? probe.tie.bytes - 1 - n : n;
    const uint sign = n == 0 && probe.is_tie_signed ? 0x80 : 0;
    if (a[at] != b[at]) return (int)(a[at] ^ sign) - (int)(b[at] ^ sign);
  }
  return 0;
}

INLINE bool is_up_to(const ulong rank, const ulong index, global const uchar* element,
                     const Bound bound, global const uchar* bound_tie, const Probe probe) {
  if (rank != bound.rank) return rank < bound.rank;
  if ((index & NULL_BIT) != (bound.index & NULL_BIT)) return index < bound.index;
  if (probe.tie.bytes == 0) return (index < bound.index) != probe.reverses_ties;
  const int order = compare_ties(element + probe.tie.offset, bound_tie, probe);
  return probe.reverses_ties ? order >= 0 : order <= 0;
}

INLINE global uchar* append(global uchar* target, global const uchar* element, const Piece piece) {
  for (uint n = 0; n < piece.bytes; ++n) {
    target[n] = element[piece.offset + n];
  }
  return target + piece.bytes;
}

INLINE void write_extract(global uchar* extracts, const uint number, global const uchar* element,
                          const Probe probe) {
  global uchar* target = extracts + (size_t)number * probe.extract_bytes;
  if (probe.takes_whole) {
    const uint word_bytes = word_bytes_of(probe.extract_bytes);
    for (uint at = 0; at < probe.extract_bytes; at += word_bytes) {
      copy_word(target + at, element + at, word_bytes);
    }
  } else {
    append(append(append(target, element, probe.value), element, probe.validity), element, probe.tie);
  }
}

INLINE ulong rank_in(const Segment segment, const Bits value, const Probe probe) {
  return probe.value.bytes == 0 ? 0 : rank_of(value, segment.selection.shape.value, probe.ranking);
}

// Returns whether the match is up to the floor.
INLINE bool consider(const Segment segment, const uint position, ulong rank, PROBE_PARAMETERS) {
  global const uchar* element = segment.slab + position * segment.selection.shape.element_bytes;
  const ulong index = segment.slab_start + position;
  const bool is_null = probe.validity.bytes != 0 && element[probe.validity.offset] == 0;
  const ulong marked = is_null ? index | NULL_BIT : index;
  if (is_null) rank = ULONG_MAX;
  if (probe.has_floor && is_up_to(rank, marked, element, probe.floor, bound_ties, probe)) return true;

  global const uchar* ceiling_tie = bound_ties + probe.tie.bytes;
  if (probe.has_ceiling && !is_up_to(rank, marked, element, probe.ceiling, ceiling_tie, probe)) {
    return false;
  }
  if (drawn_in(index >> probe.shift, probe) != index) return false;
  const uint number = begin_note((global uint*)&counters[NOTES], probe.room);
  if (number < probe.room) {
    vstore3((ulong3)(rank, marked, (ulong)number), number, notes);
    write_extract(extracts, number, element, probe);
  }
  return false;
}

KERNEL probe_all(SWEEP_PARAMETERS, PROBE_PARAMETERS) {
  local uint up_to_floor;
  const Segment segment = OWN_SEGMENT;
  if (get_local_id(0) == 0) up_to_floor = 0;
  SYNC();
  uint own = 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND {
      // Most matches are decided by their rank. The others are left for one copy of the long code.
      uint undecided = 0;
      FOR_EACH_LANE {
        const ulong rank = rank_in(segment, chunks[round].values[lane], probe);
        const bool is_low = rank < probe.floor.rank && probe.validity.bytes == 0;
        own += IS_HIT(chunks[round], lane) & is_low;
        undecided |= (uint)(!is_low & (rank <= probe.ceiling.rank)) << lane;
      }
      for (undecided &= chunks[round].hits; undecided != 0; undecided &= undecided - 1) {
        const uint position = chunks[round].first + popcount(~undecided & (undecided - 1));
        const Shape shape = segment.selection.shape;
        const Bits value = load_bits(segment.slab + position * shape.element_bytes, shape.value);
        own += consider(segment, position, rank_in(segment, value, probe), PROBE_ARGUMENTS);
      }
    }
  }
  if (own != 0) atomic_add(&up_to_floor, own);
  SYNC();
  if (get_local_id(0) == 0 && up_to_floor != 0) add_to_ulong(&counters[UP_TO_FLOOR], up_to_floor);
}

// Without a floor nothing is counted, and only the elements that are drawn need reading.
KERNEL probe_drawn(SWEEP_PARAMETERS, PROBE_PARAMETERS) {
  const Segment segment = OWN_SEGMENT;
  const Shape shape = segment.selection.shape;
  const ulong begin = segment.slab_start + segment.begin;
  const ulong end = segment.slab_start + segment.end;
  for (ulong cell = (begin >> probe.shift) + get_local_id(0); cell << probe.shift < end; cell += GROUP) {
    const ulong index = drawn_in(cell, probe);
    if (index < begin || index >= end) continue;
    const uint position = index - segment.slab_start;
    global const uchar* element = segment.slab + position * shape.element_bytes;
    if (!matches(element, segment.selection, tests)) continue;
    const ulong rank = rank_in(segment, load_bits(element, shape.value), probe);
    consider(segment, position, rank, PROBE_ARGUMENTS);
  }
}
