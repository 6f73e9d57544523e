// Scan and compaction by length, to show where the card starts to win. Every time is from the call
// to the result, with the data already where it is worked on.
import { u32 } from 'virtual-multi-array';
import { Cub, type CubWork } from '../../cub/cub';
import { expectValue } from '../../data/pattern';
import { keepLow, MIDDLE, randomWords, verifyScan } from '../../data/words';
import type { Bench } from '../../harness/bench';
import { type Row, Skip, type Suite } from '../../harness/suite';
import { timeCall } from '../../harness/timing';
import { GiB } from '../../internals';
import { RepeatedFilter } from './repeated-filter';

const POWERS = [10, 12, 14, 16, 18, 20, 22, 24, 26, 28];
/** A short loop is repeated until it has seen this many elements, so that it can be timed. */
const FEWEST_TIMED = 2 ** 20;

/** Gives milliseconds. */
type Contender = (bench: Bench, words: Uint32Array) => number | Promise<number>;

const allWords = (bench: Bench): Uint32Array => randomWords(bench.fit(GiB, 3) / u32.size);

function cub(bench: Bench): Cub {
  const lengths = POWERS.map((power) => 2 ** power).filter((n) => n <= bench.once(allWords).length);
  const works: CubWork[] = ['scan', 'select', 'naive'];
  return new Cub(
    bench.card,
    works.flatMap((work) => lengths.map((length) => `${work}:${length}` as const)),
  );
}

function byCuda(work: CubWork): Contender {
  return (bench, { length }) => {
    const time = bench.once(cub).millis(work, length, 'wall');
    if ('missing' in time) throw new Skip(time.missing);
    return time.value;
  };
}

function prefixSum(words: Uint32Array, sums: Uint32Array): void {
  let sum = 0;
  for (let i = 0; i < words.length; i++) {
    sums[i] = sum;
    sum = (sum + words[i]) | 0;
  }
}

/** Throws unless `result` is what the loop should have made of `words`. */
type Check = (words: Uint32Array, result: Uint32Array) => void;

const checkSums: Check = (words, sums) => {
  expectValue(sums[0], 0);
  for (let i = 1; i < words.length; i++) expectValue((sums[i] - sums[i - 1]) >>> 0, words[i - 1]);
};

const checkKept: Check = (words, kept) => {
  let count = 0;
  for (let i = 0; i < words.length; i++) {
    if (words[i] < MIDDLE) expectValue(kept[count++], words[i]);
  }
};

function byLoop(
  loop: (words: Uint32Array, result: Uint32Array) => unknown,
  check: Check,
): Contender {
  return async (bench, words) => {
    const result = new Uint32Array(words.length);
    const repeats = Math.ceil(bench.count(FEWEST_TIMED) / words.length);
    const seconds = await timeCall(async () => {
      for (let n = 0; n < repeats; n++) loop(words, result);
    });
    check(words, result);
    return (seconds * 1e3) / repeats;
  };
}

const ourScan: Contender = async (bench, words) => {
  const [original, array] = [bench.array(u32, words.length), bench.array(u32, words.length)];
  original.write(0, words);
  const seconds = await timeCall(
    () => array.scan(),
    () => array.copyFrom(original),
  );
  await verifyScan(array, words);
  return seconds * 1e3;
};

const ourFilter: Contender = async (bench, words) => {
  const array = bench.array(u32, words.length);
  array.write(0, words);
  const filter = bench.own(new RepeatedFilter(array));
  const seconds = await filter.time();
  await filter.verify(words);
  return seconds * 1e3;
};

function suiteOf(id: string, title: string, contenders: Record<string, Contender>): Suite {
  const rowOf = (series: string, power: number): Row => ({
    id: `${id}-${series.replace(/\W+/g, '-').toLowerCase()}-${power}`,
    title: `${series}, 2^${power} elements`,
    unit: 'ms',
    point: { series, x: `2^${power}`, bytes: u32.size * 2 ** power },
    async measure(bench) {
      const words = bench.once(allWords).subarray(0, 2 ** power);
      if (words.length < 2 ** power) throw new Skip('too large for this run');
      return { value: await contenders[series](bench, words) };
    },
  });
  const rows = Object.keys(contenders).flatMap((name) => POWERS.map((n) => rowOf(name, n)));
  return { id, title, extra: 'report', rows };
}

export const scanLengths = suiteOf('scan-lengths', 'Scan by length', {
  ours: ourScan,
  CUB: byCuda('scan'),
  'CPU loop': byLoop(prefixSum, checkSums),
  'naive GPU scan': byCuda('naive'),
});

export const filterLengths = suiteOf('filter-lengths', 'Compaction by length', {
  ours: ourFilter,
  CUB: byCuda('select'),
  'CPU loop': byLoop(keepLow, checkKept),
});
