// Sums of floats are doubles, which kernels hold as their bits. It comes before field.cl.
//
// A card without doubles computes with integers. It rounds as IEEE 754 does, and so gets equal bits.

#if HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// `bytes` is the size of the narrower float: 2 or 4.
static inline ulong widen_float(const uint bits, const uint bytes) {
  const ushort narrow = bits;
  return as_ulong((double)(bytes == 2 ? vload_half(0, (const half*)&narrow) : as_float(bits)));
}

static inline uint narrow_double(const ulong bits, const uint bytes) {
  const double exact = as_double(bits);
  const float rounded = (float)exact;
  if (bytes == 4) return as_uint(rounded);
  // Rounding to odd on the way keeps the two roundings from adding up.
  const uint toward_zero = as_uint(rounded) - (fabs((double)rounded) > fabs(exact));
  ushort narrow;
  vstore_half_rte(as_float(toward_zero | (rounded != exact)), 0, (half*)&narrow);
  return narrow;
}

static inline ulong add_doubles(const ulong a, const ulong b) {
  return as_ulong(as_double(a) + as_double(b));
}

#else

#define DOUBLE_SIGN (1UL << 63)
#define DOUBLE_INFINITY (0x7FFUL << 52)
#define DOUBLE_NAN (0xFFFUL << 51)

// A finite float's size is `significand * 2^exponent`.
typedef struct {
  ulong significand;
  int exponent;
} Magnitude;

// A format is known by the bits of its fraction and of its exponent.
static inline int least_exponent(const int fraction_bits, const int exponent_bits) {
  return 2 - (1 << (exponent_bits - 1)) - fraction_bits;
}

static inline Magnitude unpack_float(const ulong bits, const int fraction_bits,
                                     const int exponent_bits) {
  const int above_least = max((int)(bits >> fraction_bits) - 1, 0);
  Magnitude size;
  size.significand = bits - ((ulong)above_least << fraction_bits);
  size.exponent = above_least + least_exponent(fraction_bits, exponent_bits);
  return size;
}

// The lowest bit of the result is set if any that was shifted out is.
static inline ulong shift_sticky(const ulong bits, const int places) {
  const int shift = min(places, 63);
  return bits >> shift | ((bits & ((1UL << shift) - 1)) != 0);
}

// Rounds to the nearest, and between two to the even one. The result has no sign.
static inline ulong pack_float(const Magnitude size, const int fraction_bits,
                               const int exponent_bits) {
  if (size.significand == 0) return 0;
  const int least = least_exponent(fraction_bits, exponent_bits);
  const int highest_bit = 63 - (int)clz(size.significand);
  const int exponent = max(size.exponent + highest_bit - fraction_bits, least);
  const int excess = exponent - size.exponent - 2;
  const ulong quarters =
      excess > 0 ? shift_sticky(size.significand, excess) : size.significand << -excess;
  const ulong rounded = (quarters + 1 + (quarters >> 2 & 1)) >> 2;
  const ulong infinity = ((1UL << exponent_bits) - 1) << fraction_bits;
  return min(((ulong)(exponent - least) << fraction_bits) + rounded, infinity);
}

static inline ulong widen_float(const uint bits, const uint bytes) {
  const uint sign = bytes == 2 ? 0x8000U : 0x80000000U;
  const uint infinity = bytes == 2 ? 0x7C00U : 0x7F800000U;
  const uint size = bits & (sign - 1);
  const Magnitude finite = unpack_float(size, bytes == 2 ? 10 : 23, bytes == 2 ? 5 : 8);
  const ulong special = size == infinity ? DOUBLE_INFINITY : DOUBLE_NAN;
  return (bits & sign ? DOUBLE_SIGN : 0) | (size < infinity ? pack_float(finite, 52, 11) : special);
}

static inline uint narrow_double(const ulong bits, const uint bytes) {
  const ulong size = bits & ~DOUBLE_SIGN;
  if (size > DOUBLE_INFINITY) return bytes == 2 ? 0x7E00U : 0x7FC00000U;
  const uint sign = (uint)(bits >> 63) << (8 * bytes - 1);
  return sign | (uint)pack_float(unpack_float(size, 52, 11), bytes == 2 ? 10 : 23, bytes == 2 ? 5 : 8);
}

static inline ulong add_doubles(const ulong a, const ulong b) {
  const bool a_leads = (a & ~DOUBLE_SIGN) >= (b & ~DOUBLE_SIGN);
  const ulong large = a_leads ? a : b;
  const ulong small = a_leads ? b : a;
  if ((a ^ b) == DOUBLE_SIGN) return (a & ~DOUBLE_SIGN) >= DOUBLE_INFINITY ? DOUBLE_NAN : 0;
  if ((large & ~DOUBLE_SIGN) >= DOUBLE_INFINITY) return large;

  // Three more bits at the low end are enough to round as the exact sum would.
  Magnitude sum = unpack_float(large & ~DOUBLE_SIGN, 52, 11);
  const Magnitude other = unpack_float(small & ~DOUBLE_SIGN, 52, 11);
  const ulong term = shift_sticky(other.significand << 3, sum.exponent - other.exponent);
  sum.significand = (sum.significand << 3) + ((a ^ b) & DOUBLE_SIGN ? -term : term);
  sum.exponent -= 3;
  return (large & DOUBLE_SIGN) | pack_float(sum, 52, 11);
}

#endif
