// Tries a build of the table's kernels on a small table, whose contents are known at each step.
import { ArrayCore } from '../array/core';
import type { Card } from '../cards/card';
import { bytes } from '../codec/array-of';
import { viewOf } from '../codec/memory';
import type { TableKernels } from '../native-table';
import { rowsOptions } from './options';

const KEYS = 90;
const COUNTER_BYTES = 8;
/** It leaves a probe a quarter of the buckets to begin at, so that buckets overflow. */
const PROBE_MASK = 2n ** 62n - 1n;

/** A row is a key and a counter. Whether they are aligned depends on `keyBytes`. */
export function passesTrial(card: Card, kernels: TableKernels, keyBytes: number): boolean {
  const rowBytes = keyBytes + COUNTER_BYTES;
  const options = { ...rowsOptions(rowBytes), pageSize: 16, cards: [card] };
  const { addon, handle, schedule } = ArrayCore.create(bytes(rowBytes), 1, options);

  /** Key n differs from the others in its last byte. Without `counterOf`, the keys come alone. */
  function pack(keys: number[], counterOf?: (key: number, n: number) => bigint): Uint8Array {
    const size = counterOf ? rowBytes : keyBytes;
    const packed = new Uint8Array(keys.length * size).fill(7);
    keys.forEach((key, n) => {
      packed[n * size + keyBytes - 1] = key;
      if (counterOf) viewOf(packed).setBigUint64(n * size + keyBytes, counterOf(key, n), true);
    });
    return packed;
  }

  const all = Array.from({ length: KEYS }, (_, key) => key);
  const counters = new Map<number, bigint>();
  function isAsExpected(): boolean {
    const [found, rows] = [new Uint8Array(KEYS), new Uint8Array(KEYS * rowBytes)];
    addon.lookUpKeys(handle, pack(all), found, rows);
    const expected = pack(all, (key) => counters.get(key) ?? 0n);
    for (const key of all) {
      if (!counters.has(key)) expected.fill(0, key * rowBytes, (key + 1) * rowBytes);
    }
    const areFound = all.every((key) => found[key] === Number(counters.has(key)));
    const isSame = Buffer.compare(rows, expected) === 0;
    return areFound && isSame && addon.tableSize(handle) === counters.size;
  }

  try {
    addon.createTable(handle, 0, keyBytes, BigUint64Array.of(1n, PROBE_MASK), [kernels], false);
    // The second batch repeats keys, and makes the index grow.
    for (const keys of [all.slice(0, 12), all.map((n) => (7 * n) % 60)]) {
      const counterOf = (_key: number, n: number): bigint => 0xffff_ff00n + BigInt(n);
      addon.putRows(handle, pack(keys, counterOf));
      keys.forEach((key, n) => counters.set(key, counterOf(key, n)));
    }
    if (!isAsExpected()) return false;

    const removed = all.map((n) => (3 * n) % KEYS);
    addon.removeKeys(handle, pack(removed));
    for (const key of removed) counters.delete(key);
    const added = all.map((n) => (2 * n) % KEYS);
    const delta = new Uint8Array(BigUint64Array.of(200n).buffer);
    addon.addToKeys(handle, pack(added), keyBytes, COUNTER_BYTES, delta);
    for (const key of added) counters.set(key, (counters.get(key) ?? 0n) + 200n);
    return isAsExpected();
  } finally {
    schedule.close();
  }
}
