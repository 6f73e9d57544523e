// Exact vector search: one query and many, with and without a condition.
import { deepStrictEqual, ok } from 'node:assert';
import {
  arrayOf,
  f16,
  type Infer,
  type NearestOptions,
  type Ranked,
  struct,
  u32,
  type VirtualMultiArray,
} from 'virtual-multi-array';
import { SCRAMBLE } from '../../data/scramble';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { timeCall } from '../../harness/timing';
import { formatNumber } from '../../internals';

const DIMENSIONS = 768;
const LENGTH = 10_000_000;
const TENANTS = 100;
const TENANT = 7;
const TARGET_MILLIS = new Map([
  [1, 5.4],
  [64, 10],
  [256, 28],
]);

const Vector = arrayOf(f16, DIMENSIONS);
const Plain = struct({ vector: Vector });
/** Its vectors are aligned to only 4 bytes. */
const Tenanted = struct({ tenant: u32, vector: Vector });

type Vectors = VirtualMultiArray<Infer<typeof Plain>>;
type Options = NearestOptions<Infer<typeof Plain>>;

async function randomVectors(bench: Bench, hasTenants: boolean): Promise<Vectors> {
  if (bench.card.kind === 'host') throw new Skip('the host has no kernels');
  const length = Math.floor(bench.fit(LENGTH * Tenanted.size, 1.2) / Tenanted.size);
  const array = bench.array((hasTenants ? Tenanted : Plain) as typeof Plain, length);
  await array.transform(
    `for (uint n = 0; n < ${DIMENSIONS}; ++n) x.vector[n] = (int)scramble(i * 1024 + n) * 0x1p-31f;
    ${hasTenants ? `x.tenant = scramble(~i) % ${TENANTS};` : ''}`,
    { prelude: SCRAMBLE },
  );
  return array;
}

/** Each query lies near one of the `targets`, which must come first, and all scores must be right. */
async function timeSearch(
  array: Vectors,
  targets: number[],
  options: Options,
  ask = (queries: Float32Array[]): Promise<Ranked<number>[][]> =>
    array.nearestMany(queries, options),
): Promise<number> {
  const queries = targets.map((index) =>
    array.getUncached(index).vector.map((item) => item + Math.random() - 0.5),
  );
  let answers: Ranked<number>[][] = [];
  const seconds = await timeCall(async () => (answers = await ask(queries)));

  answers.forEach((answer, n) => {
    deepStrictEqual([answer.length, answer[0].index], [10, targets[n]]);
    const rows = array.getMany(answer.map(({ index }) => index));
    answer.forEach(({ value }, place) => {
      const exact = Math.hypot(...rows.get(place).vector.map((item, i) => item - queries[n][i]));
      ok(Math.abs(value - exact) < 1e-5 * exact, `A distance of ${exact} came as ${value}`);
    });
  });
  deepStrictEqual(answers.at(-1), await array.nearest(queries[queries.length - 1], options));
  return seconds * 1e3;
}

function spreadOver(length: number, count: number): number[] {
  return Array.from({ length: count }, (_, n) => Math.floor(((n + 0.5) * length) / count));
}

function describeRun(array: Vectors, queries: number, millis: number): string {
  const flops = (2 * DIMENSIONS * array.length * queries) / millis / 1e9;
  const rate = formatNumber(array.byteLength / millis / 1e6);
  return `${formatNumber(array.length)} vectors: ${rate} GB/s, ${formatNumber(flops)} TFLOP/s`;
}

async function searchAll(bench: Bench, queries: number, isOneByOne = false): Promise<Measurement> {
  const array = await randomVectors(bench, false);
  const options: Options = { field: 'vector' };
  const oneByOne = (all: Float32Array[]): Promise<Ranked<number>[][]> =>
    Promise.all(all.map((query) => array.nearest(query, options)));
  const targets = spreadOver(array.length, bench.count(queries));
  const value = await timeSearch(array, targets, options, isOneByOne ? oneByOne : undefined);
  return { value, detail: describeRun(array, targets.length, value) };
}

async function searchTenant(bench: Bench, queries: number): Promise<Measurement> {
  const array = await randomVectors(bench, true);
  const where = { tenant: TENANT } as Options['where'] & object;
  const own = await array.find(where);
  const targets = spreadOver(own.length, bench.count(queries)).map((n) => own[n]);
  const all = await timeSearch(array, targets, { field: 'vector' });
  const value = await timeSearch(array, targets, { field: 'vector', where });
  return { value, reference: { name: 'without it', value: all } };
}

function rowsFor([queries, atMost]: [number, number]): Row[] {
  return [
    {
      id: `nearest-${queries}`,
      title: queries === 1 ? '1 query' : `${queries} queries`,
      unit: 'ms',
      target: { atMost },
      measure: (bench) => searchAll(bench, queries),
    },
    {
      id: `nearest-${queries}-where`,
      title: 'The same with a where that keeps 1%',
      unit: 'ms',
      target: { atMost: 0.15, relative: true },
      measure: (bench) => searchTenant(bench, queries),
    },
  ];
}

export const search: Suite = {
  id: 'search',
  title: `The 10 nearest of 10 M vectors of ${DIMENSIONS} f16`,
  rows: [
    ...[...TARGET_MILLIS].flatMap(rowsFor),
    {
      id: 'nearest-8',
      title: '8 queries',
      unit: 'ms',
      measure: (bench) => searchAll(bench, 8),
    },
    {
      id: 'nearest-calls',
      title: '64 calls of nearest at once',
      unit: 'ms',
      measure: (bench) => searchAll(bench, 64, true),
    },
  ],
};
