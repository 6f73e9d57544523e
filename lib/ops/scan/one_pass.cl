// An integer scan in one pass. It comes after look_back.cl and scan.cl. A group holds its whole segment
// in registers until it knows its carry.
#if LOOKS_BACK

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
KERNEL scan_in_one_pass(SWEEP_PARAMETERS, LOOK_BACK_PARAMETERS, const uint inclusive) {
  local Sum space[SCAN_SPACE(HELD_ROUNDS > ROUNDS ? HELD_ROUNDS : ROUNDS)];
  local uint nearest_whole;
  const Segment segment = OWN_SEGMENT;
  const Shape shape = segment.selection.shape;
  const bool is_held = segment.end - segment.begin == HELD_ROUNDS * GROUP * LANES;
  Segment unheld = segment;
  if (is_held) unheld.end = 0;
  prefetch_ahead(segment, window, prefetch_bytes);

  Chunk chunks[HELD_ROUNDS];
  Sum sums[HELD_ROUNDS] = {add_up_own_chunks(tests, unheld, false)};
  if (is_held) {
    FOR_EACH_HELD_ROUND chunks[round] = load_whole_chunk(segment, round);
    FOR_EACH_HELD_ROUND sums[round] = add_up_chunk(&chunks[round], shape.value, false);
  }
  const Sum total = scan_group(sums, HELD_ROUNDS, false, space);
  const Sum carry = CARRY_OF(segment, total);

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
