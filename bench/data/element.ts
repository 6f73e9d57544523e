// The element of the rows that vary its size: an f64 at 8 bytes, and raw bytes otherwise.
import { bytes, type Codec, f64, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { MiB } from '../internals';
import { expectValue, type Pattern } from './pattern';

export type Element = number | Uint8Array;

export function elementOf(size: number): Codec<Element> {
  return size === f64.size ? f64 : bytes(size);
}

/** Like `pattern.get`, but gives a view of the pattern's bytes instead of a copy. */
export function peek(pattern: Pattern<Element>, index: number): Element {
  const { bytes: pool, codec } = pattern.pool;
  if (codec === f64) return pattern.get(index);
  const from = pattern.position(index) * codec.size;
  return pool.subarray(from, from + codec.size);
}

/** Throws unless the array holds the pattern at all of `indices`. */
export function verifyIndices(
  array: VirtualMultiArray<Element>,
  pattern: Pattern<Element>,
  indices: Iterable<number>,
): void {
  const all = Uint32Array.from(indices);
  const into = new Records(array.codec, Math.min(all.length, Math.ceil(MiB / array.codec.size)));
  for (let start = 0; start < all.length; start += into.length) {
    const some = all.subarray(start, start + into.length);
    const records = array.getMany(some, into.subarray(0, some.length));
    some.forEach((index, at) => pattern.verifyRange(index, records.subarray(at, at + 1)));
  }
}

/** Compares a few bytes at each end. In a timed loop, a full comparison would outweigh the call. */
export function expectEnds(actual: Element, expected: Element): void {
  if (typeof actual === 'number') return expectValue(actual, expected as number);
  for (const at of [0, 1, actual.length - 4, actual.length - 3]) {
    expectValue(actual[at], (expected as Uint8Array)[at]);
  }
}
