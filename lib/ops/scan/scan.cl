// A prefix sum in two passes over the range. It comes after group_scan.cl.

// Also zeroes the values that lie outside the segment.
INLINE Sum add_up_chunk(Chunk* chunk, const Field field, const bool floats) {
  Sum sum = 0;
  FOR_EACH_LANE {
    if (!IS_HIT(*chunk, lane)) chunk->values[lane] = 0;
    sum = add_terms(sum, term_of(chunk->values[lane], field), floats);
  }
  return sum;
}

// `before` is the sum of all that precedes the chunk.
INLINE void store_scanned(global uchar* slab, const Shape shape, Chunk chunk, Sum before,
                          const bool inclusive, const bool floats) {
  const Field field = shape.value;
  FOR_EACH_LANE {
    const Sum after = add_terms(before, term_of(chunk.values[lane], field), floats);
    const Sum sum = inclusive ? after : before;
    chunk.values[lane] = floats && field.bytes < 8 ? narrow_double(sum, field.bytes) : sum;
    before = after;
  }
#ifdef Lane
  if (chunk.hits == ALL_LANES) {
    Vector vector;
    FOR_EACH_LANE vector.lanes[lane] = chunk.values[lane];
    ((global uint4*)slab)[chunk.first / LANES] = vector.whole;
    return;
  }
#endif
  FOR_EACH_LANE {
    global uchar* element = slab + (chunk.first + lane) * shape.element_bytes;
    if (IS_HIT(chunk, lane)) store_bits(element, field, chunk.values[lane]);
  }
}

// This work-item's part of the segment's sum.
INLINE Sum add_up_own_chunks(global const Test* tests, const Segment segment, const bool floats) {
  const Field field = segment.selection.shape.value;
  Sum sum = 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND sum = add_terms(sum, add_up_chunk(&chunks[round], field, floats), floats);
  }
  return sum;
}

// `carry` is the sum of all that precedes the segment.
INLINE void scan_segment(global const Test* tests, const Segment segment, Sum carry,
                         const bool inclusive, const bool floats, local Sum* space) {
  const Shape shape = segment.selection.shape;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    Sum sums[ROUNDS];
    FOR_EACH_ROUND sums[round] = add_up_chunk(&chunks[round], shape.value, floats);
    const Sum total = scan_group(sums, ROUNDS, floats, space);
    FOR_EACH_ROUND {
      const Sum before = add_terms(carry, sums[round], floats);
      store_scanned(segment.slab, shape, chunks[round], before, inclusive, floats);
    }
    carry = add_terms(carry, total, floats);
  }
}

KERNEL add_up_segments(SWEEP_PARAMETERS, global ulong* sums, const uint first_sum) {
  local Sum space[SCAN_SPACE(1)];
  const Segment segment = OWN_SEGMENT;
  const bool floats = segment.selection.shape.value.kind == FLOAT;
  Sum sum = add_up_own_chunks(tests, segment, floats);
  const Sum total = scan_group(&sum, 1, floats, space);
  if (get_local_id(0) == 0) sums[first_sum + segment.number] = total;
}

KERNEL scan_segments(SWEEP_PARAMETERS, global const ulong* carries, const uint first_carry,
                     const uint inclusive) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  const Segment segment = OWN_SEGMENT;
  const bool floats = segment.selection.shape.value.kind == FLOAT;
  scan_segment(tests, segment, carries[first_carry + segment.number], inclusive, floats, space);
}

// The next two kernels turn the segments' sums into their carries. Each group has a bundle of sums.
#define BUNDLE (ROUNDS * GROUP)

// Without `routes`, the sums lie in index order.
INLINE uint position_of(const uint segment, global const Route* routes, const uint route_count) {
  if (routes == 0) return segment;
  const Route route = routes[segment % route_count];
  return route.first + route.step * (segment / route_count);
}

// `totals` gets the sum that precedes the first segment, which is `*running` or 0, and each bundle's.
KERNEL add_up_bundles(global const ulong* sums, const SumOrder order, global const Route* routes,
                      global ulong* totals, global const ulong* running) {
  local Sum space[SCAN_SPACE(1)];
  const bool floats = sizeof(Sum) == 8 && order.is_float;
  Sum sum = 0;
  FOR_EACH_ROUND {
    const uint segment = GROUP_NUMBER * BUNDLE + round * GROUP + get_local_id(0);
    if (segment >= order.segments) continue;
    sum = add_terms(sum, sums[position_of(segment, routes, order.route_count)], floats);
  }
  const Sum total = scan_group(&sum, 1, floats, space);
  if (get_local_id(0) == 0) totals[1 + GROUP_NUMBER] = total;
  if (get_global_id(0) == 0) totals[0] = running != 0 ? *running : 0;
}

// Without `totals` there is one bundle, and nothing before it. `running` is advanced past the last.
KERNEL find_carries(global ulong* sums, const SumOrder order, global const Route* routes,
                    global const ulong* totals, global ulong* running) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  const bool floats = sizeof(Sum) == 8 && order.is_float;
  Sum earlier = 0;
  for (uint n = get_local_id(0); totals != 0 && n <= GROUP_NUMBER; n += GROUP) {
    earlier = add_terms(earlier, totals[n], floats);
  }
  const Sum carry = scan_group(&earlier, 1, floats, space);
  SYNC();

  const uint first = GROUP_NUMBER * BUNDLE + get_local_id(0);
  uint positions[ROUNDS];
  Sum before[ROUNDS];
  FOR_EACH_ROUND {
    const uint segment = first + round * GROUP;
    positions[round] = position_of(min(segment, order.segments - 1), routes, order.route_count);
    before[round] = 0;
    if (segment < order.segments) before[round] = sums[positions[round]];
  }
  const Sum total = scan_group(before, ROUNDS, floats, space);
  FOR_EACH_ROUND {
    const bool exists = first + round * GROUP < order.segments;
    if (exists) sums[positions[round]] = add_terms(carry, before[round], floats);
  }
  const bool is_last = get_local_id(0) == 0 && first + BUNDLE >= order.segments;
  if (running != 0 && is_last) *running = add_terms(carry, total, floats);
}
