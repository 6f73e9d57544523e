// A key's hash picks its shard, so it is part of the stored format: MurmurHash3 (x86, 32 bits) of the
// key's bytes, with seed 0.
import type { Schema } from '../schema';

/** Keys that lie `stride` bytes apart: alone, or within their rows. */
export interface KeyList {
  readonly bytes: Uint8Array;
  readonly offset: number;
  readonly stride: number;
  readonly size: number;
  readonly count: number;
}

export function bareKeys({ keyCodec: { size } }: Schema, bytes: Uint8Array): KeyList {
  return { bytes, offset: 0, stride: size, size, count: bytes.length / size };
}

export function keysOfRows({ codec, keyCodec, keyOffset }: Schema, bytes: Uint8Array): KeyList {
  const count = bytes.length / codec.size;
  return { bytes, offset: keyOffset, stride: codec.size, size: keyCodec.size, count };
}

/** As a signed integer, which V8 keeps unboxed. */
export function hashAt({ bytes, offset, stride, size }: KeyList, index: number): number {
  let at = offset + index * stride;
  const end = at + size;
  let hash = 0;
  for (; at + 4 <= end; at += 4) {
    hash ^= scramble(
      bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24),
    );
    hash = (Math.imul((hash << 13) | (hash >>> 19), 5) + 0xe6546b64) | 0;
  }
  let tail = 0;
  for (let shift = 0; at < end; at++, shift += 8) tail |= bytes[at] << shift;
  hash ^= scramble(tail) ^ size;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

export function shardAt(keys: KeyList, index: number, shards: number): number {
  // With both sides and the result marked as integers, V8 doesn't divide as doubles.
  return shards === 1 ? 0 : ((hashAt(keys, index) >>> 0) % (shards >>> 0)) | 0;
}

/** A key as a string, for a Map or a Set. */
export function textAt({ bytes, offset, stride, size }: KeyList, index: number): string {
  const start = bytes.byteOffset + offset + index * stride;
  return Buffer.from(bytes.buffer, start, size).toString('latin1');
}

function scramble(word: number): number {
  const product = Math.imul(word, 0xcc9e2d51);
  return Math.imul((product << 15) | (product >>> 17), 0x1b873593);
}
