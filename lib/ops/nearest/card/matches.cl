// Lists the matches in any order, each by its distance from `origin`. The list begins with its length.
KERNEL list_rows(SWEEP_PARAMETERS, const ulong origin, global uint* list) {
  local uint in_tile;
  local uint first_in_list;
  const Segment segment = OWN_SEGMENT;
  if (get_local_id(0) == 0) in_tile = 0;
  SYNC();
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    uint own = 0;
    FOR_EACH_ROUND own += popcount(chunks[round].hits);
    uint next = own == 0 ? 0 : atomic_add(&in_tile, own);
    SYNC();
    if (get_local_id(0) == 0 && in_tile != 0) {
      first_in_list = 1 + atomic_add(list, in_tile);
      in_tile = 0;
    }
    SYNC();
    FOR_EACH_ROUND FOR_EACH_LANE {
      if (!IS_HIT(chunks[round], lane)) continue;
      list[first_in_list + next++] = segment.slab_start + chunks[round].first + lane - origin;
    }
  }
}
