// Scores vectors against queries, and notes those that clear a query's bar. It comes after tiles.cl
// and wide.cl.
//
// One work-item for each vector would read memory a vector apart. So a team of TEAM work-items goes
// through ROWS vectors together, for QUERIES queries at once, and then the parts are added up. If a
// sum overflows, or may have lost its bits to underflow, the vector is scored again with care.
//
// A score's roundings depend on TEAM and on nothing else here, so it is the same in every batch.
// scoring.ts defines these three, TINY_BITS, and FUSES: whether the card has a quick fma.

#pragma OPENCL FP_CONTRACT OFF

#define TEAMS (GROUP / TEAM)
#define FOR_EACH_ROW UNROLL for (uint row = 0; row < ROWS; ++row)
#define FOR_EACH_QUERY UNROLL for (uint query = 0; query < QUERIES; ++query)
// A gap after every 32 cells keeps the teams on different banks.
#define CELL(item) ((item) + (item) / 32)
// It is added to the squares of a vector that has a tiny item, and changes no safe sum.
#define TINY_MARK 0x1p-110f

#if FUSES
#define MULTIPLY_ADD fma
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

INLINE float sum_of_products(const float8 a, const float8 b) {
  float sum = a.s0 * b.s0;
  sum = MULTIPLY_ADD(a.s1, b.s1, sum);
  sum = MULTIPLY_ADD(a.s2, b.s2, sum);
  sum = MULTIPLY_ADD(a.s3, b.s3, sum);
  sum = MULTIPLY_ADD(a.s4, b.s4, sum);
  sum = MULTIPLY_ADD(a.s5, b.s5, sum);
  sum = MULTIPLY_ADD(a.s6, b.s6, sum);
  return MULTIPLY_ADD(a.s7, b.s7, sum);
}

// Only an f32 can be tiny. With one taken from the bits of a size, a zero wraps round to the largest.
INLINE bool has_tiny_item(const float8 items) {
#if ITEM_IS_F32
  const uint8 sizes = (as_uint8(items) & 0x7FFFFFFFU) - 1U;
  const uint4 least = min(sizes.lo, sizes.hi);
  return min(min(least.x, least.y), min(least.z, least.w)) < TINY_BITS - 1U;
#else
  return false;
#endif
}

INLINE float score_with_care(global const uchar* vector, global const float* query) {
  Wide sum = widen(0);
  Wide squares = widen(0);
  for (uint n = 0; n < DIMENSIONS; ++n) {
    const Wide v = widen(load_item(vector, n));
    const Wide q = widen(query[n]);
    const Wide minus_q = {-q.fraction, q.exponent};
    const Wide difference = wide_sum(v, minus_q);
    sum = wide_sum(sum, METRIC == EUCLIDEAN ? wide_product(difference, difference) : wide_product(v, q));
    if (METRIC == COSINE) squares = wide_sum(squares, wide_product(v, v));
  }
  if (METRIC == COSINE) return narrow(wide_quotient(sum, wide_root(squares)));
  return narrow(METRIC == EUCLIDEAN ? wide_root(sum) : sum);
}

INLINE bool needs_care(const float sum, const float squares, const QueryFacts facts) {
  const float least_safe = squares > 0 ? facts.least_safe_if_tiny : facts.least_safe;
  return !isfinite(sum) || !isfinite(squares) || fabs(METRIC == COSINE ? squares : sum) < least_safe;
}

INLINE float add_parts(local const float* cells, const uint team) {
  float sum = 0;
  UNROLL for (uint member = 0; member < TEAM; ++member) {
    sum += cells[CELL(team * TEAM + member)];
  }
  return sum;
}

// Leaves this work-item's parts of the sums, and after each row's sums its part of the squares.
INLINE void score_parts(global const uchar* vectors[ROWS], global const float8* queries,
                        const uint last_query, local float parts[ROWS][QUERIES + 1][CELL(GROUP)]) {
  const uint item = get_local_id(0);
  float sums[ROWS][QUERIES] = {0};
  float squares[ROWS] = {0};
  bool is_tiny[ROWS] = {0};
  for (uint step = item % TEAM; step < STEPS; step += TEAM) {
    float8 v[ROWS];
    FOR_EACH_ROW v[row] = load_items(vectors[row], step);
    FOR_EACH_QUERY {
      const float8 q = queries[min(query, last_query) * STEPS + step];
      FOR_EACH_ROW {
        const float8 difference = v[row] - q;
        sums[row][query] += METRIC == EUCLIDEAN ? sum_of_products(difference, difference)
                                                : sum_of_products(v[row], q);
      }
    }
    FOR_EACH_ROW {
      if (METRIC == COSINE) squares[row] += sum_of_products(v[row], v[row]);
      is_tiny[row] |= has_tiny_item(v[row]);
    }
  }
  FOR_EACH_ROW {
    FOR_EACH_QUERY parts[row][query][CELL(item)] = sums[row][query];
    parts[row][QUERIES][CELL(item)] = squares[row] + (is_tiny[row] ? TINY_MARK : 0);
  }
}

INLINE float score_from(const float sum, const float squares, global const uchar* vector,
                        global const float8* query, const QueryFacts facts) {
  float score = sum;
  if (METRIC == COSINE) score = sum / sqrt(squares);
  if (METRIC == EUCLIDEAN) score = narrow(wide_root(widen(sum)));
  if (needs_care(sum, squares, facts)) score = score_with_care(vector, (global const float*)query);
  return METRIC == COSINE && fabs(score) > 1 ? copysign(1.0f, score) : score;
}

// For COSINE, the queries have length 1.
KERNEL score_vectors(TILE_PARAMETERS, global const float8* queries, global const QueryFacts* facts,
                     global Note* notes) {
  local float parts[ROWS][QUERIES + 1][CELL(GROUP)];
  Tile tile = OWN_TILE(ROWS * TEAMS, 0);
  const uint first_query = tile.batch * QUERIES;
  const uint query_count = min(tiling.queries - first_query, (uint)QUERIES);
  for (uint turn = 1; tile.count > 0; ++turn) {
    global const uchar* vectors[ROWS];
    FOR_EACH_ROW vectors[row] = VECTOR(ROW(tile, row * TEAMS + get_local_id(0) / TEAM));
    score_parts(vectors, queries + (size_t)first_query * STEPS, query_count - 1, parts);
    SYNC();
    for (uint pair = get_local_id(0); pair < query_count * ROWS * TEAMS; pair += GROUP) {
      const uint n = pair % (ROWS * TEAMS);
      if (n >= tile.count) continue;
      const uint query = first_query + pair / (ROWS * TEAMS);
      const uint row = ROW(tile, n);
      const float sum = add_parts(parts[n / TEAMS][query - first_query], n % TEAMS);
      const float squares = add_parts(parts[n / TEAMS][QUERIES], n % TEAMS);
      const float score =
          score_from(sum, squares, VECTOR(row), queries + (size_t)query * STEPS, facts[query]);

      const Note note = (Note)((ulong)rank_of_score(score, METRIC != EUCLIDEAN), window.origin + row);
      if (isnan(score) || !comes_before(note, bar_of(&lists[query]))) continue;
      const uint number = begin_note(&lists[query].notes, tiling.room);
      if (number < tiling.room) notes[query * tiling.room + number] = note;
    }
    tile = OWN_TILE(ROWS * TEAMS, turn);
    SYNC();
  }
}
