// A query is an operation that changes nothing. It says how to answer for one shard, with kernels
// and with a plain loop. Running it on all shards, and testing the one against the other, is here.
import { isDeepStrictEqual } from 'node:util';
import type { ArrayCore, TableRows } from '../array/core';
import type { Cancel, Range } from '../array/options';
import { Call, type CallRoutine } from '../array/schedule/call';
import { AWAKE_MILLIS } from '../array/schedule/submission';
import { type Outcome, resultOf, resultsOf, type Routine } from '../array/schedule/task';
import { checkSignal, type Span } from '../checks';
import { viewOf } from '../codec/memory';
import { compileWhere } from './conditions/compile';
import { EVERY_ELEMENT, matcherOf, type Predicate } from './conditions/predicate';
import type { Where } from './conditions/types';
import type { ScalarField } from './fields';
import { type HostLoop, runOnHost, visitBlock } from './host-loop';
import { IdleJobs } from './idle-jobs';
import { type CommandList, Job } from './job';
import { policyOf } from './policy';
import { type Program, ProgramFamily, type Verdict } from './programs/program';
import { SWEEP_EXAMPLES, sweepTrials } from './programs/samples';
import { rangesOf, type ShardRange } from './shards';
import {
  type Selection,
  segmentLengthFor,
  shapeKeyOf,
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

type Indexed = { index: number };

export const QUERY_KEYS = ['start', 'count', 'signal'] as const;
export const AGGREGATE_KEYS = [...QUERY_KEYS, 'field', 'where'] as const;

/** Results are JavaScript arrays, which live in V8's heap. */
export const MAX_RESULTS = 2 ** 24;

/** `A` is the query's own arguments, and `P` its answer for one shard. */
export interface QueryDefinition<A, P> {
  name: string;
  /** OpenCL C, in parts that follow kernels/sweep.cl. */
  source: readonly string[];
  /** Whether the source has code for the card's fast paths, as kernels/group_scan.cl does. */
  hasFastPaths?: boolean;
  /** Whether it only reduces each segment, and so does best with few: see `segmentLengthFor`. */
  isLight?: boolean;
  /**
   * Plans the work on a card. The returned function reads the answer once the job has ended. The job
   * may be run and read again, with other bounds in its condition.
   */
  onCard(sweep: Sweep, args: A): () => P;
  onHost(selection: Selection, args: A): HostLoop<P>;
  /** Its answer is a list of results with an `index`, for which a table then finds the key. */
  ranks?: boolean;
  /** Arguments for the self-test, in which `onCard` must answer exactly as `onHost` does. */
  examples: readonly A[];
}

/** What one call asks about. */
export interface Subject<T> {
  core: ArrayCore<T>;
  span: Span;
  predicate: Predicate;
  field?: ScalarField | undefined;
  /** Of a table, only the rows at these indices of its array. */
  window?: Span | undefined;
}

/** A job for the shards that lie on cards with kernels, and how to read its answers. */
interface PlannedJob<P> {
  job: Job;
  sweeps: Sweep[];
  readers: (() => P)[];
  /** The shards that are left for the host. */
  others: ShardRange[];
}

export class Query<A, P> {
  readonly programs: ProgramFamily<SweepVariant>;
  readonly #definition: QueryDefinition<A, P>;
  /** One serves any call that differs only in the bounds of its condition. */
  readonly #idleJobs = new IdleJobs<PlannedJob<P>>();

  constructor(definition: QueryDefinition<A, P>) {
    this.#definition = definition;
    this.programs = new ProgramFamily({
      name: definition.name,
      hasFastPaths: () => definition.hasFastPaths ?? false,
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
    { predicate, field }: { predicate: Predicate; field?: ScalarField },
    args: A,
  ): Promise<P[]> {
    const subject = { core, span: core.spanOf(options), predicate, field };
    const signal = checkSignal(options.signal);
    if (core.asTable && this.#definition.ranks) {
      const answer = (call: Call): Routine<Indexed[][]> =>
        this.answer(call, subject, args) as Routine<Indexed[][]>;
      return runRanking(core, signal, answer) as Promise<P[]>;
    }
    return runQuery(core, signal, (call) => this.#start(call, subject, args));
  }

  /** The same within a call, which keeps its place until the answers are there. */
  *answer<T>(call: Call, subject: Subject<T>, args: A): Routine<P[]> {
    const { running, read } = yield* this.#submit(call, subject, args);
    yield* resultOf(running);
    return read();
  }

  *#start<T>(call: Call, subject: Subject<T>, args: A): Routine<Promise<P[]>> {
    const { running, read } = yield* this.#submit(call, subject, args);
    return running.toPromise().then(read);
  }

  /** Gives the cards their job, and meanwhile runs the host's loops. */
  *#submit<T>(
    call: Call,
    subject: Subject<T>,
    args: A,
  ): Routine<{ running: Outcome; read: () => P[] }> {
    const { core, span, predicate, field, window } = subject;
    const idleJobs = this.#idleJobs;
    // A job without a shape is not kept, and a window isn't asked about twice.
    const shape = window ? undefined : shapeKeyOf(predicate, field);
    const extent = core.asTable?.lengths ?? `${span.start} ${span.count}`;
    const key = `${extent} ${shape} ${args === undefined || JSON.stringify(args)}`;
    const idle = idleJobs.take(core, key);
    idle?.sweeps.forEach((sweep) => sweep.changeBounds(predicate));
    const planned = idle ?? (yield* this.#plan(subject, args));
    const running = call.submit(planned.job.start);

    const fromHost: P[] = [];
    for (const range of planned.others) {
      const selection = { range, predicate, field };
      const loop = this.#definition.onHost(selection, args);
      fromHost.push(yield* runOnHost(call, subject, selection, loop));
    }
    function read(): P[] {
      const answers = planned.readers.map((readOne) => readOne()).concat(fromHost);
      planned.job.dropOutputs();
      if (shape !== undefined) idleJobs.keep(core, key, planned);
      return answers;
    }
    return { running, read };
  }

  *#plan<T>(subject: Subject<T>, args: A): Routine<PlannedJob<P>> {
    const { core, span, predicate, field, window } = subject;
    const ranges = rangesOf(core, span, window);
    const others = ranges.filter(({ shard }) => !policyOf(shard.card).runsKernels);
    const selections = ranges
      .filter((range) => !others.includes(range))
      .map((range) => ({ range, predicate, field }));
    const programs = yield* resultsOf(
      selections.map((it) => this.programs.prepare(it.range.shard.card, variantFor(it))),
    );

    const job = new Job(this.#definition.name);
    job.use(core, span, 'read');
    const sweeps = selections.map((it, n) => {
      const length = segmentLengthFor(programs[n], it, this.#definition);
      return new Sweep(job.on(it.range.shard.card), programs[n], it, length);
    });
    const readers = sweeps.map((sweep) => this.#definition.onCard(sweep, args));
    return { job, sweeps, readers, others };
  }

  #selfTest(program: Program<SweepVariant>, newList: () => CommandList): Verdict[] {
    const { examples, onCard, onHost } = this.#definition;
    const verdicts: Verdict[] = [];
    for (const { sample, sweepOn } of sweepTrials(program)) {
      for (const args of examples) {
        const sweep = sweepOn(newList());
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
  core: ArrayCore<T>,
  signal: AbortSignal | undefined,
  routine: CallRoutine<R>,
): Promise<R> {
  const awakeMillis = core.isOnGpus ? AWAKE_MILLIS.job : undefined;
  core.expectJob();
  const { schedule: array, asTable } = core;
  const call = new Call({ array, effect: 'reads', kind: 'query', signal, awakeMillis });
  if (!asTable) return call.run(routine);
  return call.run(() => asTable.hold(call, routine)).finally(() => asTable.release(call));
}

/** As `runQuery`, for a routine that may give lists of results. Those of a table get their keys. */
export function runRanking<T, R extends Indexed[][] | undefined>(
  core: ArrayCore<T>,
  signal: AbortSignal | undefined,
  routine: CallRoutine<R>,
): Promise<R> {
  const { asTable } = core;
  return runQuery(core, signal, asTable ? (call) => withKeys(asTable, call, routine) : routine);
}

function* withKeys<R extends Indexed[][] | undefined>(
  table: TableRows,
  call: Call,
  routine: CallRoutine<R>,
): Routine<R | Promise<R>> {
  const lists = yield* routine(call);
  if (Array.isArray(lists)) yield* table.addKeys(call, lists.flat());
  return lists;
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
