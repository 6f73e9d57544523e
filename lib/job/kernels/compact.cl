// Numbers a sweep's matches in order. It comes after group_scan.cl, with `uint` for Sum.
//
// One pass counts the matches in each segment. `add_up_counts` turns those into `starts`: the
// matches before each segment, and last their total. A second pass then knows each match's number.

// One group does the segments from `first` up to `end`. Those before `first` are done already.
KERNEL add_up_counts(global const uint* counts, global ulong* starts, const uint first,
                     const uint end, global ulong* total) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  ulong carry = first == 0 ? 0 : starts[first];
  for (uint base = first; base < end; base += ROUNDS * GROUP) {
    Sum own[ROUNDS];
    Sum before[ROUNDS];
    FOR_EACH_ROUND {
      const uint segment = base + round * GROUP + get_local_id(0);
      before[round] = own[round] = segment < end ? counts[segment] : 0;
    }
    const Sum sum = scan_group(before, ROUNDS, false, space);
    FOR_EACH_ROUND {
      const uint segment = base + round * GROUP + get_local_id(0);
      if (segment < end) starts[segment + 1] = carry + before[round] + own[round];
    }
    carry += sum;
  }
  if (get_local_id(0) == 0) {
    if (first == 0) starts[0] = 0;
    *total = carry;
  }
}

// Writes the local indices of the first `limit` matches.
KERNEL list_matches(SWEEP_PARAMETERS, global const ulong* starts, const ulong limit,
                    global ulong* indices) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  Segment segment = OWN_SEGMENT;
  ulong next = starts[segment.number];
  if (next >= min(limit, starts[segment.number + 1])) segment.end = 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    Sum before[ROUNDS];
    FOR_EACH_ROUND before[round] = popcount(chunks[round].hits);
    const uint total = scan_group(before, ROUNDS, false, space);
    FOR_EACH_ROUND FOR_EACH_LANE {
      if (!IS_HIT(chunks[round], lane)) continue;
      const ulong number = next + before[round]++;
      if (number < limit) indices[number] = segment.slab_start + chunks[round].first + lane;
    }
    next += total;
    if (next >= limit) segment.end = 0;
  }
}
