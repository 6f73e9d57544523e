// The keys of an `in` list as a hash set, which `is_in_set` in kernels/sweep.cl reads.
//
// The slots are u64, at most half full, with linear probing. An empty slot holds the list's first key,
// so no key is reserved. After the slots comes a byte for each, with a bit set for each key that hashes
// there. Those bytes fit a card's fastest cache, and turn away most elements that don't match. Last
// comes the first key again, for the kernel to know an empty slot by.
import { randomInt } from 'node:crypto';
import { allocateBytes } from '../../codec/memory';

/** Nobody can then make up a list whose keys all collide. */
export const SET_SEED = randomInt(2 ** 32);

const BYTES_PER_SLOT = 9;
const MIN_SLOTS = 64;

export function packKeySet(keys: BigUint64Array): Uint8Array {
  const slots = Math.max(2 ** Math.ceil(Math.log2(2 * keys.length)), MIN_SLOTS);
  const bytes = allocateBytes(slots * BYTES_PER_SLOT + keys.BYTES_PER_ELEMENT);
  new BigUint64Array(bytes.buffer).fill(keys[0], 0, slots).fill(keys[0], -1);
  const table = new Int32Array(bytes.buffer, 0, 2 * slots);
  const marks = bytes.subarray(table.byteLength);
  const halves = new Int32Array(keys.buffer, keys.byteOffset, 2 * keys.length);
  const holds = (slot: number, n: number): boolean =>
    table[2 * slot] === halves[2 * n] && table[2 * slot + 1] === halves[2 * n + 1];
  for (let n = 0; n < keys.length; n++) {
    const hash = hashOf(halves[2 * n], halves[2 * n + 1]);
    let slot = hash & (slots - 1);
    marks[slot] |= 1 << (hash >>> 29);
    if (halves[2 * n] === halves[0] && halves[2 * n + 1] === halves[1]) continue;
    while (!holds(slot, 0) && !holds(slot, n)) slot = (slot + 1) & (slots - 1);
    table[2 * slot] = halves[2 * n];
    table[2 * slot + 1] = halves[2 * n + 1];
  }
  return bytes;
}

function hashOf(low: number, high: number): number {
  return stir(stir(stir(low ^ SET_SEED) ^ high));
}

function stir(word: number): number {
  const product = Math.imul(word, 0x9e3779b1);
  return product ^ (product >>> 15);
}
