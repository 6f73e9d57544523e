// Sweeps that leave one result for each segment on the board. The host combines them.

enum { ADD_INTEGERS, ADD_FLOATS, TAKE_LEAST };

INLINE ulong2 combine(const ulong2 a, const ulong2 b, const uint how) {
  if (how == TAKE_LEAST) return b.x < a.x || (b.x == a.x && b.y < a.y) ? b : a;
  return (ulong2)(add_terms(a.x, b.x, how == ADD_FLOATS), a.y + b.y);
}

// Leaves the group's result in cells[0].
INLINE void reduce_group(const ulong2 own, const uint how, local ulong2* cells) {
  const uint item = get_local_id(0);
  cells[item] = own;
  SYNC();
  for (uint width = GROUP / 2; width > 0; width /= 2) {
    if (item < width) cells[item] = combine(cells[item], cells[item + width], how);
    SYNC();
  }
}

// Slot 0 counts the notes, and the next `room` slots hold them, in any order. A count above `room`
// tells the host that some are missing. Returns whether it is worth trying again.
INLINE bool note(global ulong2* board, const uint room, const ulong index, const Bits value) {
  volatile global uint* notes = (volatile global uint*)board;
  if (*notes > room) return false;
  const uint number = atomic_inc(notes);
  if (number < room) board[1 + number] = (ulong2)(index, (ulong)value);
  return number < room;
}

// Also notes the matches while there is room, so that finding a few takes no second pass.
KERNEL count_matches(SWEEP_PARAMETERS, const uint room) {
  local ulong2 cells[GROUP];
  const Segment segment = segment_of(query, cut);
  uint count = 0;
  bool has_room = room > 0;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND {
      count += popcount(chunks[round].hits);
      for (uint rest = chunks[round].hits; has_room && rest != 0; rest &= rest - 1) {
        const uint lane = 31 - clz(rest & -rest);
        has_room = note(board, room, cut.slab_start + chunks[round].first + lane, 0);
      }
    }
  }
  reduce_group((ulong2)((ulong)count, 0UL), ADD_INTEGERS, cells);
  if (get_local_id(0) == 0) board[segment.slot] = cells[0];
}

// The sum is x + y * 2^32. The halves of 64-bit integers add up apart, so that neither overflows.
KERNEL sum_matches(SWEEP_PARAMETERS) {
  local ulong2 cells[GROUP];
  const Segment segment = segment_of(query, cut);
  const Field field = segment.query.shape.value;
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
  if (get_local_id(0) == 0) board[segment.slot] = cells[0];
}

// Leaves the index and the value of the first match of the lowest rank, or ULONG_MAX for none.
KERNEL best_match(SWEEP_PARAMETERS) {
  local ulong2 cells[GROUP];
  const Segment segment = segment_of(query, cut);
  const Shape shape = segment.query.shape;
  Bits best_rank = ~(Bits)0;
  uint best = UINT_MAX;
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND {
      // Few chunks improve on the best, so the index is worked out for those alone.
      Bits ranks[LANES];
      Bits least = ~(Bits)0;
      FOR_EACH_LANE {
        ranks[lane] = rank_of(chunks[round].values[lane], shape.value, query.order);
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
    ulong2 result = (ulong2)(ULONG_MAX);
    if (index != UINT_MAX) {
      const ulong value = load_bits(slab + index * shape.element_bytes, shape.value);
      result = (ulong2)(cut.slab_start + index, value);
    }
    board[segment.slot] = result;
  }
}

// Notes the matches that rank before the bar, or with it at an index no higher than the bar's.
KERNEL note_contenders(SWEEP_PARAMETERS, const uint room, const ulong bar_rank,
                       const ulong bar_index) {
  const Segment segment = segment_of(query, cut);
  FOR_EACH_TILE(segment) {
    LOAD_TILE(chunks, segment);
    FOR_EACH_ROUND FOR_EACH_LANE {
      const Bits value = chunks[round].values[lane];
      const Bits rank = rank_of(value, segment.query.shape.value, query.order);
      if (rank > (Bits)bar_rank || !IS_HIT(chunks[round], lane)) continue;
      const ulong index = cut.slab_start + chunks[round].first + lane;
      if (rank == (Bits)bar_rank && index > bar_index) continue;
      if (!note(board, room, index, value)) return;
    }
  }
}
