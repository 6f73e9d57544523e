// The second pass of a prefix sum. Each group's slot holds the sum of all that precedes its segment.

INLINE Bits bits_of_sum(const Sum sum, const Field field) {
#ifdef cl_khr_fp64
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

KERNEL scan_segments(SWEEP_PARAMETERS, const uint inclusive) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  const Segment segment = segment_of(query, cut);
  const Field field = segment.query.shape.value;
  const bool floats = field.kind == FLOAT;
  Sum carry = board[segment.slot].x;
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
      store_chunk(slab, segment.query.shape, chunks[round]);
    }
    carry = add_terms(carry, total, floats);
  }
}

// Between the passes, where one card has all the segments: one group turns their sums into carries.
KERNEL add_up_segments(SWEEP_PARAMETERS, const uint segments) {
  local Sum space[SCAN_SPACE(ROUNDS)];
  const bool floats = segment_of(query, cut).query.shape.value.kind == FLOAT;
  Sum carry = 0;
  for (uint first = 0; first < segments; first += ROUNDS * GROUP) {
    Sum sums[ROUNDS];
    FOR_EACH_ROUND {
      const uint slot = first + round * GROUP + get_local_id(0);
      sums[round] = slot < segments ? board[slot].x + (board[slot].y << 32) : 0;
    }
    const Sum total = scan_group(sums, ROUNDS, floats, space);
    FOR_EACH_ROUND {
      const uint slot = first + round * GROUP + get_local_id(0);
      if (slot < segments) board[slot].x = add_terms(carry, sums[round], floats);
    }
    carry = add_terms(carry, total, floats);
  }
}
