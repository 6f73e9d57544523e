// Floats with an exponent of their own, for vectors whose squares or products don't fit a float.
// They need neither doubles nor denormals, which some cards lack.

// The number is fraction * 2^exponent. The fraction is 0, not finite, or from 0.5 up to 1 in size.
typedef struct {
  float fraction;
  int exponent;
} Wide;

// Below every other number's, so that a zero never pushes bits out of a sum.
#define EXPONENT_OF_ZERO (-10000)

INLINE Wide wide(const float value, const int exponent) {
  const uint bits = as_uint(value);
  const int biased = (bits >> 23) & 0xFF;
  Wide result = {value, 0};
  if (biased == 0) {
    result.fraction = 0;
    result.exponent = EXPONENT_OF_ZERO;
  } else if (biased != 0xFF) {
    result.fraction = as_float((bits & 0x807FFFFF) | 0x3F000000);
    result.exponent = exponent + biased - 126;
  }
  return result;
}

INLINE Wide widen(const float value) {
  const uint bits = as_uint(value);
  if ((bits & 0x7F800000) != 0) return wide(value, 0);
  const float steps = (float)(bits & 0x7FFFFF);
  return wide(bits >> 31 ? -steps : steps, -149);
}

INLINE float narrow(const Wide a) {
  if (a.exponent > -126) return ldexp(a.fraction, a.exponent);
  const uint steps = rint(ldexp(fabs(a.fraction), max(a.exponent + 149, -2)));
  return as_float(steps | (as_uint(a.fraction) & 0x80000000));
}

INLINE Wide wide_product(const Wide a, const Wide b) {
  return wide(a.fraction * b.fraction, a.exponent + b.exponent);
}

INLINE Wide wide_quotient(const Wide a, const Wide b) {
  return wide(a.fraction / b.fraction, a.exponent - b.exponent);
}

INLINE Wide wide_sum(const Wide a, const Wide b) {
  const int exponent = max(a.exponent, b.exponent);
  return wide(ldexp(a.fraction, max(a.exponent - exponent, -64)) +
                  ldexp(b.fraction, max(b.exponent - exponent, -64)),
              exponent);
}

// Correctly rounded. OpenCL's sqrt may be 3 ulp off, differently on each card, which would part equal
// distances. So integers settle its last bits: a Newton step, and then a look at both neighbours.
INLINE Wide wide_root(const Wide a) {
  if (a.fraction == 0 || !isfinite(a.fraction)) return a;
  const int odd = a.exponent & 1;
  const float fraction = odd ? 0.5f * a.fraction : a.fraction;
  const long square = (long)(int)(fraction * 0x1p25f) << 23;
  int root = sqrt(fraction) * 0x1p24f;
  root += (int)(0.5f * (int)(square - (long)root * root) / root);
  const int excess = square - (long)root * root;
  root += (excess > root) - (excess <= -root);
  return wide(root, (a.exponent + odd) / 2 - 24);
}
