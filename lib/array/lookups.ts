// Counts of cache hits and misses.
import { loadAddon } from '../native';

const liveCounters = new Set<Int32Array>();
let hitsOfCollectedArrays = 0;

const collected = new FinalizationRegistry<Int32Array>((counter) => {
  hitsOfCollectedArrays += hitsIn(counter);
  liveCounters.delete(counter);
});

/** A 64-bit count for an array's hit paths, low word first. */
export function hitCounterFor(owner: object): Int32Array {
  const counter = new Int32Array(new ArrayBuffer(8)); // Off the heap, where its address is fixed.
  liveCounters.add(counter);
  collected.register(owner, counter);
  return counter;
}

export function hitsIn(counter: Int32Array): number {
  return (counter[0] >>> 0) + counter[1] * 2 ** 32;
}

export function hitRatioOf(hits: number, misses: number): number {
  return hits === 0 ? 0 : hits / (hits + misses);
}

/** This thread's, on all the arrays that it has ever had. */
export function threadLookups(): { hits: number; misses: number } {
  const { hits, misses } = loadAddon().threadLookups();
  let total = hits + hitsOfCollectedArrays;
  for (const counter of liveCounters) total += hitsIn(counter);
  return { hits: total, misses };
}
