// The second pass of a compaction. Each group's slot holds the number of matches before its segment
// and the number in it. A launch fills one buffer, which takes the matches numbered within `window`.

typedef struct {
  ulong begin;
  ulong end;
} Window;

// Writes each match's index within the slab.
KERNEL list_matches(SWEEP_PARAMETERS, const Window window, global uint* target) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  Segment segment = segment_of(query, cut);
  const ulong2 share = board[segment.slot];
  if (share.y == 0 || share.x >= window.end) segment.end = 0;
  ulong next = share.x;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    Sum starts[ROUNDS];
    FOR_EACH_ROUND starts[round] = popcount(chunks[round].hits);
    const uint total = scan_group(starts, ROUNDS, false, space);
    FOR_EACH_ROUND FOR_EACH_LANE {
      if (!IS_HIT(chunks[round], lane)) continue;
      const ulong number = next + starts[round]++;
      if (number < window.end) target[number - window.begin] = chunks[round].first + lane;
    }
    next += total;
  }
}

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

// The array may have changed since it was counted. A group that finds another number of matches
// than it was told sets slot 0, and no group ever writes outside the window.
KERNEL copy_matches(SWEEP_PARAMETERS, const Window window, global uchar* target) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  local Staged staged[TILE];
  Segment segment = segment_of(query, cut);
  const uint element_bytes = segment.query.shape.element_bytes;
  const ulong2 share = board[segment.slot];
  const bool takes_part = share.x <= window.end && share.x + share.y >= window.begin;
  if (!takes_part) segment.end = 0;
  ulong next = share.x;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    Sum starts[ROUNDS];
    FOR_EACH_ROUND starts[round] = popcount(chunks[round].hits);
    const uint total = scan_group(starts, ROUNDS, false, space);
    FOR_EACH_ROUND FOR_EACH_LANE {
      if (IS_HIT(chunks[round], lane)) staged[starts[round]++] = STAGED(chunks[round], lane);
    }
    SYNC();
    const ulong begin = max(next, window.begin);
    const ulong end = min(next + total, window.end);
    if (begin < end) {
      write_staged(target + (begin - window.begin) * element_bytes, staged + (begin - next),
                   end - begin, slab, element_bytes);
    }
    next += total;
  }
  if (takes_part && next != share.x + share.y) board[0].x = 1;
}
