// Random u32 for the compute suites, and checks of what the cards made of them.
import { randomFillSync } from 'node:crypto';
import type { VirtualMultiArray } from 'virtual-multi-array';
import { MiB } from '../internals';
import { expectValue } from './pattern';

export type Words = VirtualMultiArray<number>;

/** Half of all random u32 lie below this value. */
export const MIDDLE = 2 ** 31;

export function randomWords(length: number): Uint32Array {
  const words = new Uint32Array(length);
  const step = 64 * MiB;
  for (let start = 0; start < length; start += step) {
    randomFillSync(words.subarray(start, start + step));
  }
  return words;
}

async function forEachChunk(
  array: Words,
  visit: (chunk: Uint32Array, start: number) => void,
): Promise<void> {
  for await (const { start, records } of array.chunks()) visit(records.as(Uint32Array), start);
}

export async function verifyScan(scanned: Words, words: Uint32Array): Promise<void> {
  let carry = 0;
  await forEachChunk(scanned, (chunk, start) => {
    let sum = carry;
    for (let i = 0; i < chunk.length; i++) {
      if ((chunk[i] | 0) !== sum) expectValue(chunk[i], sum >>> 0);
      sum = (sum + words[start + i]) | 0;
    }
    carry = sum;
  });
}

/** Copies the words below `MIDDLE` to `kept`, without a branch, and returns how many they are. */
export function keepLow(words: Uint32Array, kept: Uint32Array): number {
  let count = 0;
  for (let i = 0; i < words.length; i++) {
    kept[count] = words[i];
    count += (words[i] >>> 31) ^ 1;
  }
  return count;
}

export async function verifyEqual(array: Words, words: Uint32Array): Promise<void> {
  expectValue(array.length, words.length);
  await forEachChunk(array, (chunk, start) => {
    for (let i = 0; i < chunk.length; i++) {
      if (chunk[i] !== words[start + i]) expectValue(chunk[i], words[start + i]);
    }
  });
}

/** Ascending, and the same words as far as a sum of their hashes can tell. */
export async function verifySorted(sorted: Words, words: Uint32Array): Promise<void> {
  let digest = 0;
  let last = 0;
  await forEachChunk(sorted, (chunk) => {
    for (let i = 0; i < chunk.length; i++) {
      if (chunk[i] < (i > 0 ? chunk[i - 1] : last)) throw new Error('The result is not sorted');
    }
    digest = (digest + digestOf(chunk)) | 0;
    last = chunk[chunk.length - 1];
  });
  expectValue(digest, digestOf(words));
}

function digestOf(words: Uint32Array): number {
  let digest = 0;
  for (let i = 0; i < words.length; i++) {
    const mixed = Math.imul(words[i], 0x85ebca6b);
    digest = (digest + (mixed ^ (mixed >>> 15))) | 0;
  }
  return digest;
}
