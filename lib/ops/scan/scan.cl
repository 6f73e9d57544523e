// A prefix sum. It comes after sum.cl, whose kernel adds up each segment, and group_scan.cl.

INLINE Bits bits_of_sum(const Sum sum, const Field field) {
#if HAS_DOUBLES
  if (field.kind == FLOAT && field.bytes == 4) return as_uint((float)as_double((ulong)sum));
  if (field.kind == FLOAT && field.bytes == 2) {
    // Rounding to odd on the way keeps the two roundings from adding up.
    const double exact = as_double((ulong)sum);
    const float rounded = (float)exact;
    const uint toward_zero = as_uint(rounded) - (fabs((double)rounded) > fabs(exact));
    ushort narrow;
    vstore_half_rte(as_float(toward_zero | (rounded != exact)), 0, (half*)&narrow);
    return narrow;
  }
#endif
  return sum;
}

INLINE void store_chunk(global uchar* slab, const Shape shape, const Chunk chunk) {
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
    if (IS_HIT(chunk, lane)) store_bits(element, shape.value, chunk.values[lane]);
  }
}

INLINE Sum term_in(const Chunk chunk, const uint lane, const Field field) {
  return term_of(IS_HIT(chunk, lane) ? chunk.values[lane] : 0, field);
}

// A segment's carry is the sum of all that precedes it.
KERNEL scan_segments(SWEEP_PARAMETERS, global const ulong2* carries, const uint first_carry,
                     const uint inclusive) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  const Segment segment = OWN_SEGMENT;
  const Field field = segment.selection.shape.value;
  const bool floats = field.kind == FLOAT;
  Sum carry = carries[first_carry + segment.number].x;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    Sum sums[ROUNDS];
    FOR_EACH_ROUND {
      sums[round] = 0;
      FOR_EACH_LANE sums[round] = add_terms(sums[round], term_in(chunks[round], lane, field), floats);
    }
    const Sum total = scan_group(sums, ROUNDS, floats, space);
    FOR_EACH_ROUND {
      Sum before = add_terms(carry, sums[round], floats);
      FOR_EACH_LANE {
        const Sum after = add_terms(before, term_in(chunks[round], lane, field), floats);
        chunks[round].values[lane] = bits_of_sum(inclusive ? after : before, field);
        before = after;
      }
      store_chunk(segment.slab, segment.selection.shape, chunks[round]);
    }
    carry = add_terms(carry, total, floats);
  }
}

INLINE uint position_of(const uint segment, global const Route* routes, const uint route_count) {
  if (routes == 0) return segment;
  const Route route = routes[segment % route_count];
  return route.first + route.step * (segment / route_count);
}

// One group turns the segments' sums into their carries. Without `routes`, the sums lie in index
// order. Without `running`, nothing precedes them; with it, that is advanced past them.
KERNEL find_carries(global ulong2* sums, const uint segments, global const Route* routes,
                    const uint route_count, const uint is_float, global ulong* running) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  const bool floats = sizeof(Sum) == 8 && is_float;
  Sum carry = running != 0 ? *running : 0;
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint first = 0; first < segments; first += ROUNDS * GROUP) {
    uint positions[ROUNDS];
    Sum before[ROUNDS];
    FOR_EACH_ROUND {
      const uint segment = first + round * GROUP + get_local_id(0);
      positions[round] = position_of(min(segment, segments - 1), routes, route_count);
      before[round] = 0;
      if (segment < segments) before[round] = sums[positions[round]].x + (sums[positions[round]].y << 32);
    }
    const Sum total = scan_group(before, ROUNDS, floats, space);
    FOR_EACH_ROUND {
      const bool exists = first + round * GROUP + get_local_id(0) < segments;
      if (exists) sums[positions[round]].x = add_terms(carry, before[round], floats);
    }
    carry = add_terms(carry, total, floats);
  }
  if (running != 0 && get_local_id(0) == 0) *running = carry;
}
