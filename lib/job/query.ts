// A query is an operation that changes nothing. It says how to answer for one shard, with kernels
// and with a plain loop. Running it on all shards, and testing the one against the other, is here.
import { isDeepStrictEqual } from 'node:util';
import type { ArrayCore } from '../array/core';
import type { Cancel, Range } from '../array/options';
import { type Call, type CallRoutine, runCall } from '../array/schedule/call';
import { type Outcome, resultOf, resultsOf, type Routine, Task } from '../array/schedule/task';
import type { Card } from '../cards/card';
import { checkSignal, type Span } from '../checks';
import { viewOf } from '../codec/memory';
import { compileWhere } from './conditions/compile';
import { EVERY_ELEMENT, matcherOf, type Predicate } from './conditions/predicate';
import type { Where } from './conditions/types';
import type { ScalarField } from './fields';
import { type HostLoop, runOnHost, visitBlock } from './host-loop';
import { type CommandList, Job } from './job';
import { policyOf } from './policy';
import { type Program, ProgramFamily, type Verdict } from './program';
import { SWEEP_EXAMPLES, sweepTrials } from './samples';
import { rangesOf } from './shards';
import {
  type Selection,
  Sweep,
  sweepMacros,
  sweepSource,
  type SweepVariant,
  variantFor,
} from './sweep';

export interface Aggregate<T, P> extends Range, Cancel {
  field?: P;
  where?: Where<T>;
}

export type AnyAggregate = Range & Cancel & { field?: unknown; where?: unknown };

export const QUERY_KEYS = ['start', 'count', 'signal'] as const;
export const AGGREGATE_KEYS = [...QUERY_KEYS, 'field', 'where'] as const;

/** Results are JavaScript arrays, which live in V8's heap. */
export const MAX_RESULTS = 2 ** 24;

/** `A` is the query's own arguments, and `P` its answer for one shard. */
export interface QueryDefinition<A, P> {
  name: string;
  /** OpenCL C, in parts that follow kernels/sweep.cl. */
  source: readonly string[];
  /** Whether the kernels use doubles for this field. A card without them then gets the loop. */
  needsDoubles?(field: ScalarField): boolean;
  /** Plans the work on a card. The returned function reads the answer once the job has ended. */
  onCard(sweep: Sweep, args: A): () => P;
  onHost(selection: Selection, args: A): HostLoop<P>;
  /** Arguments for the self-test, in which `onCard` must answer exactly as `onHost` does. */
  examples: readonly A[];
}

/** What one call asks about. */
export interface Subject<T> {
  core: ArrayCore<T>;
  span: Span;
  predicate: Predicate;
  field?: ScalarField;
}

export class Query<A, P> {
  readonly programs: ProgramFamily<SweepVariant>;
  readonly #definition: QueryDefinition<A, P>;

  constructor(definition: QueryDefinition<A, P>) {
    this.#definition = definition;
    this.programs = new ProgramFamily({
      name: definition.name,
      macros: sweepMacros,
      source: (variant) => [...sweepSource(variant), ...definition.source],
      selfTest: (program, newList) => this.#selfTest(program, newList),
      examples: SWEEP_EXAMPLES,
    });
  }

  /** Makes the call, and gives an answer for each shard that has some of the elements. */
  ask<T>(
    core: ArrayCore<T>,
    options: Range & Cancel,
    about: { predicate: Predicate; field?: ScalarField },
    args: A,
  ): Promise<P[]> {
    const subject = { core, span: core.spanOf(options), ...about };
    const start = (call: Call): Routine<Outcome<P[]>> => this.start(call, subject, args);
    return runQuery(core, checkSignal(options.signal), function* (call) {
      return (yield* start(call)).toPromise();
    });
  }

  /** The same within a call. It returns once the engine has all that is left to do. */
  *start<T>(call: Call, subject: Subject<T>, args: A): Routine<Outcome<P[]>> {
    const { core, span, predicate, field } = subject;
    const selections = rangesOf(core, span).map((range) => ({ range, predicate, field }));
    const onCards = selections.filter(({ range }) => this.#runsOn(range.shard.card, field));
    const programs = yield* resultsOf(
      onCards.map((it) => this.programs.prepare(it.range.shard.card, variantFor(it))),
    );

    const job = new Job(this.#definition.name);
    job.use(core, span, 'read');
    const readers = onCards.map((selection, n) => {
      const sweep = new Sweep(job.on(selection.range.shard.card), programs[n], selection);
      return this.#definition.onCard(sweep, args);
    });
    const running = call.submit(job.start);

    const fromHost: P[] = [];
    for (const selection of selections.filter((it) => !onCards.includes(it))) {
      const loop = this.#definition.onHost(selection, args);
      fromHost.push(yield* runOnHost(call, subject, selection, loop));
    }
    return Task.start(answersAfter(running, readers, fromHost));
  }

  #runsOn(card: Card, field: ScalarField | undefined): boolean {
    const { runsKernels, hasDoubles } = policyOf(card);
    return runsKernels && (hasDoubles || !field || !this.#definition.needsDoubles?.(field));
  }

  #selfTest(program: Program<SweepVariant>, newList: () => CommandList): Verdict[] {
    const { examples, onCard, onHost } = this.#definition;
    const verdicts: Verdict[] = [];
    for (const { sample, field, sweepOn } of sweepTrials(program)) {
      for (const args of examples) {
        const commands = newList();
        if (!this.#runsOn(commands.card, field)) continue;
        const sweep = sweepOn(commands);
        const { range, predicate } = sweep.selection;
        const loop = onHost(sweep.selection, args);
        const view = viewOf(sample.bytes.subarray(range.start * sample.elementBytes));
        visitBlock(view, sample.elementBytes, range, matcherOf(predicate), loop);
        const read = onCard(sweep, args);
        verdicts.push(() => isDeepStrictEqual(read(), loop.answer()));
      }
    }
    return verdicts;
  }
}

/** Runs a call that changes nothing. Later reads go past it, and later writes wait for its routine. */
export function runQuery<T, R>(
  { schedule, isOnGpus }: ArrayCore<T>,
  signal: AbortSignal | undefined,
  routine: CallRoutine<R>,
): Promise<R> {
  const staysAwake = isOnGpus;
  return runCall({ array: schedule, effect: 'reads', kind: 'query', signal, staysAwake }, routine);
}

/** The cards' answers, read once their job has ended, and then the host's. */
export function* answersAfter<P>(job: Outcome, readers: (() => P)[], fromHost: P[]): Routine<P[]> {
  yield* resultOf(job);
  return [...readers.map((read) => read()), ...fromHost];
}

export function predicateOf<T>(core: ArrayCore<T>, { where }: AnyAggregate): Predicate {
  return where === undefined ? EVERY_ELEMENT : compileWhere(core.codec, where);
}

/** The first `limit` of the items of lists that are each in order. */
export function mergeSorted<V>(
  lists: V[][],
  comesBefore: (a: V, b: V) => boolean,
  limit: number,
): V[] {
  return lists.reduce((a, b) => {
    if (a.length === 0) return b;
    const merged: V[] = [];
    let [i, j] = [0, 0];
    while (i + j < Math.min(limit, a.length + b.length)) {
      const takesA = j === b.length || (i < a.length && comesBefore(a[i], b[j]));
      merged.push(takesA ? a[i++] : b[j++]);
    }
    return merged;
  }, []);
}
