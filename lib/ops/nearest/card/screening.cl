// Finds candidates on NVIDIA's tensor cores: the rows that may clear a query's bar. It comes after
// tiles.cl. No row that scoring.cl would note is missed, for each test allows for all roundings.
//
// A warp multiplies 16 * ROW_BLOCKS vectors by 8 * QUERY_BLOCKS queries, as halves. The order of a dot
// product's terms is free, so each work-item feeds the instruction just what one load gives it: of
// four steps of a vector, the one that its place in its quad names. screening.ts defines QUERY_BLOCKS.
#if HAS_PTX

#define ROW_BLOCKS 2
#define CHUNKS ((STEPS + 3) / 4)
#define BATCH (8 * QUERY_BLOCKS)
#define FOR_EACH_ROW_BLOCK UNROLL for (uint m = 0; m < ROW_BLOCKS; ++m)
#define FOR_EACH_QUERY_BLOCK UNROLL for (uint n = 0; n < QUERY_BLOCKS; ++n)

// Queries are scaled to this length, at which no item overflows a half and underflow is negligible.
#define QUERY_LENGTH 1024.0f
// Bounds on errors, relative to the product of two vectors' lengths. One is for adding up, which a
// tensor core does by truncating and scoring.cl by rounding. The other is for rounding to halves.
#define SUM_ERROR ((DIMENSIONS + 64) * 0x1p-21f)
#define HALF_ERROR 0x1.01p-11f
#if ITEM_IS_F32
#define ITEM_ERROR HALF_ERROR
// A bound on the length of what underflow takes from a vector.
#define UNDERFLOW (sqrt((float)DIMENSIONS) * 0x1p-24f)
#else
#define ITEM_ERROR 0.0f
#define UNDERFLOW 0.0f
#endif

INLINE uint two_halves(const float2 items) {
  uint bits;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(items.y), "f"(items.x));
  return bits;
}

INLINE uint4 eight_halves(const float8 items) {
  return (uint4)(two_halves(items.s01), two_halves(items.s23), two_halves(items.s45),
                 two_halves(items.s67));
}

// It goes past the L1 cache, so that the queries stay there, and has L2 fetch the next loads' bytes too.
INLINE uint4 stream_16_bytes(global const uchar* at) {
  uint x, y, z, w;
  __asm__("ld.global.nc.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
          : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
          : "l"(at));
  return (uint4)(x, y, z, w);
}

INLINE uint4 load_halves(global const uchar* vector, const uint step) {
  const bool is_inside = STEPS % 4 == 0 || step < STEPS;
#if ITEM_IS_F16 && ALIGNMENT == 16 && DIMENSIONS % 8 == 0
  // The compiler may move this load out of a branch, so its address is always within the vector.
  const uint4 halves = stream_16_bytes(vector + 16 * (is_inside ? step : 0));
  return is_inside ? halves : (uint4)(0);
#else
  if (!is_inside) return 0;
#if ITEM_IS_F16
  if (is_whole(step)) return load_16_bytes(vector + 16 * step);
#endif
  return eight_halves(load_items(vector, step));
#endif
}

// A warp adds the products of 16 rows and 8 columns, over 16 items, to `sums`. Quad g brings rows g
// and g + 8 and column g. Its member t gets those rows' sums for columns 2t and 2t + 1.
INLINE void multiply_half(float* sums, const uint2 upper, const uint2 lower, const uint2 column) {
  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
}

INLINE void multiply(float* sums, const uint4 upper, const uint4 lower, const uint4 column) {
  multiply_half(sums, upper.lo, lower.lo, column.lo);
  multiply_half(sums, upper.hi, lower.hi, column.hi);
}

// Lays the queries out in the order in which warps load them: by batch, chunk, block and work-item.
KERNEL pack_queries(global const float8* queries, global const QueryFacts* facts, const uint count,
                    global uint4* packed) {
  const uint cell = get_global_id(0);
  const uint batch = cell / (CHUNKS * BATCH * 4);
  if (batch * BATCH >= count) return;
  const uint query = batch * BATCH + cell / 4 % BATCH;
  const uint step = cell / (BATCH * 4) % CHUNKS * 4 + cell % 4;
  float8 items = 0;
  if (query < count && step < STEPS) {
    items = queries[query * STEPS + step] * (QUERY_LENGTH / facts[query].length);
  }
  packed[cell] = eight_halves(items);
}

// What the tests need to know of a vector's length.
typedef struct {
  float least;
  float most;
  float error;  // Of its product with a query of length 1.
} Extent;

INLINE Extent extent_of(const float squares) {
  const float length = sqrt(squares);
  Extent extent;
  extent.least = length * (1 - SUM_ERROR - ITEM_ERROR) - UNDERFLOW;
  extent.least = extent.least < 0 ? 0 : extent.least;
  extent.most = length * (1 + SUM_ERROR + ITEM_ERROR) + UNDERFLOW;
  extent.error = extent.most * (SUM_ERROR + HALF_ERROR + ITEM_ERROR) + UNDERFLOW;
  return extent;
}

