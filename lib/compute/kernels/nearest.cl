// Scores each element's vector against a query, as a kernel of `transform`: see transform.cl.
//
// One work-item for each vector would read memory a vector apart. So a team of TEAM work-items goes
// through its TEAM vectors together, 128 bytes at a step, and then each adds up one vector's parts.
//
// The host defines GROUP, METRIC, DIMENSIONS, ELEMENT_BYTES and FIELD_OFFSET, and:
//   ITEM_BYTES  2 for half, 4 for float
//   IS_WIDE     whether every vector is made of whole, aligned blocks of 16 bytes

#define TEAM 8
enum { DOT, COSINE, EUCLIDEAN };

#if !IS_WIDE
#define STEP_ITEMS 1
#elif ITEM_BYTES == 2
#define STEP_ITEMS 8
#else
#define STEP_ITEMS 4
#endif

// A step's items, widened to eight floats. The rest are zero, and so add nothing.
VMA_INLINE float8 load_items(global const uchar* vector, const uint step) {
  float8 items = 0;
#if STEP_ITEMS == 8
  const uint4 bits = ((global const uint4*)vector)[step];
  items = vload_half8(0, (const half*)&bits);
#elif STEP_ITEMS == 4
  items.lo = ((global const float4*)vector)[step];
#elif ITEM_BYTES == 2
  items.s0 = vma_load_half(vector + 2 * step, false);
#else
  items.s0 = as_float(vload4(step, vector));
#endif
  return items;
}

VMA_INLINE float8 load_query(global const float* query, const uint step) {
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

VMA_INLINE float add_products(const float sum, const float8 a, const float8 b) {
  const float8 products = a * b;
  const float4 pairs = products.lo + products.hi;
  return sum + ((pairs.x + pairs.y) + (pairs.z + pairs.w));
}

// For COSINE, the query has length 1.
kernel VMA_GROUP_SIZE void vma_transform(global float* scores, const vma_span span,
                                         global const uint* channels, global uint* status,
                                         global const uchar* elements, const uint first_element,
                                         const ulong query_length, const ulong query_per_slab,
                                         global const float* query) {
  local float2 parts[GROUP][TEAM + 1];  // The spare column keeps rows on different banks.
  const uint item = get_local_id(0);
  const uint member = item % TEAM;
  const uint own = get_global_id(0);

  for (uint turn = 0; turn < TEAM; ++turn) {
    const uint row = min(own - member + turn, span.count - 1);
    global const uchar* vector = elements + (first_element + row) * ELEMENT_BYTES + FIELD_OFFSET;
    float2 sums = 0;
#pragma unroll 4
    for (uint step = member; step < DIMENSIONS / STEP_ITEMS; step += TEAM) {
      const float8 v = load_items(vector, step);
      const float8 q = load_query(query, step);
      sums.x = METRIC == EUCLIDEAN ? add_products(sums.x, v - q, v - q) : add_products(sums.x, v, q);
      if (METRIC == COSINE) sums.y = add_products(sums.y, v, v);
    }
    parts[item - member + turn][member] = sums;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  float2 total = 0;
  for (uint part = 0; part < TEAM; ++part) {
    total += parts[item][part];
  }
  if (own >= span.count) return;
  if (METRIC == COSINE) total.x /= sqrt(total.y);
  scores[span.first + own] = METRIC == EUCLIDEAN ? sqrt(total.x) : total.x;
}
