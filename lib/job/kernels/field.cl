// Scalars in memory, and the unsigned keys that order them. native/algorithms/field.h does the same.
//
// Every built-in program has this file. Before it come doubles.cl, the structs Field and Ranking, and:
//   Bits         an unsigned type that holds every scalar that the program reads
//   GROUP        the work-items in a group: 64, 128 or 256
//   HAS_DOUBLES  0 or 1
//   LOOKS_BACK   0 or 1, as is HAS_PTX: the fast paths that job/policy.ts describes
//   UNROLL       unrolls the next loop on a GPU

#define INLINE static inline __attribute__((always_inline))
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
// Among all the groups of a launch, which may come in slices.
#define GROUP_NUMBER ((uint)(get_group_id(0) + get_global_offset(0) / GROUP))

enum { UNSIGNED, SIGNED, FLOAT, BOOL };

INLINE Bits load_bits(global const uchar* element, const Field field) {
  global const uchar* at = element + field.offset;
  if (field.bytes == 1) return *at;
  if (!field.aligned) {
    Bits bits = 0;
    for (uint byte = 0; byte < field.bytes; ++byte) {
      bits |= (Bits)at[byte] << (8 * byte);
    }
    return bits;
  }
  if (field.bytes == 2) return *(global const ushort*)at;
  if (field.bytes == 4) return *(global const uint*)at;
  return *(global const ulong*)at;
}

INLINE void store_bits(global uchar* element, const Field field, const Bits bits) {
  global uchar* at = element + field.offset;
  if (field.aligned && field.bytes == 4) {
    *(global uint*)at = bits;
  } else if (field.aligned && field.bytes == 8) {
    *(global ulong*)at = bits;
  } else {
    for (uint byte = 0; byte < field.bytes; ++byte) {
      at[byte] = bits >> (8 * byte);
    }
  }
}

INLINE Bits sign_of(const Field field) {
  return (Bits)1 << (8 * field.bytes - 1);
}

// Keys compare as their values do. Both zeros get one key, and NaNs lie beyond the infinities.
INLINE Bits key_of(const Bits bits, const Field field) {
  const Bits sign = sign_of(field);
  if (field.kind == UNSIGNED) return bits;
  if (field.kind == SIGNED) return bits ^ sign;
  if (field.kind == BOOL) return bits != 0;
  return bits & sign ? sign - (bits ^ sign) : bits ^ sign;
}

INLINE bool is_nan(const Bits bits, const Field field) {
  const ulong wide = field.bytes == 4 ? 0x7F800000UL : 0x7FF0000000000000UL;
  const Bits infinity = field.bytes == 2 ? 0x7C00UL : wide;
  return field.kind == FLOAT && (bits & (sign_of(field) - 1)) > infinity;
}

INLINE Bits rank_of(const Bits bits, const Field field, const Ranking ranking) {
  return is_nan(bits, field) ? (Bits)ranking.nan_rank : key_of(bits, field) ^ (Bits)ranking.flip;
}

// The term that a scalar adds to a sum: an integer in two's complement, or a double's bits.
INLINE ulong term_of(const Bits bits, const Field field) {
  if (field.kind == FLOAT) return field.bytes == 8 ? bits : widen_float(bits, field.bytes);
  const ulong key = key_of(bits, field);
  return field.kind == SIGNED ? key - sign_of(field) : key;
}

INLINE ulong add_terms(const ulong a, const ulong b, const bool floats) {
  return floats ? add_doubles(a, b) : a + b;
}

// Adds with 32-bit atomics. Sums commute, so the two halves need not change together.
INLINE void add_to_ulong(global ulong* target, const ulong delta) {
  volatile global uint* halves = (volatile global uint*)target;
  const uint low = delta;
  const uint high = (uint)(delta >> 32) + (atomic_add(halves, low) + low < low);
  if (high != 0) atomic_add(halves + 1, high);
}

// Elements move as words of 1, 2, 4, 8 or 16 bytes: the widest that divides their size.
INLINE uint word_bytes_of(const uint element_bytes) {
  return min(element_bytes & -element_bytes, 16U);
}

INLINE void copy_word(global uchar* target, global const uchar* source, const uint bytes) {
  if (bytes == 16) {
    *(global uint4*)target = *(global const uint4*)source;
  } else if (bytes == 8) {
    *(global ulong*)target = *(global const ulong*)source;
  } else if (bytes == 4) {
    *(global uint*)target = *(global const uint*)source;
  } else if (bytes == 2) {
    *(global ushort*)target = *(global const ushort*)source;
  } else {
    *target = *source;
  }
}
