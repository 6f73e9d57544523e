// One trial of the tuner: how long an access takes, in one pattern, under one setting.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { VirtualMultiArray } from '../virtual-multi-array';
import type { Card } from '../cards/card';
import type { Codec } from '../codec/codec';

/** The order of `get` and `set` calls. A stride counts elements. */
export type AccessPattern = 'sequential' | 'random' | { stride: number };

export interface Workload<T> {
  codec: Codec<T>;
  length: number;
  pattern: AccessPattern;
  cards: readonly Card[];
}

export interface Setting {
  pageSize: number;
  cacheBytes: number;
  memMult: readonly number[];
}

/** A trial runs in slices of this much time, and lets the event loop run between them. */
const SLICE_MILLIS = 12;
const SLICES = 5;
const MAX_FILL_MILLIS = 60;

/** Accesses the array in a pattern. At the end it wraps around, one element later on each lap. */
class Walker<T> {
  readonly #array: VirtualMultiArray<T>;
  /** 0 for a random walk. */
  readonly #stride: number;
  #index = 0;
  #lap = 0;
  #value: T;

  constructor(array: VirtualMultiArray<T>, pattern: AccessPattern) {
    this.#array = array;
    this.#stride = pattern === 'random' ? 0 : pattern === 'sequential' ? 1 : pattern.stride;
    this.#value = array.get(0);
  }

  read(count: number): void {
    for (let done = 0; done < count; done++) this.#value = this.#array.get(this.#next());
  }

  write(count: number): void {
    for (let done = 0; done < count; done++) this.#array.set(this.#next(), this.#value);
  }

  #next(): number {
    const { length } = this.#array;
    if (this.#stride === 0) return Math.floor(Math.random() * length);
    this.#index += this.#stride;
    if (this.#index >= length) this.#index = ++this.#lap % Math.min(this.#stride, length);
    return this.#index;
  }
}

/** Nanoseconds for one access: the mean of a `get` and a `set`, on an array made for the purpose. */
export async function runTrial<T>(workload: Workload<T>, setting: Setting): Promise<number> {
  const { codec, length, pattern, cards } = workload;
  using array = new VirtualMultiArray(codec, length, { cards, ...setting });
  if (pattern === 'random' || array.byteLength <= setting.cacheBytes) await fillCache(array);

  const walker = new Walker(array, pattern);
  const read = await nanosEach((count) => walker.read(count));
  const write = await nanosEach(
    (count) => walker.write(count),
    () => array.flush(),
  );
  return (read + write) / 2;
}

/** Fills the cache, as a long-running program would have. A trial alone is too short to do so. */
async function fillCache<T>(array: VirtualMultiArray<T>): Promise<void> {
  const end = Math.min(array.length, array.stats().cacheBytes / array.codec.size);
  let index = 0;
  for (let millis = 0; millis < MAX_FILL_MILLIS && index < end; millis += SLICE_MILLIS) {
    const deadline = performance.now() + SLICE_MILLIS;
    for (; index < end && performance.now() < deadline; index += array.pageSize) array.get(index);
    await nextTurn();
  }
}

/**
 * The median of several slices of time, the first of them left out as a warm-up. A slice ends with
 * `finish`, so that a large cache can't hide the cost of writes by putting them off.
 */
async function nanosEach(work: (count: number) => void, finish?: () => void): Promise<number> {
  const samples: number[] = [];
  let burst = 1;
  for (let slice = 0; slice <= SLICES; slice++) {
    const start = performance.now();
    let count = 0;
    let elapsed = 0;
    while (elapsed < SLICE_MILLIS) {
      work(burst);
      count += burst;
      elapsed = performance.now() - start;
      // The burst grows until the clock is read only about 20 times a millisecond.
      burst = Math.ceil(Math.min(2 * burst, count / (20 * elapsed), 4096));
    }
    finish?.();
    if (slice > 0) samples.push(((performance.now() - start) * 1e6) / count);
    await nextTurn();
  }
  return samples.sort((a, b) => a - b)[SLICES >> 1];
}
