// Leaves each segment's first match of the lowest rank. Where there is none, every bit is set.
KERNEL best_match(SWEEP_PARAMETERS, const Ranking ranking, global Ranked* bests) {
  local ulong2 cells[GROUP];
  const Segment segment = OWN_SEGMENT;
  const Shape shape = segment.selection.shape;
  Bits best_rank = ~(Bits)0;
  uint best = UINT_MAX;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND {
      // Few chunks improve on the best, so the index is worked out for those alone.
      Bits ranks[LANES];
      Bits least = ~(Bits)0;
      FOR_EACH_LANE {
        ranks[lane] = rank_of(chunks[round].values[lane], shape.value, ranking);
        least = min(least, ranks[lane]);
      }
      if (least >= best_rank && best != UINT_MAX) continue;
      FOR_EACH_LANE {
        if (IS_HIT(chunks[round], lane) && (ranks[lane] < best_rank || best == UINT_MAX)) {
          best_rank = ranks[lane];
          best = chunks[round].first + lane;
        }
      }
    }
  }
  reduce_group((ulong2)((ulong)best_rank, (ulong)best), TAKE_LEAST, cells);
  if (get_local_id(0) == 0) {
    const uint index = cells[0].y;
    Ranked result = {ULONG_MAX, ULONG_MAX, ULONG_MAX};
    if (index != UINT_MAX) {
      result.rank = cells[0].x;
      result.index = segment.slab_start + index;
      result.bits = load_bits(segment.slab + index * shape.element_bytes, shape.value);
    }
    bests[segment.number] = result;
  }
}
