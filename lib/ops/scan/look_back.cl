// An integer scan in one pass. It comes after scan.cl.
//
// A group holds its whole segment in registers. It publishes the segment's sum, looks back at what the
// groups before it have published until it knows its carry, and then publishes the sum of all so far.
#if LOOKS_BACK

// What a status holds. The host zeroes them all.
enum { NOTHING_YET, OWN_SUM, SUM_SO_FAR };

// Each word of a status has 32 bits of the sum, and above them what it holds. So no fence is needed.
#define STATUS_WORDS (sizeof(Sum) / 4)
// Seconds, on a GPU or on a CPU.
#define MAX_POLLS (HAS_PTX ? 1U << 23 : 1U << 31)

// The first of `statuses` is no segment's. It is set if a wait was given up, and the scan is wrong.
INLINE volatile global ulong* status_of(volatile global ulong* statuses, const uint segment) {
  return statuses + 1 + segment * STATUS_WORDS;
}

INLINE void publish(volatile global ulong* status, const ulong holds, const Sum sum) {
  status[0] = holds << 32 | (uint)sum;
  if (STATUS_WORDS == 2) status[1] = holds << 32 | (ulong)sum >> 32;
}

// Returns what the status holds.
INLINE uint await_status(volatile global ulong* statuses, const uint segment, Sum* sum) {
  volatile global ulong* status = status_of(statuses, segment);
  for (uint poll = 0; poll < MAX_POLLS; ++poll) {
    const ulong low = status[0];
    const ulong high = STATUS_WORDS == 2 ? status[1] : low;
    *sum = high << 32 | (uint)low;
    if (low >> 32 != NOTHING_YET && low >> 32 == high >> 32) return low >> 32;
    if (poll % 1024 == 1023 && statuses[0] != 0) break;
  }
  statuses[0] = 1;
  return SUM_SO_FAR;
}

// The sum of all segments before this one. Each work-item looks at one, the nearest first.
INLINE Sum look_back(volatile global ulong* statuses, const uint segment, local uint* nearest_whole,
                     local Sum* space) {
  const uint item = get_local_id(0);
  Sum carry = 0;
  uint unseen = segment;
  uint nearest;
  do {
    Sum sum = 0;
    const bool looks = item < LOOKED_AT;
    const uint holds = looks && item < unseen ? await_status(statuses, unseen - 1 - item, &sum) : SUM_SO_FAR;
    if (looks && holds == SUM_SO_FAR) atomic_min(nearest_whole, item);
    SYNC();
    nearest = *nearest_whole;
    if (item > nearest) sum = 0;
    carry += scan_group(&sum, 1, false, space);
    unseen -= LOOKED_AT;
  } while (nearest == GROUP);
  return carry;
}

INLINE Chunk load_whole_chunk(const Segment segment, const uint round) {
  Chunk chunk;
  chunk.first = segment.begin + (round * GROUP + (uint)get_local_id(0)) * LANES;
  chunk.hits = ALL_LANES;
#ifdef Lane
  Vector vector;
  vector.whole = ((global const uint4*)(segment.slab + segment.begin * sizeof(Lane)))[round * GROUP + get_local_id(0)];
  FOR_EACH_LANE chunk.values[lane] = vector.lanes[lane];
#else
  const Shape shape = segment.selection.shape;
  chunk.values[0] = load_bits(segment.slab + chunk.first * shape.element_bytes, shape.value);
#endif
  return chunk;
}

#define FOR_EACH_HELD_ROUND UNROLL for (uint round = 0; round < HELD_ROUNDS; ++round)

// A short segment, at the end of a range or of a slab, is read twice. That spares the others the
// registers for their bounds, so that more groups fit on the card.
KERNEL scan_in_one_pass(SWEEP_PARAMETERS, volatile global ulong* statuses, const uint inclusive) {
  local Sum space[SCAN_SPACE(HELD_ROUNDS > ROUNDS ? HELD_ROUNDS : ROUNDS)];
  local uint nearest_whole;
  const Segment segment = OWN_SEGMENT;
  const Shape shape = segment.selection.shape;
  const bool is_held = segment.end - segment.begin == HELD_ROUNDS * GROUP * LANES;
  Segment unheld = segment;
  if (is_held) unheld.end = 0;
  if (get_local_id(0) == 0) nearest_whole = GROUP;

  Chunk chunks[HELD_ROUNDS];
  Sum sums[HELD_ROUNDS] = {add_up_own_chunks(tests, unheld, false)};
  if (is_held) {
    FOR_EACH_HELD_ROUND chunks[round] = load_whole_chunk(segment, round);
    FOR_EACH_HELD_ROUND sums[round] = add_up_chunk(&chunks[round], shape.value, false);
  }
  const Sum total = scan_group(sums, HELD_ROUNDS, false, space);

  volatile global ulong* status = status_of(statuses, segment.number);
  if (get_local_id(0) == 0) publish(status, OWN_SUM, total);
  const Sum carry = look_back(statuses, segment.number, &nearest_whole, space);
  if (get_local_id(0) == 0) publish(status, SUM_SO_FAR, carry + total);

  if (is_held) {
    FOR_EACH_HELD_ROUND {
      chunks[round].first = segment.begin + (round * GROUP + (uint)get_local_id(0)) * LANES;
      chunks[round].hits = ALL_LANES;
      store_scanned(segment.slab, shape, chunks[round], carry + sums[round], inclusive, false);
    }
  }
  SYNC();
  scan_segment(tests, unheld, carry, inclusive, false, space);
}

#endif
