// Kernels compare unsigned keys, which are ordered as their values are: see field.cl. Here a
// user's bound becomes a key, so that the kernel decides as JavaScript would, whatever the bound.
import { bitsOfValue, type ScalarField, type ScalarValue, valueOfBits } from '../fields';

/** Both ends count. It is empty where `low` is above `high`. */
export interface KeyRange {
  low: bigint;
  high: bigint;
}

export const KEYS_OF_TRUE: KeyRange = { low: 1n, high: 1n };

const INFINITY_BITS: Record<number, bigint> = { 2: 0x7c00n, 4: 0xffn << 23n, 8: 0x7ffn << 52n };

const COMPARISONS = {
  lt: (value: ScalarValue, bound: ScalarValue) => value < bound,
  lte: (value: ScalarValue, bound: ScalarValue) => value <= bound,
  gt: (value: ScalarValue, bound: ScalarValue) => value > bound,
  gte: (value: ScalarValue, bound: ScalarValue) => value >= bound,
};

export type Inequality = keyof typeof COMPARISONS;

/** The keys of all values but NaN. */
export function allKeys(field: ScalarField): KeyRange {
  const sign = signOf(field);
  if (field.kind === 'bool') return { low: 0n, high: 1n };
  if (field.kind !== 'float') return { low: 0n, high: 2n * sign - 1n };
  const infinity = INFINITY_BITS[field.native.bytes];
  return { low: sign - infinity, high: sign + infinity };
}

/** Undefined where the field can hold no equal value. */
export function keyOf(field: ScalarField, value: ScalarValue): bigint | undefined {
  const sign = signOf(field);
  if (field.kind === 'float') {
    const bits = bitsOfValue(field, Number(value));
    const held = valueOfBits(field, bits);
    if (!(held <= value && held >= value)) return undefined;
    return bits >= sign ? 2n * sign - bits : bits + sign;
  }
  if (typeof value === 'number' && !Number.isInteger(value)) return undefined;
  const key = BigInt(value) + (field.kind === 'signed' ? sign : 0n);
  return key >= 0n && key < 2n * sign ? key : undefined;
}

/** The keys of those values that the field can hold, in the same order. */
export function keysOf(field: ScalarField, values: readonly ScalarValue[]): BigUint64Array {
  const keys = new BigUint64Array(values.length);
  const halves = new Uint32Array(keys.buffer);
  // A long list is mostly of ids. Their keys need none of the arithmetic on bigints, which is slow.
  const isInteger = field.kind === 'signed' || field.kind === 'unsigned';
  const bits = 8 * field.native.bytes;
  const bias = field.kind === 'signed' ? 2 ** (bits - 1) : 0;
  const [biasLow, biasHigh] = bits === 64 ? [0, bias / 2 ** 32] : [bias, 0];
  const end = Math.min(2 ** bits - bias, Number.MAX_SAFE_INTEGER);
  let count = 0;
  for (const value of values) {
    const number = Number(value);
    if (isInteger && Number.isInteger(number) && number >= 0 && number < end) {
      halves[2 * count] = number + biasLow;
      halves[2 * count++ + 1] = Math.floor(number / 2 ** 32) + biasHigh;
    } else {
      const key = keyOf(field, value);
      if (key !== undefined) keys[count++] = key;
    }
  }
  return keys.subarray(0, count);
}

/** The keys that satisfy an inequality: a binary search with JavaScript's own operator. */
export function keysWhere(field: ScalarField, operator: Inequality, bound: ScalarValue): KeyRange {
  const all = allKeys(field);
  const takesLowKeys = operator === 'lt' || operator === 'lte';
  // Where the field can hold the bound itself, the search has only that key to decide.
  const exact = keyOf(field, bound);
  let low = exact ?? all.low;
  let end = (exact ?? all.high) + 1n;
  while (low < end) {
    const middle = (low + end) >> 1n;
    const holds = COMPARISONS[operator](valueOfKey(field, middle), bound);
    if (holds === takesLowKeys) low = middle + 1n;
    else end = middle;
  }
  return takesLowKeys ? { low: all.low, high: low - 1n } : { low, high: all.high };
}

export function valueOfKey(field: ScalarField, key: bigint): ScalarValue {
  if (field.kind === 'unsigned' || field.kind === 'bool') return valueOfBits(field, key);
  const sign = signOf(field);
  return valueOfBits(field, field.kind === 'float' && key < sign ? 2n * sign - key : key ^ sign);
}

function signOf({ native }: ScalarField): bigint {
  return 1n << BigInt(8 * native.bytes - 1);
}
