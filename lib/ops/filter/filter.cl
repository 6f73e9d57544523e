// Copies the matches that are numbered from `begin` up to `end` to the start of `target`. It comes
// after compact.cl, which numbers them.
//
// A tile's matches gather in local memory, so that neighbours write neighbouring memory: bare
// scalars themselves, and other elements by their index.
#ifdef Lane
typedef Lane Staged;
#define STAGED(chunk, lane) (chunk).values[lane]
#else
typedef uint Staged;
#define STAGED(chunk, lane) (chunk).first
#endif

INLINE void write_staged(global uchar* target, local const Staged* staged, const uint count,
                         global const uchar* slab, const uint element_bytes) {
#ifdef Lane
  for (uint n = get_local_id(0); n < count; n += GROUP) {
    ((global Lane*)target)[n] = staged[n];
  }
#else
  const uint word_bytes = word_bytes_of(element_bytes);
  for (uint at = get_local_id(0) * word_bytes; at < count * element_bytes; at += GROUP * word_bytes) {
    const uint source = staged[at / element_bytes] * element_bytes + at % element_bytes;
    copy_word(target + at, slab + source, word_bytes);
  }
#endif
}

KERNEL copy_matches(SWEEP_PARAMETERS, global const ulong* starts, const ulong begin,
                    const ulong end, global uchar* target) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  local Staged staged[TILE];
  Segment segment = OWN_SEGMENT;
  const uint element_bytes = segment.selection.shape.element_bytes;
  ulong next = starts[segment.number];
  if (max(next, begin) >= min(starts[segment.number + 1], end)) segment.end = 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    Sum before[ROUNDS];
    FOR_EACH_ROUND before[round] = popcount(chunks[round].hits);
    const uint total = scan_group(before, ROUNDS, false, space);
    FOR_EACH_ROUND FOR_EACH_LANE {
      if (IS_HIT(chunks[round], lane)) staged[before[round]++] = STAGED(chunks[round], lane);
    }
    SYNC();
    const ulong first = max(next, begin);
    const ulong last = min(next + total, end);
    if (first < last) {
      write_staged(target + (first - begin) * element_bytes, staged + (first - next), last - first,
                   segment.slab, element_bytes);
    }
    next += total;
  }
}
