// Counts cache hits, for each array and for the whole thread.
import { loadAddon } from '../../native';

const liveGauges = new Set<Int32Array>();
let hitsOfCollectedArrays = 0;

const collected = new FinalizationRegistry<Int32Array>((gauges) => {
  hitsOfCollectedArrays += hitsIn(gauges);
  liveGauges.delete(gauges);
});

/**
 * The words that a hit reads and writes besides the cache. They share one typed array, since each
 * further one would cost a hit two instructions. Words 0 and 1 are the schedule's limits, cut to 31
 * bits. Words 2 and 3 count the hits, low word first.
 */
export function gaugesFor(owner: object): Int32Array {
  const gauges = new Int32Array(new ArrayBuffer(16)); // Off the heap, where its address is fixed.
  liveGauges.add(gauges);
  collected.register(owner, gauges);
  return gauges;
}

export function hitsIn(gauges: Int32Array): number {
  return (gauges[2] >>> 0) + gauges[3] * 2 ** 32;
}

export function hitRatioOf(hits: number, misses: number): number {
  return hits === 0 ? 0 : hits / (hits + misses);
}

/** This thread's, on all the arrays that it has ever had. */
export function threadLookups(): { hits: number; misses: number } {
  const { hits, misses } = loadAddon().threadLookups();
  let total = hits + hitsOfCollectedArrays;
  for (const gauges of liveGauges) total += hitsIn(gauges);
  return { hits: total, misses };
}
