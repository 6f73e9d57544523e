// IEEE 754 binary16, which Node 20 and 22 lack.

const SIGN = 0x8000;
const INFINITY = 0x7c00;
const QUIET_NAN = 0x7e00;
/** Halfway between the largest half, 65504, and the next step up: the tie goes to infinity. */
const OVERFLOW = 65520;
/** Adding and subtracting this rounds a small double to an integer, ties to even. */
const ROUNDER = 2 ** 52;

/** The distance between neighbouring halves, by exponent field. Subnormals share field 1's. */
const STEPS = Float64Array.from({ length: 31 }, (_, field) => 2 ** (Math.max(field, 1) - 25));

export function fromHalf(bits: number): number {
  const field = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  let magnitude: number;
  if (field === 0x1f) magnitude = fraction === 0 ? Infinity : NaN;
  else magnitude = (field === 0 ? fraction : fraction + 0x400) * STEPS[field];
  return bits & SIGN ? -magnitude : magnitude;
}

/** Rounds once, to the nearest half, ties to even. */
export function toHalf(value: number): number {
  if (Number.isNaN(value)) return QUIET_NAN;
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0;
  const magnitude = Math.abs(value);
  if (magnitude >= OVERFLOW) return sign | INFINITY;
  // Scaled so that the smallest normal half is 1, the bit length is the exponent field.
  const field = Math.max(32 - Math.clz32(magnitude * 2 ** 14), 1);
  const steps = magnitude / STEPS[field] + ROUNDER - ROUNDER;
  // `steps` includes the implicit leading one, and a carry out of it lands in the exponent.
  return sign | (((field - 1) << 10) + steps);
}
