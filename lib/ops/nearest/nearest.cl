// Scores each element's vector against a query. It comes after wide.cl.
//
// One work-item for each vector would read memory a vector apart. So a team of TEAM work-items goes
// through its TEAM vectors together, 128 bytes at a step, and then each adds up one vector's parts.
// If that overflows, or may have lost its bits to underflow, the vector is scored again with care.
//
// program.ts defines METRIC, DIMENSIONS, ELEMENT_BYTES, FIELD_OFFSET and TINY_BITS, and:
//   ITEM_BYTES  2 for half, 4 for float
//   STEP_ITEMS  the items in a load: 16 bytes' worth where the vectors are aligned for it, else 1

#define TEAM 8
enum { DOT, COSINE, EUCLIDEAN };

INLINE float load_item(global const uchar* vector, const uint n) {
#if ITEM_BYTES == 2
  const ushort bits = as_ushort(vload2(n, vector));
  return vload_half(0, (const half*)&bits);
#else
  return as_float(vload4(n, vector));
#endif
}

// A step's items, widened to eight floats. The rest are zero, and so add nothing.
INLINE float8 load_items(global const uchar* vector, const uint step) {
  float8 items = 0;
#if STEP_ITEMS == 8
  const uint4 bits = ((global const uint4*)vector)[step];
  items = vload_half8(0, (const half*)&bits);
#elif STEP_ITEMS == 4
  items.lo = ((global const float4*)vector)[step];
#else
  items.s0 = load_item(vector, step);
#endif
  return items;
}

INLINE float8 load_query(global const float* query, const uint step) {
  float8 items = 0;
#if STEP_ITEMS == 8
  items = ((global const float8*)query)[step];
#elif STEP_ITEMS == 4
  items.lo = ((global const float4*)query)[step];
#else
  items.s0 = query[step];
#endif
  return items;
}

INLINE float add_products(const float sum, const float8 a, const float8 b) {
  const float8 products = a * b;
  const float4 pairs = products.lo + products.hi;
  return sum + ((pairs.x + pairs.y) + (pairs.z + pairs.w));
}

// One less than the bits of each item's size, so that a zero wraps round to the largest value.
INLINE uint4 sizes_less_one(const float4 items) {
  return (as_uint4(items) & 0x7FFFFFFFU) - 1U;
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

// For COSINE, the query has length 1. A sum below `least_safe` is suspect if the vector or the query
// has a tiny item.
KERNEL score_vectors(global const uchar* slab, const uint first, const uint count,
                     global const float* query, const uint is_query_tiny, const float least_safe,
                     global float* scores, const uint first_score) {
  local float2 parts[GROUP][TEAM + 1];  // The spare column keeps rows on different banks.
  local uint has_tiny_item[GROUP];
  const uint item = get_local_id(0);
  const uint member = item % TEAM;
  const uint own = get_global_id(0);
  has_tiny_item[item] = is_query_tiny;
  if (ITEM_BYTES == 4) SYNC();

  for (uint turn = 0; turn < TEAM; ++turn) {
    const uint row = min(own - member + turn, count - 1);
    global const uchar* vector = slab + (first + row) * ELEMENT_BYTES + FIELD_OFFSET;
    float2 sums = 0;
    uint4 least = UINT_MAX;
#pragma unroll 4
    for (uint step = member; step < DIMENSIONS / STEP_ITEMS; step += TEAM) {
      const float8 v = load_items(vector, step);
      const float8 q = load_query(query, step);
      sums.x = METRIC == EUCLIDEAN ? add_products(sums.x, v - q, v - q) : add_products(sums.x, v, q);
      if (METRIC == COSINE) sums.y = add_products(sums.y, v, v);
      if (ITEM_BYTES == 4) least = min(least, sizes_less_one(v.lo));  // No half is tiny.
    }
    parts[item - member + turn][member] = sums;
    if (any(least < TINY_BITS - 1U)) atomic_or(&has_tiny_item[item - member + turn], 1);
  }
  SYNC();

  float2 total = 0;
  for (uint part = 0; part < TEAM; ++part) {
    total += parts[item][part];
  }
  if (own >= count) return;
  float score = total.x;
  if (METRIC == COSINE) score /= sqrt(total.y);
  if (METRIC == EUCLIDEAN) score = sqrt(score);

  const bool is_small = fabs(METRIC == COSINE ? total.y : total.x) < least_safe;
  if (!isfinite(total.x) || !isfinite(total.y) || (is_small && has_tiny_item[item])) {
    score = score_with_care(slab + (first + own) * ELEMENT_BYTES + FIELD_OFFSET, query);
  }
  if (METRIC == COSINE && fabs(score) > 1) score = copysign(1.0f, score);
  scores[first_score + own] = score;
}
