// A filter that reads its range once. It comes after staging.cl and look_back.cl.

// Counts the matches in the first round of each segment.
KERNEL count_sample(SWEEP_PARAMETERS, global uint* counts) {
  local Sum space[SCAN_SPACE(1)];
  const Segment segment = OWN_SEGMENT;
  Sum count = popcount(load_chunk(tests, segment, segment.first_tile, 0).hits);
  const Sum total = scan_group(&count, 1, false, space);
  if (get_local_id(0) == 0) counts[segment.number] = total;
}

#if LOOKS_BACK

// A segment has at most STAGED_TILES tiles. The matches that `target` has no room for are left out.
KERNEL copy_in_one_pass(SWEEP_PARAMETERS, LOOK_BACK_PARAMETERS, global uchar* target, const uint room) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  local Staged staged[STAGED_TILES * TILE];
  local uint nearest_whole;
  const Segment segment = OWN_SEGMENT;
  const uint element_bytes = segment.selection.shape.element_bytes;
  prefetch_ahead(segment, window, prefetch_bytes);
  uint count = 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    count += stage_matches(chunks, staged + count, space);
  }
  const uint first = min(CARRY_OF(segment, count), room);
  write_staged(target + first * element_bytes, staged, min(count, room - first), segment.slab, element_bytes);
}

#endif
