// Cuts a batch into parts: each is for one shard, fits in one message, and keeps the batch's order.
import { allocateUnfilled, viewOf } from '../../codec/memory';
import { copyItem, runsOf } from '../../io/strided';
import { type KeyList, shardAt } from '../format/hash';
import { borrow, giveBack } from '../spare-memory';

export interface Part {
  readonly shard: number;
  readonly count: number;
  /** Where its items are in the batch: a list, or the first of a run. */
  readonly places: Uint32Array | number;
}

const WORD_BYTES = 8;

export function partsOf(keys: KeyList, shards: number, mostItems: number): Part[] {
  if (shards === 1 || keys.count === 1) {
    const shard = shardAt(keys, 0, shards);
    return [...runsOf(keys.count, mostItems)].map(([start, count]) => ({
      shard,
      count,
      places: start,
    }));
  }
  return placesByShard(keys, shards).flatMap((places, shard) =>
    [...runsOf(places.length, mostItems)].map(([start, count]) => {
      return { shard, count, places: places.subarray(start, start + count) };
    }),
  );
}

/** A copy of the part's items, each of `size` bytes, in borrowed memory. */
export function gather({ count, places }: Part, batch: Uint8Array, size: number): Uint8Array {
  const items = borrow(count * size);
  if (typeof places === 'number') {
    items.set(batch.subarray(places * size, (places + count) * size));
  } else if (areWords(batch, size)) {
    gatherWords(places, wordsOf(batch), wordsOf(items), size / WORD_BYTES);
  } else {
    const [from, to] = [viewOf(batch), viewOf(items)];
    for (let i = 0; i < count; i++) copyItem(from, places[i] * size, to, i * size, size);
  }
  return items;
}

/** Puts the part's items in their places. */
export function scatter(
  { count, places }: Part,
  items: Uint8Array,
  batch: Uint8Array,
  size: number,
): void {
  if (typeof places === 'number') {
    batch.set(items, places * size);
  } else if (size === 1) {
    for (let i = 0; i < count; i++) batch[places[i]] = items[i];
  } else if (!areWords(batch, size)) {
    const [from, to] = [viewOf(items), viewOf(batch)];
    for (let i = 0; i < count; i++) copyItem(from, i * size, to, places[i] * size, size);
  } else if (areWords(items, size)) {
    scatterWords(places, wordsOf(items), wordsOf(batch), size / WORD_BYTES);
  } else {
    // A reply can lie at any offset of what the socket gave.
    const aligned = borrow(items.length);
    aligned.set(items);
    scatterWords(places, wordsOf(aligned), wordsOf(batch), size / WORD_BYTES);
    giveBack(aligned);
  }
}

/** Whole words move twice as fast as `copyItem` moves bytes. V8 makes no bigints on the way. */
function areWords(batch: Uint8Array, size: number): boolean {
  return batch.byteOffset % WORD_BYTES === 0 && size % WORD_BYTES === 0;
}

function wordsOf({ buffer, byteOffset, length }: Uint8Array): BigInt64Array {
  return new BigInt64Array(buffer, byteOffset, length / WORD_BYTES);
}

function gatherWords(
  places: Uint32Array,
  from: BigInt64Array,
  to: BigInt64Array,
  words: number,
): void {
  for (let i = 0; i < places.length; i++) copyWords(from, places[i] * words, to, i * words, words);
}

function scatterWords(
  places: Uint32Array,
  from: BigInt64Array,
  to: BigInt64Array,
  words: number,
): void {
  for (let i = 0; i < places.length; i++) copyWords(from, i * words, to, places[i] * words, words);
}

/** V8 unrolls no loop, and checks both arrays anew in each round. */
function copyWords(
  from: BigInt64Array,
  read: number,
  to: BigInt64Array,
  write: number,
  words: number,
): void {
  let done = 0;
  for (; done + 4 <= words; done += 4) {
    to[write + done] = from[read + done];
    to[write + done + 1] = from[read + done + 1];
    to[write + done + 2] = from[read + done + 2];
    to[write + done + 3] = from[read + done + 3];
  }
  for (; done < words; done++) to[write + done] = from[read + done];
}

/** A counting sort. */
function placesByShard(keys: KeyList, shards: number): Uint32Array[] {
  const shardOf = allocateUnfilled(Uint16Array, keys.count);
  const next = new Uint32Array(shards + 1);
  for (let i = 0; i < shardOf.length; i++) shardOf[i] = shardAt(keys, i, shards);
  // In the loop above, each count would wait for its key's hash.
  for (let i = 0; i < shardOf.length; i++) next[shardOf[i] + 1]++;
  for (let shard = 0; shard < shards; shard++) next[shard + 1] += next[shard];
  const places = allocateUnfilled(Uint32Array, keys.count);
  const lists = Array.from({ length: shards }, (_, n) => places.subarray(next[n], next[n + 1]));
  for (let i = 0; i < shardOf.length; i++) places[next[shardOf[i]]++] = i;
  return lists;
}
