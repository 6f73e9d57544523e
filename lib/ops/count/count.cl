// Leaves the number of matches in each segment.
KERNEL count_matches(SWEEP_PARAMETERS, global uint* counts) {
  local ulong2 cells[GROUP];
  const Segment segment = OWN_SEGMENT;
  uint count = 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND count += popcount(chunks[round].hits);
  }
  reduce_group((ulong2)((ulong)count, 0UL), ADD_INTEGERS, cells);
  if (get_local_id(0) == 0) counts[segment.number] = cells[0].x;
}
