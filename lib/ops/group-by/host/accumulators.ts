// Accumulators on the host, word for word as kernels/partials.cl describes them.
import { f64 } from '../../../codec/scalars';
import { fieldOfKey, type ScalarField, valueAt, valueOfBits } from '../../../job/fields';
import { ulongAt } from '../../../job/kernel-types';
import { type AggregateColumn, overflowOf } from '../grouping';
import type { Accumulator, GroupPlan } from '../layout';
import { lowWordAt } from './keys';

export type AggregateValue = number | bigint | boolean | null;

/** Adds the element at `element` to the slot at `slot`. Both are byte offsets. */
export type Adder = (view: DataView, element: number, slots: DataView, slot: number) => void;

const WORD_BYTES = 4;
const WORD_RANGE = 2 ** 32;
const FLOAT_BITS = new DataView(new ArrayBuffer(8));

export function adderOf(accumulator: Accumulator): Adder {
  const add = valueAdderOf(accumulator);
  if (!accumulator.isNullable) return add;
  const flag = accumulator.offset + accumulator.bytes;
  return (view, element, slots, slot) => {
    if (view.getUint8(element + flag) !== 0) add(view, element, slots, slot);
  };
}

/** Throws if it doesn't fit the column. */
export function aggregateOf(
  column: AggregateColumn,
  { own, count: counter }: GroupPlan['sources'][number],
  slots: DataView,
  slot: number,
): AggregateValue {
  const at = slot + own.word * WORD_BYTES;
  const count = counter ? ulongAt(slots, slot + counter.word * WORD_BYTES) : 1;
  if (column.isNullable && count < (column.kind === 'stddev' ? 2 : 1)) return null;
  switch (column.kind) {
    case 'count':
      return ulongAt(slots, at);
    case 'min':
    case 'max':
      return valueOfScore(own, slots.getBigUint64(at, true));
    case 'mean':
      return Number(sumAt(own, slots, at)) / count;
    case 'stddev': {
      const distances = slots.getFloat64(at + 8, true);
      const squares = slots.getFloat64(at + 16, true) - distances * (distances / count);
      return Math.sqrt(Math.max(squares, 0) / (count - 1));
    }
    case 'sum':
      return fitSum(column, sumAt(own, slots, at));
  }
}

function valueAdderOf(accumulator: Accumulator): Adder {
  const { operation } = accumulator;
  const at = accumulator.word * WORD_BYTES;
  if (operation === 'count') {
    return (_view, _element, slots, slot) => addInteger(slots, slot + at, 2, 1, 0, 0);
  }
  const field = fieldOf(accumulator);
  if (operation === 'min' || operation === 'max') return scoreRaiserOf(field, operation, at);
  if (operation === 'sum' || operation === 'wideSum') {
    return integerAdderOf(field, at, operation === 'sum' ? 2 : 4);
  }
  if (operation === 'floatSum') {
    return (view, element, slots, slot) =>
      addDouble(slots, slot + at, valueAt(field, view, element) as number);
  }
  return (view, element, slots, slot) =>
    addMoments(slots, slot + at, Number(valueAt(field, view, element)));
}

function integerAdderOf(field: ScalarField, at: number, words: number): Adder {
  const { offset, bytes } = field.native;
  if (bytes < 8) {
    return (view, element, slots, slot) => {
      const value = valueAt(field, view, element) as number;
      const signs = value < 0 ? WORD_RANGE - 1 : 0;
      addInteger(slots, slot + at, words, value >>> 0, signs, signs);
    };
  }
  return (view, element, slots, slot) => {
    const high = view.getUint32(element + offset + 4, true);
    const signs = field.kind === 'signed' && high >= WORD_RANGE / 2 ? WORD_RANGE - 1 : 0;
    addInteger(slots, slot + at, words, view.getUint32(element + offset, true), high, signs);
  };
}

/** The term's words are `low`, `high`, and from there on `signs`. */
function addInteger(
  slots: DataView,
  at: number,
  words: number,
  low: number,
  high: number,
  signs: number,
): void {
  let carry = 0;
  for (let n = 0; n < words; n++, at += WORD_BYTES) {
    const sum = slots.getUint32(at, true) + (n === 0 ? low : n === 1 ? high : signs) + carry;
    slots.setUint32(at, sum, true);
    carry = Number(sum >= WORD_RANGE);
  }
}

