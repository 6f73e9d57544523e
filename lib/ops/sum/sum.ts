// Reads the range once. Integers add up exactly. Floats add up as doubles, in an order that depends
// only on the cards and the placement, so equal calls give equal bits.
import type { ArrayCore } from '../../array/core';
import { checkBoolean, checkOptions } from '../../checks';
import { codedError } from '../../errors';
import { withoutNulls } from '../../job/conditions/predicate';
import { chooseNullableField, NUMBERS, type ScalarField, valueAt } from '../../job/fields';
import type { HostLoop } from '../../job/host-loop';
import groupReduce from '../../job/kernels/group_reduce.cl';
import { AGGREGATE_KEYS, type AnyAggregate, predicateOf, Query } from '../../job/query';
import kernels from './sum.cl';

/** A `ulong2` for each segment. */
const SUM_BYTES = 16;

/** A number below this takes a 32-bit term without rounding. */
const MAX_EXACT_SUM = 2 ** 52;

const summing = new Query<void, number | bigint>({
  name: 'sum',
  source: [groupReduce, kernels],
  isLight: true,
  examples: [undefined],

  onCard(sweep) {
    const size = sweep.segments * SUM_BYTES;
    const bytes = sweep.commands.report(size, (sums) => sweep.launch('sum_matches', sums));
    return () => (sweep.selection.field?.kind === 'float' ? addFloats(bytes) : addIntegers(bytes));
  },

  onHost({ field }) {
    return field?.kind === 'float' ? floatLoop(field) : integerLoop(field as ScalarField);
  },
});

export async function sum<T>(
  core: ArrayCore<T>,
  given: (AnyAggregate & { bigint?: boolean }) | undefined,
): Promise<number | bigint> {
  const options = checkOptions('options', given, [...AGGREGATE_KEYS, 'bigint']);
  const field = chooseNullableField(core.codec, 'field', options.field, NUMBERS);
  const wantsBigint = checkBoolean('bigint', options.bigint, false);
  if (wantsBigint && field.kind === 'float') {
    throw codedError('ERR_VMA_INVALID_ARG', `bigint is for integer fields, not for ${field.name}`);
  }
  const predicate = withoutNulls(predicateOf(core, options), field);
  const sums = await summing.ask(core, options, { predicate, field });
  if (field.kind === 'float') return (sums as number[]).reduce((total, it) => total + it, 0);
  const total = (sums as bigint[]).reduce((total, it) => total + it, 0n);
  return wantsBigint || field.codec.size === 8 ? total : Number(total);
}

function addFloats({ buffer }: Uint8Array): number {
  const sums = new Float64Array(buffer);
  let total = 0;
  for (let n = 0; n < sums.length; n += 2) total += sums[n];
  return total;
}

/** Each 32-bit word adds up apart, which is exact, and far quicker than a bigint for each segment. */
function addIntegers({ buffer }: Uint8Array): bigint {
  const words = new Int32Array(buffer);
  let [xLow, xHigh, yLow, yHigh] = [0, 0, 0, 0];
  for (let n = 0; n < words.length; n += 4) {
    xLow += words[n] >>> 0;
    xHigh += words[n + 1];
    yLow += words[n + 2] >>> 0;
    yHigh += words[n + 3];
  }
  return BigInt(xLow) + ((BigInt(xHigh) + BigInt(yLow)) << 32n) + (BigInt(yHigh) << 64n);
}

function floatLoop(field: ScalarField): HostLoop<number> {
  let total = 0;
  return {
    visit: (view, offset) => (total += valueAt(field, view, offset) as number),
    answer: () => total,
  };
}

function integerLoop(field: ScalarField): HostLoop<bigint> {
  let total = 0n;
  let recent = 0;
  return {
    visit(view, offset) {
      const value = valueAt(field, view, offset);
      if (typeof value === 'bigint') total += value;
      else recent += value as number;
      if (Math.abs(recent) > MAX_EXACT_SUM) [total, recent] = [total + BigInt(recent), 0];
    },
    answer: () => total + BigInt(recent),
  };
}
