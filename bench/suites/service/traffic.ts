// A service's steady trickle of small calls, each timed from the call to its answer.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  arrayOf,
  f32,
  f64,
  type Infer,
  struct,
  u32,
  type VirtualMultiArray,
} from 'virtual-multi-array';
import { expectBytes, expectValue, type Pattern } from '../../data/pattern';
import { randomIndices } from '../../data/random';

/** 64 bytes, with something for each kind of query. */
export const Item = struct({ id: u32, region: u32, score: f64, vector: arrayOf(f32, 12) });
export type Item = Infer<typeof Item>;

export interface Items {
  array: VirtualMultiArray<Item>;
  pattern: Pattern<Item>;
}

/** In µs. */
export type Latencies = Record<'getAsync' | 'getManyAsync' | 'setAsync', number[]>;

const LIST_LENGTH = 256;
const WRITES_PER_MILLI = 10;

/**
 * Makes calls until `isOver`. Every millisecond or so it reads one element and then a list, at even
 * indices. It writes at odd ones, and changes only the score.
 */
export async function sendTraffic(items: Items, isOver: () => boolean): Promise<Latencies> {
  const latencies: Latencies = { getAsync: [], getManyAsync: [], setAsync: [] };
  await Promise.all([read(items, isOver, latencies), write(items, isOver, latencies.setAsync)]);
  return latencies;
}

async function timed<R>(latencies: number[], call: () => Promise<R>): Promise<R> {
  const start = performance.now();
  const result = await call();
  latencies.push((performance.now() - start) * 1e3);
  return result;
}

async function read(
  { array, pattern }: Items,
  isOver: () => boolean,
  latencies: Latencies,
): Promise<void> {
  do {
    const indices = randomIndices(LIST_LENGTH + 1, array.length / 2).map((half) => 2 * half);
    const [index, list] = [indices[0], indices.subarray(1)];
    const item = await timed(latencies.getAsync, () => array.getAsync(index));
    await sleep(1);
    const records = await timed(latencies.getManyAsync, () => array.getManyAsync(list));
    expectValue(item.score, pattern.get(index).score);
    expectBytes(records.bytes, pattern.gather(list).bytes);
    await sleep(1);
  } while (!isOver());
}

async function write(
  { array, pattern }: Items,
  isOver: () => boolean,
  latencies: number[],
): Promise<void> {
  const scores = new Map<number, number>();
  const writes: Promise<void>[] = [];
  const start = performance.now();
  do {
    await sleep(1);
    const due = Math.floor((performance.now() - start) * WRITES_PER_MILLI) - writes.length;
    for (const half of randomIndices(due, array.length / 2)) {
      const [index, score] = [2 * half + 1, Math.random()];
      const item = { ...pattern.get(index), score };
      scores.set(index, score);
      writes.push(timed(latencies, () => array.setAsync(index, item)));
    }
  } while (!isOver());
  await Promise.all(writes);
  const found = await array.getManyAsync([...scores.keys()]);
  [...scores.values()].forEach((score, at) => expectValue(found.get(at).score, score));
}
