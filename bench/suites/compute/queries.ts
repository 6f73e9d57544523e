// The built-in queries on random u32, beside CUB.
import { deepStrictEqual } from 'node:assert';
import { profile, type Ranked, u32 } from 'virtual-multi-array';
import { Cub, type CubWork } from '../../cub/cub';
import { MIDDLE, randomWords, verifyScan, verifySorted, type Words } from '../../data/words';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { medianOfAsync, secondsOfAsync, timeCall, warmUpCall } from '../../harness/timing';
import { formatBytes, formatNumber, GiB } from '../../internals';
import { RepeatedFilter } from './repeated-filter';

/** The large array is this many copies of the usual one. */
const COPIES = 16;
const SORT_SAMPLES = 9;
const PROFILE_SAMPLES = 9;

/** The random words, and the right answers to the queries on them. */
interface Facts {
  words: Uint32Array;
  /** How many words lie below `MIDDLE`. */
  low: number;
  sum: bigint;
  min: Ranked<number>;
  top: Ranked<number>[];
  /** Every index that holds the same value as index 0. */
  matches: number[];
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
  const matches: number[] = [];
  let [high, lowHalves, highHalves, lowest, tenth] = [0, 0, 0, 0, -1];
  for (let index = 0; index < words.length; index++) {
    const value = words[index];
    high += value >>> 31;
    lowHalves += value & 0xffff;
    highHalves += value >>> 16;
    if (value < words[lowest]) lowest = index;
    if (value === words[0]) matches.push(index);
    if (value <= tenth) continue;
    top.push({ index, value });
    top.sort((a, b) => b.value - a.value).splice(10);
    tenth = top[9]?.value ?? -1;
  }
  const sum = (BigInt(highHalves) << 16n) + BigInt(lowHalves);
  const min = { index: lowest, value: words[lowest] };
  return { words, low: words.length - high, sum, min, top, matches };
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
  find: (array, { words, matches }, copies) => [
    () => array.find(words[0]),
    Array.from({ length: copies }, (_, n) => matches.map((at) => n * words.length + at)).flat(),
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
    target: { atLeast: copies > 1 ? 0.98 : 0.91, relative: true },
    async measure(bench) {
      bench.once(cub); // CUB's process runs first, while the card's memory is still free.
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

async function scan(bench: Bench): Promise<Measurement> {
  const original = await wordsOnCard(bench);
  const array = bench.array(u32, original.length);
  const seconds = await timeCall(
    () => array.scan(),
    () => array.copyFrom(original),
  );
  await verifyScan(array, bench.once(facts).words);
  return beside(bench, 'scan', array, seconds);
}

/**
 * A sort frees its scratch memory, which the driver then wipes. To keep that on the clock, all
 * the unsorted arrays are made first, and then sorted with no pause between them.
 */
async function sort(bench: Bench): Promise<Measurement> {
  const original = await wordsOnCard(bench);
  const arrays = Array.from({ length: 1 + SORT_SAMPLES }, () => bench.array(u32, original.length));
  for (const array of arrays) await array.copyFrom(original);
  await warmUpCall(() => original.sort());
  const seconds = await medianOfAsync(SORT_SAMPLES, (sample) =>
    secondsOfAsync(() => arrays[sample].sort()),
  );
  await verifySorted(arrays[SORT_SAMPLES], bench.once(facts).words);
  return beside(bench, 'sort', original, seconds);
}

async function filterCall(bench: Bench): Promise<Measurement> {
  const array = await wordsOnCard(bench);
  const filter = bench.own(new RepeatedFilter(array));
  const seconds = await filter.time();
  await filter.verify(bench.once(facts).words);
  return beside(bench, 'select', array, seconds);
}

/** Counts every kernel that the call runs, whatever it is for. */
async function filterKernels(bench: Bench): Promise<Measurement> {
  if (bench.card.kind === 'host') throw new Skip('the host has no kernels');
  const array = await wordsOnCard(bench);
  const filter = bench.own(new RepeatedFilter(array));
  await warmUpCall(() => filter.run());
  const seconds = await medianOfAsync(PROFILE_SAMPLES, async () => {
    const { kernels } = await profile(() => filter.run());
    return kernels.reduce((total, kernel) => total + kernel.totalMicros, 0) / 1e6;
  });
  await filter.verify(bench.once(facts).words);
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
    rateRow('scan', 'scan', 0.95, scan),
    rateRow('filter', 'filter, half kept, with allocation', 0.7, filterCall),
    rateRow('filter-kernels', 'filter, kernels alone', 0.65, filterKernels),
    rateRow('sort', 'sort', 0.9, sort),
  ],
};
