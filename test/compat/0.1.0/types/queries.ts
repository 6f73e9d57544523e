// Every declaration of the queries, the tuner and the profiler, with every option.
import * as vma from 'virtual-multi-array';
import { typeOf } from './expect';

type Row = { id: bigint; price: number; name: string; vector: Float32Array };
declare const rows: vma.VirtualMultiArray<Row>;
declare const words: vma.VirtualMultiArray<number>;
declare const cards: readonly vma.Card[];
declare const signal: AbortSignal;

const range = { start: 0, count: 1 };
const price: vma.Condition<number> = { eq: 1, ne: 1, in: [1], lt: 1, lte: 1, gt: 1, gte: 1 };
const name: vma.Condition<string> = { eq: 'a', ne: 'a', in: ['a'] };
const where: vma.Where<Row> = { price, $or: [{ name }, { id: 1n }] };
const aggregate: vma.Aggregate<Row, 'price'> = { ...range, signal, where, field: 'price' };

export async function queries(): Promise<void> {
  typeOf(await rows.count(where, { start: 0, count: 1, signal })).is<number>();
  typeOf(await rows.find(where, { start: 0, count: 1, signal, limit: 1 })).is<number[]>();
  typeOf(await rows.sum({ ...aggregate, bigint: false })).is<number>();
  typeOf([await rows.min(aggregate)]).is<(vma.Ranked<number> | undefined)[]>();
  typeOf([await rows.max(aggregate)]).is<(vma.Ranked<number> | undefined)[]>();
  (await rows.topK(1, { ...aggregate, smallest: true })) satisfies { index: number; value: number }[];
  for (const metric of ['dot', 'cosine', 'euclidean'] as const) {
    const found = await rows.nearest([1], { start: 0, count: 1, signal, k: 1, metric, field: 'vector' });
    typeOf(found).is<vma.Ranked<number>[]>();
  }
  await rows.nearest(new Float32Array(1));
  await rows.filter(where, { start: 0, count: 1, signal, cards, pageSize: 1, shared: true });
  await vma.cellOffsets(words, { cells: 1, into: words });
}

export const changes: Promise<void>[] = [
  words.scan(),
  words.sort(),
  words.addMany([0], 1),
  words.copyFrom(words),
  words.transform(''),
  rows.scan({ start: 0, count: 1, field: 'price', inclusive: true }),
  rows.sort({ start: 0, count: 1, by: 'id', descending: true }),
  rows.addMany([0], 1n, { field: 'id' }),
  rows.addMany(new Uint32Array(1), new BigInt64Array(1), { field: 'id' }),
  rows.copyFrom(rows, { start: 0, count: 1, to: 1 }),
  rows.transform('', {
    start: 0,
    count: 1,
    as: 'row',
    prelude: '',
    inputs: { words },
    tables: { words, records: new vma.Records(vma.u8, 1) },
    params: { a: 1, b: { type: vma.u8, value: 1 }, c: { type: vma.bool, value: true } },
    workGroupSize: 1,
  }),
];

export async function tuning(): Promise<void> {
  for (const pattern of ['sequential', 'random', { stride: 2 }] as const) {
    (await vma.tune(vma.u8, 1, { pattern, cards, cacheBytes: 1 })) satisfies vma.ArrayOptions;
  }

  const profile = await vma.profile(async () => 'done');
  typeOf(profile.result).is<string>();
  typeOf(profile.saveTrace('trace.json')).is<Promise<void>>();
  type Engine = { busyMicros: number; bytes: number };
  profile satisfies {
    wallMicros: number;
    truncated: boolean;
    cache: { hits: number; misses: number; hitRatio: number };
    kernels: { name: string; card: number; calls: number; totalMicros: number }[];
    cards: {
      name: string;
      gpuUtilization: number;
      estSmEfficiency: number | null;
      estAchievedOccupancy: number | null;
      tensorCoreShare: number | null;
      upload: Engine;
      download: Engine;
      deviceCopy: Engine;
    }[];
  };
}
