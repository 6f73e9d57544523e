// A service's steady trickle of small calls beside other work, each timed from the call to its answer.
import { deepStrictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Row } from '../../harness/suite';
import { percentile, secondsOfAsync } from '../../harness/timing';
import { formatBytes, formatNumber } from '../../internals';

export const MILLIS = { warmUp: 256, alone: 256, timed: 1600 };
const LIST_LENGTH = 256;
const WRITES_PER_MILLI = 10;

/** Times the call that it is given, and nothing around it. */
export type Timer = <R>(call: () => Promise<R>) => Promise<R>;

/** An array or a table with numbered rows. Its reads throw if a row is wrong. */
export interface Store {
  readonly length: number;
  readonly byteLength: number;
  get(number: number, timed: Timer): Promise<void>;
  getMany(numbers: Uint32Array, timed: Timer): Promise<void>;
  /** It changes nothing that the queries look at. */
  set(number: number, timed: Timer): Promise<void>;
  verifyWrites(): Promise<void>;
}

export type Work = () => Promise<unknown>;

/** In µs. */
type Latencies = Record<'getAsync' | 'getManyAsync' | 'setAsync', number[]>;

interface Outcome {
  latencies: Latencies;
  /** Of one piece of the work. */
  meanMillis: number;
}

type QueryOutcome = Outcome & { aloneMillis: number; bytes: number };
export type QueryOutcomes = Map<string, QueryOutcome>;

/** A deadline, as a function that says whether it has passed. */
export function after(bench: Bench, millis: number): () => boolean {
  const deadline = performance.now() + bench.count(millis);
  return () => performance.now() >= deadline;
}

/** The mean time of the work, in ms. */
export async function repeat(work: Work, isOver: () => boolean): Promise<number> {
  let times = 0;
  const seconds = await secondsOfAsync(async () => {
    for (; times === 0 || !isOver(); times++) await work();
  });
  return (seconds * 1e3) / times;
}

export async function runBeside(bench: Bench, store: Store, work: Work): Promise<Outcome> {
  const run = async (isOver: () => boolean): Promise<Outcome> => {
    const latencies: Latencies = { getAsync: [], getManyAsync: [], setAsync: [] };
    const [meanMillis] = await Promise.all([
      repeat(work, isOver),
      read(store, isOver, latencies),
      write(store, isOver, timerFor(latencies.setAsync)),
    ]);
    return { latencies, meanMillis };
  };
  await run(after(bench, MILLIS.warmUp));
  return run(after(bench, MILLIS.timed));
}

/** Times each query alone and beside the traffic. It must always give the same answer. */
export async function runQueries(
  bench: Bench,
  store: Store,
  queries: Record<string, Work>,
): Promise<QueryOutcomes> {
  const outcomes: QueryOutcomes = new Map();
  for (const [name, query] of Object.entries(queries)) {
    const answer = await query();
    const work = async (): Promise<void> => deepStrictEqual(await query(), answer);
    await work();
    const aloneMillis = await repeat(work, after(bench, MILLIS.alone));
    const outcome = await runBeside(bench, store, work);
    outcomes.set(name, { ...outcome, aloneMillis, bytes: store.byteLength });
  }
  return outcomes;
}

/** The worst of the calls' p99. */
export function p99Of(latencies: Latencies, calls: (keyof Latencies)[]): Measurement {
  const figuresOf = (call: keyof Latencies): string =>
    [50, 99].map((percent) => formatNumber(percentile(latencies[call], percent))).join(' / ');
  return {
    value: Math.max(...calls.map((call) => percentile(latencies[call], 99))),
    detail: `median / p99: ${calls.map((call) => `${call} ${figuresOf(call)}`).join(', ')}`,
  };
}

/** The lookups' latency beside one of the experiment's queries, and the speed that it keeps. */
export function queryRows(
  suite: string,
  query: string,
  experiment: (bench: Bench) => Promise<QueryOutcomes>,
): Row[] {
  async function outcomeOf(bench: Bench): Promise<QueryOutcome> {
    const outcome = (await bench.once(experiment)).get(query);
    if (!outcome) throw new Error(`The experiment has no ${query}`);
    return outcome;
  }
  return [
    {
      id: `${suite}-${query}`,
      title: `Lookups beside ${query}, p99`,
      unit: 'µs',
      target: { atMost: 500 },
      measure: async (bench) =>
        p99Of((await outcomeOf(bench)).latencies, ['getAsync', 'getManyAsync']),
    },
    {
      id: `${suite}-${query}-speed`,
      title: `That ${query}`,
      unit: 'GB/s',
      target: { atLeast: 0.85, relative: true },
      async measure(bench) {
        const { bytes, meanMillis, aloneMillis } = await outcomeOf(bench);
        const reference = { name: 'alone', value: bytes / aloneMillis / 1e6 };
        return { value: bytes / meanMillis / 1e6, reference, detail: formatBytes(bytes) };
      },
    },
  ];
}

function timerFor(latencies: number[]): Timer {
  return async (call) => {
    const start = performance.now();
    const result = await call();
    latencies.push((performance.now() - start) * 1e3);
    return result;
  };
}

/** Every millisecond or so it reads one row, or a list. Their numbers are even. */
async function read(store: Store, isOver: () => boolean, latencies: Latencies): Promise<void> {
  do {
    const numbers = randomIndices(LIST_LENGTH + 1, store.length >>> 1).map((half) => 2 * half);
    await store.get(numbers[0], timerFor(latencies.getAsync));
    await sleep(1);
    await store.getMany(numbers.subarray(1), timerFor(latencies.getManyAsync));
    await sleep(1);
  } while (!isOver());
}

/** It writes rows with odd numbers. */
async function write(store: Store, isOver: () => boolean, timed: Timer): Promise<void> {
  const writes: Promise<void>[] = [];
  const start = performance.now();
  do {
    await sleep(1);
    const due = Math.floor((performance.now() - start) * WRITES_PER_MILLI) - writes.length;
    for (const half of randomIndices(due, store.length >>> 1)) {
      writes.push(store.set(2 * half + 1, timed));
    }
  } while (!isOver());
  await Promise.all(writes);
  await store.verifyWrites();
}
