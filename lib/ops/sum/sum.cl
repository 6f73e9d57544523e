// Leaves each segment's sum: a double's bits in x, or the integer x + y * 2^32. The halves of 64-bit
// integers add up apart, so that neither overflows.
KERNEL sum_matches(SWEEP_PARAMETERS, global ulong2* sums) {
  local ulong2 cells[GROUP];
  const Segment segment = OWN_SEGMENT;
  const Field field = segment.selection.shape.value;
  const uint how = field.kind == FLOAT ? ADD_FLOATS : ADD_INTEGERS;
  ulong2 sum = (ulong2)(0);
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND FOR_EACH_LANE {
      const ulong term = term_of(IS_HIT(chunks[round], lane) ? chunks[round].values[lane] : 0, field);
      const ulong high = field.kind == SIGNED ? (ulong)((long)term >> 32) : term >> 32;
      const bool splits = how == ADD_INTEGERS && field.bytes == 8;
      sum = combine(sum, splits ? (ulong2)(term & 0xFFFFFFFFUL, high) : (ulong2)(term, 0UL), how);
    }
  }
  reduce_group(sum, how, cells);
  if (get_local_id(0) == 0) sums[segment.number] = cells[0];
}
