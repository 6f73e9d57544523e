// Times loops of cache hits. Each row brings a loop function of its own, so that the JIT sees one
// kind of array at each call site, as it does in a real program.
import { f64, Records } from 'virtual-multi-array';
import { expectBytes, expectValue } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import { medianOf, secondsOf, warmUp } from '../../harness/timing';

/** Elements in the working set: several pages, yet within the CPU's L2 cache. */
export const HOT_LENGTH = 2 ** 14;

/** Step `i` of a loop visits element `(i * HOP) & HOT_MASK`: every element, in a scrambled order. */
export const HOP = 10_007;
export const HOT_MASK = HOT_LENGTH - 1;

/** Takes the steps from `start` up to `end`, and returns the sum of what it read. */
export type HitLoop = (start: number, end: number) => number;

interface Checks {
  /** What each pass over the working set must return. */
  sum?: number;
  /** Timed with each sample: the flush after writes. */
  finish?(): void;
}

export function nanosPerHit(bench: Bench, loop: HitLoop, { sum = 0, finish }: Checks): number {
  const passes = bench.count(128);
  warmUp(loop, HOT_LENGTH);
  const seconds = medianOf(9, () =>
    secondsOf(() => {
      for (let pass = 0; pass < passes; pass++) expectValue(loop(0, HOT_LENGTH), sum);
      finish?.();
    }),
  );
  return (seconds * 1e9) / (passes * HOT_LENGTH);
}

/** What a pass returns if element `index` reads as `valueAt(index)`. */
export function sumOfPass(valueAt: (index: number) => number): number {
  let sum = 0;
  for (let i = 0; i < HOT_LENGTH; i++) sum += valueAt((i * HOP) & HOT_MASK);
  return sum;
}

/** Throws unless `records` hold what a pass of a `set` loop stores from `values`. */
export function expectScattered(records: Records<number>, values: Float64Array): void {
  const expected = new Records(f64, HOT_LENGTH);
  values.forEach((value, i) => expected.set((i * HOP) & HOT_MASK, value));
  expectBytes(records.bytes, expected.bytes);
}
