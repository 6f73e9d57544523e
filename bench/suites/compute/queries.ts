// The built-in queries on random u32, beside CUB.
import { deepStrictEqual } from 'node:assert';
import { profile, type Ranked, u32 } from 'virtual-multi-array';
import { formatBytes, formatNumber, GiB } from '../../internals';
import { medianOfAsync } from '../../harness/timing';
import type { Bench } from '../../harness/bench';
import { Cub, type CubWork } from '../../cub/cub';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import * as checks from '../../data/words';
import { MIDDLE, randomWords, timeCall, type Words } from '../../data/words';

/** The large array is this many copies of the usual one. */
const COPIES = 16;

interface Facts {
  words: Uint32Array;
  low: number;
  sum: bigint;
  min: Ranked<number>;
  top: Ranked<number>[];
  /** Where the first word stands, there and by chance. */
  twins: number[];
}

const lengthOf = (bench: Bench, copies = 1): number => copies * (bench.fit(GiB, COPIES) / u32.size);

function cub(bench: Bench): Cub {
  const works: CubWork[] = ['reduce', 'scan', 'select', 'sort'];
  const jobs = works.map((work) => `${work}:${lengthOf(bench)}` as const);
  return new Cub(bench.card, [...jobs, `reduce:${lengthOf(bench, COPIES)}`]);
}

function facts(bench: Bench): Facts {
  const words = randomWords(lengthOf(bench));
  const top: Ranked<number>[] = [];
  const twins: number[] = [];
  let [high, lowHalves, highHalves, lowest, bar] = [0, 0, 0, 0, -1];
  for (let index = 0; index < words.length; index++) {
    const value = words[index];
    high += value >>> 31;
    lowHalves += value & 0xffff;
    highHalves += value >>> 16;
    if (value < words[lowest]) lowest = index;
    if (value === words[0]) twins.push(index);
    if (value <= bar) continue;
    top.push({ index, value });
    top.sort((a, b) => b.value - a.value).splice(10);
    bar = top[9]?.value ?? -1;
  }
  const sum = (BigInt(highHalves) << 16n) + BigInt(lowHalves);
  const min = { index: lowest, value: words[lowest] };
  return { words, low: words.length - high, sum, min, top, twins };
}

async function wordsOnCard(bench: Bench, copies = 1): Promise<Words> {
  const { words } = bench.once(facts);
  const array = bench.array(u32, copies * words.length);
  array.write(0, words);
  for (let copy = 1; copy < copies; copy++) {
    await array.copyFrom(array, { count: words.length, to: copy * words.length });
  }
  return array;
}

function beside(bench: Bench, work: CubWork, { length }: Words, seconds: number): Measurement {
  return {
    value: (length * u32.size) / seconds / 1e9,
    reference: bench.once(cub).rate(work, length),
    detail: `${formatNumber(seconds * 1e3)} ms for ${formatBytes(length * u32.size)}`,
  };
}

/** Each gives the call, and its right answer. */
type Reduction = (array: Words, known: Facts, copies: number) => [() => Promise<unknown>, unknown];

const REDUCTIONS: Record<string, Reduction> = {
  count: (array, { low }, copies) => [() => array.count({ lt: MIDDLE }), copies * low],
  find: (array, { words, twins }, copies) => [
    () => array.find(words[0]),
    Array.from({ length: copies }, (_, n) => twins.map((at) => n * words.length + at)).flat(),
  ],
  sum: (array, { sum }, copies) => [() => array.sum({ bigint: true }), BigInt(copies) * sum],
  min: (array, { min }) => [() => array.min(), min],
  max: (array, { top }) => [() => array.max(), top[0]],
};

async function timeChecked([call, expected]: ReturnType<Reduction>): Promise<number> {
  const answers: unknown[] = [];
  const seconds = await timeCall(async () => answers.push(await call()));
  for (const answer of answers) deepStrictEqual(answer, expected);
  return seconds;
}

function reductionRow(name: string, copies: number): Row {
  return {
    id: copies > 1 ? `${name}-large` : name,
    title: copies > 1 ? `${name}, ${COPIES} times the size` : name,
    unit: 'GB/s',
    target: { atLeast: copies > 1 ? 0.92 : 0.8, relative: true },
    async measure(bench) {
      bench.once(cub); // First, while the card has room.
      const array = await wordsOnCard(bench, copies);
      const seconds = await timeChecked(REDUCTIONS[name](array, bench.once(facts), copies));
      return beside(bench, 'reduce', array, seconds);
    },
  };
}

async function topTen(bench: Bench): Promise<Measurement> {
  const array = await wordsOnCard(bench);
  const { top } = bench.once(facts);
  const value = (await timeChecked([() => array.topK(10), top])) * 1e3;
  const max = (await timeChecked([() => array.max(), top[0]])) * 1e3;
  return { value, reference: { name: 'max', value: max } };
}

async function inPlace(bench: Bench, work: 'scan' | 'sort'): Promise<Measurement> {
  const original = await wordsOnCard(bench);
  const array = bench.array(u32, original.length);
  const seconds = await timeCall(
    () => array[work](),
    () => array.copyFrom(original),
  );
  await (work === 'scan' ? checks.verifyScan : checks.verifySorted)(array, bench.once(facts).words);
  return beside(bench, work, array, seconds);
}

async function filter(bench: Bench, clock: 'call' | 'kernels'): Promise<Measurement> {
  if (clock === 'kernels' && bench.card.kind === 'host') throw new Skip('the host has no kernels');
  const array = await wordsOnCard(bench);
  let kept: Words | undefined;
  const run = async (): Promise<unknown> => (kept = await array.filter({ lt: MIDDLE }));
  bench.defer(() => kept?.close());

  // The driver wipes freed memory behind our back. The next call is timed when that has passed.
  async function drop(): Promise<void> {
    kept?.close();
    await array.count({ lt: MIDDLE });
  }

  // Touching the new array is part of its allocation.
  async function kernelSeconds(): Promise<number> {
    await drop();
    const kernels = (await profile(run)).kernels.filter(({ name }) => name !== 'zero');
    return kernels.reduce((total, kernel) => total + kernel.totalMicros, 0) / 1e6;
  }
  const seconds = await (clock === 'call' ? timeCall(run, drop) : medianOfAsync(5, kernelSeconds));

  const { words } = bench.once(facts);
  const expected = new Uint32Array(words.length);
  await checks.verifyEqual(kept as Words, expected.subarray(0, checks.keepLow(words, expected)));
  return beside(bench, 'select', array, seconds);
}

function rateRow(id: string, title: string, atLeast: number, measure: Row['measure']): Row {
  return { id, title, unit: 'GB/s', target: { atLeast, relative: true }, measure };
}

export const queries: Suite = {
  id: 'queries',
  title: 'Queries on random u32',
  rows: [
    ...[1, COPIES].flatMap((copies) =>
      Object.keys(REDUCTIONS).map((name) => reductionRow(name, copies)),
    ),
    {
      id: 'top-k',
      title: 'topK(10)',
      unit: 'ms',
      target: { atMost: 2, relative: true },
      measure: topTen,
    },
    rateRow('scan', 'scan', 0.7, (bench) => inPlace(bench, 'scan')),
    rateRow('filter', 'filter, half kept, with allocation', 0.4, (bench) => filter(bench, 'call')),
    rateRow('filter-kernels', 'filter, kernels alone', 0.65, (bench) => filter(bench, 'kernels')),
    rateRow('sort', 'sort', 0.5, (bench) => inPlace(bench, 'sort')),
  ],
};
