// The questions that the cards answer without changing the array.
import { checkBoolean, checkInteger, checkOptions, checkRange, checkSignal } from '../checks';
import { f64 } from '../codec/scalars';
import { computeAddon, type NativeRanked, type Predicate, type Region } from '../compute/addon';
import { ANY_SCALAR, chooseField, NUMBERS, type ScalarField, valueOfBits } from '../compute/fields';
import { compileWhere, EVERY_ELEMENT } from '../compute/predicate';
import type { Ranked, Where } from '../compute/types';
import { codedError } from '../errors';
import type { Done, Ticket } from '../native';
import { runOperation } from './calls';
import type { ArrayCore } from './core';
import type { Cancel, Range } from './options';

export interface Aggregate<T, P> extends Range, Cancel {
  field?: P;
  where?: Where<T>;
}

type AnyAggregate = Range & Cancel & { field?: unknown; where?: unknown };

/** Results are JavaScript arrays, which live in V8's heap. */
export const MAX_RESULTS = 2 ** 24;

export const QUERY_KEYS = ['start', 'count', 'signal'] as const;
const AGGREGATE_KEYS = [...QUERY_KEYS, 'field', 'where'] as const;

export function regionOf<T>(core: ArrayCore<T>, range: Range): Region {
  core.order.checkOpen();
  return { array: core.handle, ...checkRange(range, core.length) };
}

export function ask<T, R>(
  core: ArrayCore<T>,
  options: Range & Cancel,
  start: (region: Region, done: Done<R>) => Ticket,
): Promise<R> {
  const region = regionOf(core, options);
  const signal = checkSignal(options.signal);
  const call = { reads: [core.order], signal, staysAwake: core.isOnGpus };
  return runOperation(call, (done) => start(region, done));
}

export async function count<T>(
  core: ArrayCore<T>,
  where: unknown,
  given: (Range & Cancel) | undefined,
): Promise<number> {
  const options = checkOptions('options', given, QUERY_KEYS);
  const predicate = compileWhere(core.codec, where);
  const { total } = await ask<T, { total: number }>(core, options, (region, done) =>
    computeAddon().count(region, predicate, done),
  );
  return total;
}

export async function find<T>(
  core: ArrayCore<T>,
  where: unknown,
  given: (Range & Cancel & { limit?: number }) | undefined,
): Promise<number[]> {
  const options = checkOptions('options', given, [...QUERY_KEYS, 'limit']);
  const { limit = Infinity } = options;
  if (limit !== Infinity) checkInteger('limit', limit, 0, Number.MAX_SAFE_INTEGER);
  const predicate = compileWhere(core.codec, where);
  const indices = await ask<T, Float64Array>(core, options, (region, done) =>
    computeAddon().find(region, predicate, Math.min(limit, MAX_RESULTS), limit > MAX_RESULTS, done),
  );
  const found = new Array<number>(indices.length);
  for (let i = 0; i < found.length; i++) found[i] = indices[i];
  return found;
}

export async function sum<T>(
  core: ArrayCore<T>,
  given: (AnyAggregate & { bigint?: boolean }) | undefined,
): Promise<number | bigint> {
  const options = checkOptions('options', given, [...AGGREGATE_KEYS, 'bigint']);
  const field = chooseField(core.codec, 'field', options.field, NUMBERS);
  const wantsBigint = checkBoolean('bigint', options.bigint, false);
  if (wantsBigint && field.kind === 'float') {
    throw codedError('ERR_VMA_INVALID_ARG', `bigint is for integer fields, not for ${field.name}`);
  }
  const predicate = predicateOf(core, options);
  const words = await ask<T, BigUint64Array>(core, options, (region, done) =>
    computeAddon().sum(region, predicate, field.native, done),
  );
  if (field.kind === 'float') return f64.decode(new DataView(words.buffer), 0);
  const total = BigInt.asIntN(128, (words[1] << 64n) | words[0]);
  return wantsBigint || field.codec.size === 8 ? total : Number(total);
}

export async function extreme<T, V>(
  core: ArrayCore<T>,
  largest: boolean,
  given: AnyAggregate | undefined,
): Promise<Ranked<V> | undefined> {
  const options = checkOptions('options', given, AGGREGATE_KEYS);
  const field = chooseField(core.codec, 'field', options.field, ANY_SCALAR);
  const predicate = predicateOf(core, options);
  const best = await ask<T, NativeRanked>(core, options, (region, done) =>
    computeAddon().extreme(region, predicate, field.native, largest, done),
  );
  return rankedOf<V>(field, best).at(0);
}

export async function topK<T, V>(
  core: ArrayCore<T>,
  k: unknown,
  given: (AnyAggregate & { smallest?: boolean }) | undefined,
): Promise<Ranked<V>[]> {
  const wanted = checkInteger('k', k, 0, MAX_RESULTS);
  const options = checkOptions('options', given, [...AGGREGATE_KEYS, 'smallest']);
  const field = chooseField(core.codec, 'field', options.field, ANY_SCALAR);
  const largest = !checkBoolean('smallest', options.smallest, false);
  const predicate = predicateOf(core, options);
  const best = await ask<T, NativeRanked>(core, options, (region, done) =>
    computeAddon().topK(region, predicate, field.native, largest, wanted, done),
  );
  return rankedOf(field, best);
}

function predicateOf<T>(core: ArrayCore<T>, { where }: AnyAggregate): Predicate {
  return where === undefined ? EVERY_ELEMENT : compileWhere(core.codec, where);
}

export function rankedOf<V>(field: ScalarField, { indices, bits }: NativeRanked): Ranked<V>[] {
  return Array.from(indices, (index, i) => ({ index, value: valueOfBits(field, bits[i]) as V }));
}
