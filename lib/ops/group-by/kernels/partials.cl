// What some elements of one group add to an accumulator. One element is the smallest case.

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define HAS_LONG_ATOMICS 1
#else
#define HAS_LONG_ATOMICS 0
#endif

enum { COUNT, SUM, WIDE_SUM, FLOAT_SUM, MIN, MAX, MOMENTS };

// Zeros add nothing.
//   COUNT, SUM, FLOAT_SUM  x
//   WIDE_SUM               x + y * 2^64
//   MIN, MAX               x is the best score
//   MOMENTS                doubles: ~x is one of the values, which keeps the sums small. The w values'
//                          distances from it add up to y, and their squares to z
typedef ulong4 Partial;

// The better value has the higher score. As in Math.min and Math.max, NaN wins and -0 is below 0.
INLINE ulong score_of(const ulong bits, const Accumulator accumulator) {
  const Field field = accumulator.field;
  const ulong all_bits = all_bits_of(field);
  if (is_nan(bits, field)) return all_bits;
  const bool is_negative_float = field.kind == FLOAT && (bits & sign_of(field)) != 0;
  const ulong ascending = is_negative_float ? bits ^ all_bits : key_of(bits, field);
  return accumulator.operation == MIN ? ascending ^ all_bits : ascending;
}

INLINE ulong bits_of_score(const ulong score, const Accumulator accumulator) {
  const Field field = accumulator.field;
  const ulong all_bits = all_bits_of(field);
  const ulong ascending = accumulator.operation == MIN ? score ^ all_bits : score;
  if (field.kind == SIGNED) return ascending ^ sign_of(field);
  if (field.kind != FLOAT) return ascending;
  return ascending ^ (ascending & sign_of(field) ? sign_of(field) : all_bits);
}

INLINE Partial partial_of_row(const Row* row, const Accumulator accumulator) {
  const Field field = accumulator.field;
  Partial partial = (Partial)(0UL);
  if (is_null_in(row, field, accumulator.is_nullable)) return partial;
  if (accumulator.operation == COUNT) {
    partial.x = 1;
    return partial;
  }
  const ulong bits = bits_in(row, field);
  if (accumulator.operation == MIN || accumulator.operation == MAX) {
    partial.x = score_of(bits, accumulator);
#if HAS_DOUBLES
  } else if (accumulator.operation == MOMENTS) {
    partial.x = max(~as_ulong(double_of(bits, field)), 1UL);  // It stays a NaN if it was one.
    partial.w = 1;
#endif
  } else {
    partial.x = term_of(bits, field);
    partial.y = field.kind == SIGNED && (long)partial.x < 0 ? ULONG_MAX : 0;
  }
  return partial;
}