// The part of `least_product` that depends on the query alone.
INLINE float2 limit_of(global const Shortlist* list, const float length) {
  if (list->bar_index == ULONG_MAX) return (float2)(-INFINITY, 1);
  if (list->bar_rank == 0) return (float2)(INFINITY, 1);
  const float bar = score_of_rank(list->bar_rank, METRIC != EUCLIDEAN);
  if (METRIC != EUCLIDEAN) return (float2)(bar / length, 1);
  return (float2)(length * length * (1 - SUM_ERROR) - bar * bar * (1 + SUM_ERROR), 0.5f / length);
}

// To clear the bar, a vector's product with the query, scaled to a length of 1, must reach this.
INLINE float least_product(const float2 limit, const Extent extent) {
  if (METRIC == DOT) return limit.x;
  if (METRIC == COSINE) return limit.x * (limit.x > 0 ? extent.least : extent.most);
  return (extent.least * extent.least + limit.x) * limit.y;
}

// Anything that isn't finite on the way makes a candidate. A zero vector has no cosine.
INLINE bool may_clear(const float sum, const float2 limit, const Extent extent) {
  if (METRIC == COSINE && extent.most == 0) return false;
  return !(sum / QUERY_LENGTH + extent.error < least_product(limit, extent)) || isinf(extent.most);
}

KERNEL screen_vectors(TILE_PARAMETERS, global const uint4* packed, global const QueryFacts* facts,
                      global uint* candidates) {
  local float2 limits[BATCH];
  local float squares_of_rows[ROW_BLOCKS * GROUP / 2];
  const Tile tile = OWN_TILE(ROW_BLOCKS * GROUP / 2, 0);
  if (tile.count == 0) return;
  const uint item = get_local_id(0);
  const uint quad = item % 32 / 4;
  const uint member = item % 4;
  const uint first_row = item / 32 * 16 * ROW_BLOCKS + quad;  // The others follow 8 apart.
  const uint first_query = tile.batch * BATCH;
  for (uint n = item; n < BATCH; n += GROUP) {
    const uint query = min(first_query + n, tiling.queries - 1);
    limits[n] = limit_of(&lists[query], facts[query].length);
  }

  global const uchar* vectors[2 * ROW_BLOCKS];
  UNROLL for (uint n = 0; n < 2 * ROW_BLOCKS; ++n) {
    vectors[n] = VECTOR(ROW(tile, first_row + 8 * n));
  }
  global const uint4* columns = packed + tile.batch * CHUNKS * BATCH * 4 + item % 32;
  float sums[ROW_BLOCKS][QUERY_BLOCKS][4] = {0};
  // The rows times themselves, which has their squared lengths on the diagonal.
  float grams[2 * ROW_BLOCKS][4] = {0};
  // Unrolling puts more loads under way, as far as the sums leave registers for them.
#if QUERY_BLOCKS > 8
#pragma unroll 2
#else
#pragma unroll 4
#endif
  for (uint chunk = 0; chunk < CHUNKS; ++chunk) {
    uint4 v[2 * ROW_BLOCKS];
    UNROLL for (uint n = 0; n < 2 * ROW_BLOCKS; ++n) {
      v[n] = load_halves(vectors[n], 4 * chunk + member);
    }
    FOR_EACH_QUERY_BLOCK {
      const uint4 column = columns[(chunk * QUERY_BLOCKS + n) * 32];
      FOR_EACH_ROW_BLOCK multiply(sums[m][n], v[2 * m], v[2 * m + 1], column);
    }
    UNROLL for (uint n = 0; n < 2 * ROW_BLOCKS; ++n) {
      multiply(grams[n], v[n & ~1], v[n | 1], v[n]);
    }
  }
  UNROLL for (uint n = 0; n < 2 * ROW_BLOCKS; ++n) {
    const float squares = quad % 2 ? grams[n][n % 2 * 2 + 1] : grams[n][n % 2 * 2];
    if (member == quad / 2) squares_of_rows[first_row + 8 * n] = squares;
  }
  SYNC();

  UNROLL for (uint own = 0; own < 2 * ROW_BLOCKS; ++own) {
    const uint row = first_row + 8 * own;
    const Extent extent = extent_of(squares_of_rows[row]);
    uint hits = 0;
    UNROLL for (uint n = 0; n < 2 * QUERY_BLOCKS; ++n) {
      const float sum = sums[own / 2][n / 2][own % 2 * 2 + n % 2];
      hits |= (uint)may_clear(sum, limits[n / 2 * 8 + 2 * member + n % 2], extent) << n;
    }
    while (hits != 0 && row < tile.count) {
      const uint n = 31 - clz(hits);
      hits ^= 1U << n;
      const uint query = first_query + n / 2 * 8 + 2 * member + n % 2;
      if (query >= tiling.queries) continue;
      const uint number = begin_note(&lists[query].candidates, tiling.room);
      if (number < tiling.room) candidates[query * tiling.room + number] = ROW(tile, row);
    }
  }
}

#else

// A program must have a kernel: see `OpenClProgram`.
KERNEL unused(void) {}

#endif