function addDouble(slots: DataView, at: number, term: number): void {
  slots.setFloat64(at, slots.getFloat64(at, true) + term, true);
}

function addMoments(slots: DataView, at: number, value: number): void {
  if (slots.getUint32(at, true) === 0 && slots.getUint32(at + 4, true) === 0) {
    FLOAT_BITS.setFloat64(0, Number.isNaN(value) ? NaN : value, true);
    slots.setBigInt64(at, ~FLOAT_BITS.getBigInt64(0, true), true);
  }
  FLOAT_BITS.setInt32(0, ~slots.getInt32(at, true), true);
  FLOAT_BITS.setInt32(4, ~slots.getInt32(at + 4, true), true);
  const distance = value - FLOAT_BITS.getFloat64(0, true);
  addDouble(slots, at + 8, distance);
  addDouble(slots, at + 16, distance * distance);
}

function scoreRaiserOf(field: ScalarField, operation: 'min' | 'max', at: number): Adder {
  const { kind, native } = field;
  const { offset, bytes } = native;
  const sign = 2 ** (8 * Math.min(bytes, 4) - 1);
  const allBits = 2 * sign - 1;
  const bias = kind === 'signed' || kind === 'float' ? sign : 0;
  const flip = operation === 'min' ? allBits : 0;
  const topAt = bytes === 8 ? 4 : 0;
  return (view, element, slots, slot) => {
    const bits = lowWordAt(view, element + offset + topAt, bytes);
    const isNegativeFloat = kind === 'float' && bits >= sign;
    const isNaN = kind === 'float' && Number.isNaN(valueAt(field, view, element));
    const ascending =
      kind === 'bool' ? Number(bits !== 0) : bits ^ (isNegativeFloat ? allBits : bias);
    const top = isNaN ? allBits : (ascending ^ flip) >>> 0;
    const best = slots.getUint32(slot + at + topAt, true);
    if (top < best) return;
    slots.setUint32(slot + at + topAt, top, true);
    if (bytes < 8) return;
    const lowBits = view.getUint32(element + offset, true) ^ (isNegativeFloat ? allBits : 0);
    const low = isNaN ? allBits : (lowBits ^ flip) >>> 0;
    if (top > best || low > slots.getUint32(slot + at, true)) slots.setUint32(slot + at, low, true);
  };
}

function valueOfScore(accumulator: Accumulator, score: bigint): AggregateValue {
  const field = fieldOf(accumulator);
  const sign = 1n << BigInt(8 * accumulator.bytes - 1);
  const allBits = 2n * sign - 1n;
  const ascending = accumulator.operation === 'min' ? score ^ allBits : score;
  if (field.kind === 'float' && ascending < sign) return valueOfBits(field, ascending ^ allBits);
  const isBiased = field.kind === 'signed' || field.kind === 'float';
  return valueOfBits(field, isBiased ? ascending ^ sign : ascending);
}

function sumAt({ operation }: Accumulator, slots: DataView, at: number): number | bigint {
  if (operation === 'floatSum') return slots.getFloat64(at, true);
  if (operation === 'sum') return slots.getBigInt64(at, true);
  return (slots.getBigInt64(at + 8, true) << 64n) + slots.getBigUint64(at, true);
}

function fitSum(column: AggregateColumn, sum: number | bigint): number | bigint {
  if (typeof sum === 'number') return sum;
  const wrap = column.operand?.scalar?.kind === 'signed' ? BigInt.asIntN : BigInt.asUintN;
  const fits = column.codec === f64 ? Number.isSafeInteger(Number(sum)) : wrap(64, sum) === sum;
  if (!fits) throw overflowOf(column);
  return column.codec === f64 ? Number(sum) : sum;
}

function fieldOf({ scalar, offset }: Accumulator): ScalarField {
  return fieldOfKey([scalar ?? 'u8', offset]);
}
