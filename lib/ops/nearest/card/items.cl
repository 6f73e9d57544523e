// Loads the items of vectors as floats, eight at a step.
//
// vectors.ts defines METRIC, DIMENSIONS, ELEMENT_BYTES and FIELD_OFFSET, one of ITEM_IS_F16,
// ITEM_IS_F32, ITEM_IS_I8 and ITEM_IS_U8, and ALIGNMENT, which divides every vector's address.

#define STEPS ((DIMENSIONS + 7) / 8)

enum { DOT, COSINE, EUCLIDEAN };

typedef struct {
  float length;
  // A sum below these may have lost bits to underflow: if the vector has a tiny item, and in any case.
  float least_safe_if_tiny;
  float least_safe;
} QueryFacts;

INLINE uint4 load_16_bytes(global const uchar* at) {
  if (ALIGNMENT == 16) return *(global const uint4*)at;
  if (ALIGNMENT == 8) return as_uint4(vload2(0, (global const ulong*)at));
  if (ALIGNMENT == 4) return vload4(0, (global const uint*)at);
  if (ALIGNMENT == 2) return as_uint4(vload8(0, (global const ushort*)at));
  return as_uint4(vload16(0, at));
}

INLINE uint2 load_8_bytes(global const uchar* at) {
  if (ALIGNMENT >= 8) return *(global const uint2*)at;
  if (ALIGNMENT == 4) return vload2(0, (global const uint*)at);
  return as_uint2(vload8(0, at));
}

INLINE float load_item(global const uchar* vector, const uint n) {
#if ITEM_IS_F16
  const ushort bits = ALIGNMENT >= 2 ? ((global const ushort*)vector)[n] : as_ushort(vload2(n, vector));
  return vload_half(0, (const half*)&bits);
#elif ITEM_IS_F32
  return ALIGNMENT >= 4 ? ((global const float*)vector)[n] : as_float(vload4(n, vector));
#elif ITEM_IS_I8
  return as_char(vector[n]);
#else
  return vector[n];
#endif
}

INLINE bool is_whole(const uint step) {
  return DIMENSIONS % 8 == 0 || step < DIMENSIONS / 8;
}

// Past the vector's end the items are zero, and so add nothing.
INLINE float8 load_items(global const uchar* vector, const uint step) {
  if (!is_whole(step)) {
    float items[8] = {0};
    UNROLL for (uint n = 0; n < DIMENSIONS % 8; ++n) {
      items[n] = load_item(vector, DIMENSIONS / 8 * 8 + n);
    }
    return vload8(0, items);
  }
#if ITEM_IS_F16
  const uint4 bits = load_16_bytes(vector + 16 * step);
  return vload_half8(0, (const half*)&bits);
#elif ITEM_IS_F32
  global const uchar* at = vector + 32 * step;
  return (float8)(as_float4(load_16_bytes(at)), as_float4(load_16_bytes(at + 16)));
#elif ITEM_IS_I8
  return convert_float8(as_char8(load_8_bytes(vector + 8 * step)));
#else
  return convert_float8(as_uchar8(load_8_bytes(vector + 8 * step)));
#endif
}
