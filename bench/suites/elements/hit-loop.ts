// Times loops of cache hits. Each row brings a loop function of its own, so that the JIT sees one
// kind of array at each call site, as it does in a real program.
import { medianOf, secondsOf, warmUp } from '../../harness/timing';
import type { Bench } from '../../harness/bench';
import { expectValue } from '../../data/pattern';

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
