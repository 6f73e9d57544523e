// Random data and random indices.
import { randomFillSync } from 'node:crypto';

/**
 * Random bytes that are also ordinary numbers as f32 or f64: no NaN, infinity or denormal, so that
 * values can be summed and compared. Only the exponent's bits are fixed.
 */
export function fillRandom(bytes: Uint8Array): void {
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, Math.floor(bytes.length / 4));
  randomFillSync(bytes);
  for (let i = 0; i < words.length; i++) words[i] = (words[i] & 0x807fffff) | 0x3f000000;
}

export function randomFloats(count: number): Float64Array {
  const values = new Float64Array(count);
  for (let i = 0; i < count; i++) values[i] = Math.random();
  return values;
}

/** Independent draws from 0 to `length` - 1, which is at most 2^32 - 1. Some may repeat. */
export function randomIndices(count: number, length: number): Uint32Array {
  const indices = new Uint32Array(count);
  for (let i = 0; i < count; i++) indices[i] = Math.random() * length;
  return indices;
}

/** One index in each whole page, shuffled: a walk on which the cache never has the next page. */
export function onePerPage(length: number, pageSize: number): Uint32Array {
  const indices = new Uint32Array(Math.floor(length / pageSize));
  for (let page = 0; page < indices.length; page++) {
    const other = Math.floor(Math.random() * (page + 1));
    indices[page] = indices[other];
    indices[other] = page * pageSize + Math.floor(Math.random() * pageSize);
  }
  return indices;
}
