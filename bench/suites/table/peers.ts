// What a service would use in a table's place. Each gathers a batch's rows into one buffer, as
// `getMany` does, and holds fewer rows than the table, which favours it.
import { join } from 'node:path';
import { type KeyedRows } from '../../data/keyed-rows';
import { expectBytes } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import type { Reference } from '../../harness/reference';
import { Skip } from '../../harness/suite';
import { formatNumber } from '../../internals';
import { loadLmdb } from '../elements/alternatives';
import { drawsFor, rowsFitting, timeBatches } from './filled-table';

const MAP_ROWS = 4e6;
const LMDB_ROWS = 2e6;
const ROW_WORDS = 16;

/** Fills `target` with the rows of the keys from `start` on. */
type Gather = (keys: BigUint64Array, start: number, target: Int32Array) => void;

async function nanosPerKey(
  data: KeyedRows,
  rows: number,
  size: number,
  gather: Gather,
): Promise<number> {
  const numbers = drawsFor(size, rows);
  const keys = data.keys(numbers).as(BigUint64Array);
  const target = new Int32Array(size * ROW_WORDS);
  const micros = await timeBatches(size, (start) => gather(keys, start, target));
  gather(keys, 0, target);
  expectBytes(new Uint8Array(target.buffer), data.rows(numbers.subarray(0, size)).bytes);
  return (micros * 1e3) / size;
}

/** A Map from key to index, beside one buffer of rows. A Map ends at 2^24 keys. */
export async function mapLookups(bench: Bench, data: KeyedRows, size: number): Promise<Reference> {
  const all = { first: 0, length: rowsFitting(bench, MAP_ROWS) };
  const words = new Int32Array(data.rows(all).bytes.buffer);
  const map = new Map<bigint, number>();
  data
    .keys(all)
    .as(BigUint64Array)
    .forEach((key, n) => map.set(key, n));
  const value = await nanosPerKey(data, all.length, size, (keys, start, target) => {
    for (let n = 0; n < size; n++) {
      const first = (map.get(keys[start + n]) as number) * ROW_WORDS;
      for (let word = 0; word < ROW_WORDS; word++)
        target[n * ROW_WORDS + word] = words[first + word];
    }
  });
  return { name: `a Map of ${formatNumber(all.length)} rows`, value };
}

export async function lmdbLookups(bench: Bench, data: KeyedRows, size: number): Promise<Reference> {
  const all = { first: 0, length: rowsFitting(bench, LMDB_ROWS) };
  const name = `lmdb with ${formatNumber(all.length)} rows`;
  const options = { keyEncoding: 'binary', encoding: 'binary', noSync: true };
  let store;
  try {
    store = loadLmdb().open({ ...options, path: join(bench.temporaryFolder(), 'lmdb') });
  } catch (error) {
    if (error instanceof Skip) return { name, missing: error.message };
    throw error;
  }
  bench.defer(() => store.close());
  const rows = Buffer.from(data.rows(all).bytes.buffer);
  const { size: rowBytes } = data.codec;
  store.transactionSync(() => {
    for (let at = 0; at < rows.length; at += rowBytes) {
      store.putSync(
        Buffer.from(rows.subarray(at, at + 8)),
        Buffer.from(rows.subarray(at, at + rowBytes)),
      );
    }
  });

  const key = new BigUint64Array(1);
  const keyBytes = Buffer.from(key.buffer);
  // It gives every row in the same buffer.
  let last: Buffer | undefined;
  let words: Int32Array = new Int32Array(0);
  const value = await nanosPerKey(data, all.length, size, (keys, start, target) => {
    for (let n = 0; n < size; n++) {
      key[0] = keys[start + n];
      const row = store.getBinaryFast(keyBytes);
      if (row !== last) words = new Int32Array(row.buffer, row.byteOffset, ROW_WORDS);
      last = row;
      for (let word = 0; word < ROW_WORDS; word++) target[n * ROW_WORDS + word] = words[word];
    }
  });
  return { name, value };
}
