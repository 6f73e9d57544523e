// How long lookups take beside long work, and what that work loses by them.
import { deepStrictEqual } from 'node:assert';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { saveNpy, u32 } from 'virtual-multi-array';
import { expectBytes } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { median, percentile, secondsOfAsync } from '../../harness/timing';
import { formatBytes, formatNumber, GiB } from '../../internals';
import { Item, type Items, type Latencies, sendTraffic } from './traffic';

const MILLIS = { warmUp: 256, alone: 256, timed: 1600 };

type Work = () => Promise<unknown>;

interface Outcome {
  latencies: Latencies;
  /** Of one piece of the work. */
  meanMillis: number;
}

/** A deadline, as a function that says whether it has passed. */
function after(bench: Bench, millis: number): () => boolean {
  const deadline = performance.now() + bench.count(millis);
  return () => performance.now() >= deadline;
}

async function repeat(work: Work, isOver: () => boolean): Promise<number> {
  let times = 0;
  const seconds = await secondsOfAsync(async () => {
    for (; times === 0 || !isOver(); times++) await work();
  });
  return (seconds * 1e3) / times;
}

async function runBeside(bench: Bench, items: Items, work: Work): Promise<Outcome> {
  const run = async (isOver: () => boolean): Promise<Outcome> => {
    const [latencies, meanMillis] = await Promise.all([
      sendTraffic(items, isOver),
      repeat(work, isOver),
    ]);
    return { latencies, meanMillis };
  };
  await run(after(bench, MILLIS.warmUp));
  return run(after(bench, MILLIS.timed));
}

/** The worst of the calls' p99. */
function p99Of(latencies: Latencies, calls: (keyof Latencies)[]): Measurement {
  const figuresOf = (call: keyof Latencies): string =>
    [50, 99].map((percent) => formatNumber(percentile(latencies[call], percent))).join(' / ');
  return {
    value: Math.max(...calls.map((call) => percentile(latencies[call], 99))),
    detail: `median / p99: ${calls.map((call) => `${call} ${figuresOf(call)}`).join(', ')}`,
  };
}

const QUERIES = ['count', 'filter', 'nearest'] as const;
type Query = (typeof QUERIES)[number];
type QueryOutcome = Outcome & { aloneMillis: number; bytes: number };

// The traffic changes nothing that these look at, so each must always give the same answer.
async function besideQueries(bench: Bench): Promise<Record<Query, QueryOutcome>> {
  const items = bench.filled(Item, bench.fit(32 * GiB, 1.5));
  const { array, pattern } = items;
  const ids = Uint32Array.from(pattern.pool, ({ id }) => id).sort();
  const fewest = { id: { lte: ids[ids.length >> 10] } };
  const queries: Record<Query, Work> = {
    count: () => array.count(fewest),
    async filter() {
      using kept = await array.filter(fewest);
      return kept.length;
    },
    nearest: () => array.nearest(pattern.get(0).vector, { field: 'vector' }),
  };

  const alone = new Map<Query, { millis: number; answer: unknown }>();
  for (const query of QUERIES) {
    const answer = await queries[query]();
    await queries[query]();
    alone.set(query, { answer, millis: await repeat(queries[query], after(bench, MILLIS.alone)) });
  }
  const outcomes: Partial<Record<Query, QueryOutcome>> = {};
  for (const [query, { answer, millis }] of alone) {
    const work = async (): Promise<void> => deepStrictEqual(await queries[query](), answer);
    const outcome = await runBeside(bench, items, work);
    outcomes[query] = { ...outcome, aloneMillis: millis, bytes: array.byteLength };
  }
  return outcomes as Record<Query, QueryOutcome>;
}

