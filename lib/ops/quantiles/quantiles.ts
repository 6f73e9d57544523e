// Exact quantiles, by a radix selection of the two values that each lies between. It mostly reads the
// range two or three times, and its scratch memory is 4 MiB.
import type { ArrayCore } from '../../array/core';
import type { Call } from '../../array/schedule/call';
import { resultOf, resultsOf, type Routine } from '../../array/schedule/task';
import { checkOptions, checkSignal } from '../../checks';
import { invalidArgument, outOfRange } from '../../errors';
import { withoutNulls } from '../../job/conditions/predicate';
import { chooseNullableField, NUMBERS } from '../../job/fields';
import { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import {
  AGGREGATE_KEYS,
  type AnyAggregate,
  predicateOf,
  runQuery,
  type Subject,
} from '../../job/query';
import { rangesOf } from '../../job/shards';
import { Sweep, variantFor } from '../../job/sweep';
import { planSelection, selecting } from './on-cards';
import { selectOnHost } from './on-host';
import { interpolate, MAX_FRACTIONS_AT_ONCE, type Neighbours } from './ranks';

const MAX_FRACTIONS = 4096;

export async function quantiles<T>(
  core: ArrayCore<T>,
  givenFractions: unknown,
  given: AnyAggregate | undefined,
): Promise<number[]> {
  const fractions = checkFractions(givenFractions);
  const options = checkOptions('options', given, AGGREGATE_KEYS);
  const field = chooseNullableField(core.codec, 'field', options.field, NUMBERS);
  const predicate = withoutNulls(predicateOf(core, options), field);
  const subject = { core, span: core.spanOf(options), predicate, field };
  return runQuery(core, checkSignal(options.signal), (call) => find(call, subject, fractions));
}

function checkFractions(given: unknown): number[] {
  if (!Array.isArray(given)) throw invalidArgument('fractions', 'an array of numbers', given);
  if (given.length > MAX_FRACTIONS) {
    throw outOfRange('fractions.length', `at most ${MAX_FRACTIONS}`, given.length);
  }
  return Array.from(given, (fraction: unknown, n) => {
    if (typeof fraction !== 'number')
      throw invalidArgument(`fractions[${n}]`, 'a number', fraction);
    if (fraction >= 0 && fraction <= 1) return fraction;
    throw outOfRange(`fractions[${n}]`, 'a number from 0 to 1', fraction);
  });
}

function* find<T>(call: Call, subject: Subject<T>, fractions: number[]): Routine<number[]> {
  const { core, span, predicate, field } = subject;
  const ranges = rangesOf(core, span);
  if (ranges.length === 0 || fractions.length === 0) return fractions.map(() => NaN);
  if (ranges.some(({ shard }) => !policyOf(shard.card).runsKernels)) {
    return yield* findOnHost(call, subject, fractions);
  }

  const selections = ranges.map((range) => ({ range, predicate, field }));
  const programs = yield* resultsOf(
    selections.map((it) => selecting.programs.prepare(it.range.shard.card, variantFor(it))),
  );
  const job = new Job('quantiles');
  job.use(core, span, 'read');
  const sweeps = selections.map((it, n) => new Sweep(job.on(it.range.shard.card), programs[n], it));
  const read = planSelection(sweeps, fractions);
  yield* resultOf(call.submit(job.start));
  return quantilesFrom(fractions, read());
}

function* findOnHost<T>(call: Call, subject: Subject<T>, fractions: number[]): Routine<number[]> {
  const results: number[] = [];
  for (let first = 0; first < fractions.length; first += MAX_FRACTIONS_AT_ONCE) {
    const some = fractions.slice(first, first + MAX_FRACTIONS_AT_ONCE);
    results.push(...quantilesFrom(some, yield* selectOnHost(call, subject, some)));
  }
  return results;
}

function quantilesFrom(fractions: readonly number[], { count, pairs }: Neighbours): number[] {
  return fractions.map((fraction, n) =>
    count === 0 ? NaN : interpolate(fraction, count, pairs[n]),
  );
}
