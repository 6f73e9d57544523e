// Matches gather in local memory, so that neighbours write neighbouring memory: bare
// scalars themselves, and other elements by their index.
#ifdef Lane
typedef Lane Staged;
#define STAGED(chunk, lane) (chunk).values[lane]
#else
typedef uint Staged;
#define STAGED(chunk, lane) (chunk).first
#endif

// Returns how many matches the tile has.
INLINE uint stage_matches(const Chunk* chunks, local Staged* staged, local Sum* space) {
  Sum before[ROUNDS];
  FOR_EACH_ROUND before[round] = popcount(chunks[round].hits);
  const uint total = scan_group(before, ROUNDS, false, space);
  FOR_EACH_ROUND FOR_EACH_LANE {
    if (IS_HIT(chunks[round], lane)) staged[before[round]++] = STAGED(chunks[round], lane);
  }
  return total;
}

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