function queryRows(query: Query): Row[] {
  return [
    {
      id: `beside-${query}`,
      title: `Lookups beside ${query}, p99`,
      unit: 'µs',
      target: { atMost: 500 },
      async measure(bench) {
        const { latencies } = (await bench.once(besideQueries))[query];
        return p99Of(latencies, ['getAsync', 'getManyAsync']);
      },
    },
    {
      id: `beside-${query}-speed`,
      title: `That ${query}`,
      unit: 'GB/s',
      target: { atLeast: 0.85, relative: true },
      async measure(bench) {
        const { bytes, meanMillis, aloneMillis } = (await bench.once(besideQueries))[query];
        const reference = { name: 'alone', value: bytes / aloneMillis / 1e6 };
        return { value: bytes / meanMillis / 1e6, reference, detail: formatBytes(bytes) };
      },
    },
  ];
}

function otherWorkRow(
  id: string,
  name: string,
  prepare: (bench: Bench, items: Items) => Promise<Work>,
): Row {
  return {
    id: `beside-${id}`,
    title: `Lookups and writes beside ${name}, p99`,
    unit: 'µs',
    target: { atMost: 1000 },
    async measure(bench) {
      const items = bench.filled(Item, bench.ceiling.sizes.tableBytes);
      const { latencies } = await runBeside(bench, items, await prepare(bench, items));
      return p99Of(latencies, ['getAsync', 'getManyAsync', 'setAsync']);
    },
  };
}

async function sorts(bench: Bench): Promise<Work> {
  const { array } = bench.filled(u32, bench.fit(GiB, 8));
  let descending = false;
  await array.sort();
  return () => array.sort({ descending: (descending = !descending) });
}

// Each text is new, also to the driver's cache on disk.
async function compiles(bench: Bench): Promise<Work> {
  if (bench.card.kind === 'host') throw new Skip('the host card compiles nothing');
  const array = bench.array(u32, 1024);
  return () => array.transform(`x = ${Math.floor(Math.random() * 2 ** 31)};`, { as: 'x' });
}

// The whole array would fill many a disk, so each save is given up after a while.
async function saves(bench: Bench, { array }: Items): Promise<Work> {
  const path = join(bench.temporaryFolder(), 'items.npy');
  return async () => {
    const signal = AbortSignal.timeout(bench.count(MILLIS.timed / 2));
    await saveNpy(array, path, { signal }).catch((error) => {
      if (!signal.aborted) throw error;
    });
  };
}

async function besideAnotherProcess(bench: Bench): Promise<Measurement> {
  const { array, pattern } = bench.filled(Item, bench.ceiling.sizes.tableBytes);
  const length = bench.fit(8 * GiB, 4) / u32.size;
  const child = fork(join(__dirname, 'busy-process.js'), [bench.card.id, String(length)]);
  const exit = once(child, 'exit');
  bench.defer(() => {
    if (child.connected) child.disconnect();
    return exit;
  });
  await Promise.race([once(child, 'message'), exit]);

  const latencies: number[] = [];
  await repeat(
    async () => {
      const indices = randomIndices(16, array.length);
      const start = performance.now();
      const records = await array.getManyAsync(indices);
      latencies.push((performance.now() - start) * 1e3);
      expectBytes(records.bytes, pattern.gather(indices).bytes);
    },
    after(bench, MILLIS.timed / 2),
  );
  if (!child.connected) throw new Error('The process that keeps the card busy has ended');
  return { value: median(latencies), detail: `p99 ${formatNumber(percentile(latencies, 99))}` };
}

export const beside: Suite = {
  id: 'beside',
  title: 'Beside long work, with 10,000 writes/s',
  rows: [
    { ...otherWorkRow('nothing', 'nothing', async () => () => sleep(10)), target: undefined },
    ...QUERIES.flatMap(queryRows),
    otherWorkRow('sort', 'sorts', sorts),
    otherWorkRow('compile', 'compiles', compiles),
    otherWorkRow('save', 'a save', saves),
    {
      id: 'beside-process',
      title: 'getManyAsync of 16 beside another process',
      unit: 'µs',
      target: { atMost: 200 },
      measure: besideAnotherProcess,
    },
  ],
};
