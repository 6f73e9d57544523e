// How long lookups take beside long work, and what that work loses by them.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { saveNpy, u32 } from 'virtual-multi-array';
import { expectBytes } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { median, percentile } from '../../harness/timing';
import { formatNumber, GiB } from '../../internals';
import { Items } from './items';
import {
  after,
  MILLIS,
  p99Of,
  type QueryOutcomes,
  queryRows,
  repeat,
  runBeside,
  runQueries,
  type Work,
} from './traffic';

const QUERIES = [
  'count',
  'filter',
  'nearest',
  'nearestMany',
  'groupBy',
  'countDistinct',
  'quantiles',
  'select',
] as const;

async function besideQueries(bench: Bench): Promise<QueryOutcomes> {
  const items = new Items(bench, bench.fit(32 * GiB, 1.5));
  const { array, pattern } = items;
  const ids = Uint32Array.from(pattern.pool, ({ id }) => id).sort();
  const fewest = { id: { lte: ids[ids.length >> 10] } };
  const vectors = Array.from({ length: 8 }, (_, n) => pattern.get(n).vector);
  const indicesOf = (list: { index: number }[]): number[] => list.map(({ index }) => index);
  const queries: Record<(typeof QUERIES)[number], Work> = {
    count: () => array.count(fewest),
    async filter() {
      using kept = await array.filter(fewest);
      return kept.length;
    },
    nearest: () => array.nearest(vectors[0], { field: 'vector' }),
    nearestMany: async () => (await array.nearestMany(vectors, { field: 'vector' })).map(indicesOf),
    groupBy: async () => (await array.groupBy('region', { n: 'count' }, { limit: 10 })).toArray(),
    countDistinct: () => array.countDistinct({ field: 'id' }),
    quantiles: () => array.quantiles([0.5, 0.99], { field: 'id' }),
    async select() {
      const { records } = await array.select({ where: fewest, orderBy: 'region', limit: 100 });
      return records.toArray().map(({ id }) => id);
    },
  };
  return runQueries(bench, items, queries);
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
      const items = new Items(bench, bench.ceiling.sizes.tableBytes);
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
  const { array, pattern } = new Items(bench, bench.ceiling.sizes.tableBytes);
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
    ...QUERIES.flatMap((query) => queryRows('beside', query, besideQueries)),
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
