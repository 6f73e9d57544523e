// The same random lookups in what a program would use instead. The others get the best case: all
// their data is in RAM, which is just what this library is for doing without.
import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Records } from 'virtual-multi-array';
import { formatBytes, MiB } from '../../internals';
import { medianOf, secondsOf } from '../../harness/timing';
import type { Bench } from '../../harness/bench';
import { Features } from '../../data/features';
import { type Measurement, Skip, type Suite } from '../../harness/suite';
import { expectValue, Pattern } from '../../data/pattern';
import { randomIndices } from '../../data/random';

const RECORD_BYTES = Features.size;
const SCORE_OFFSET = Features.offsetOf('score');

/** Returns the sum of the scores of the records at `indices`. */
type Lookups = (indices: Uint32Array) => number;

interface Dataset {
  length: number;
  pattern: Pattern<Features>;
}

/** What is used of lmdb, which is no dependency of the package. */
interface Lmdb {
  open(options: object): {
    transactionSync(work: () => void): void;
    putSync(key: number, value: Uint8Array, options: { append: boolean }): void;
    getBinaryFast(key: number): Buffer;
    close(): Promise<void>;
  };
}

function dataset(bench: Bench): Dataset {
  const length = bench.fit(128 * MiB, 4) / RECORD_BYTES;
  return { length, pattern: Pattern.random(Features, length) };
}

function timeLookups(bench: Bench, count: number, lookups: Lookups, where: string): Measurement {
  const { length, pattern } = bench.once(dataset);
  const scores = pattern.pool.field('score');
  const nanos = medianOf(5, () => {
    const indices = randomIndices(bench.count(count), length);
    const expected = indices.reduce((sum, index) => sum + scores.get(pattern.position(index)), 0);
    return (secondsOf(() => expectValue(lookups(indices), expected)) * 1e9) / indices.length;
  });
  return { value: nanos, detail: `${formatBytes(length * RECORD_BYTES)} ${where}` };
}

function ours(bench: Bench, call: 'get' | 'getMany'): Measurement {
  const { length, pattern } = bench.once(dataset);
  // As small beside the data as the default cache is beside a few GiB.
  const array = bench.array(Features, length, { cacheBytes: (length * RECORD_BYTES) / 32 });
  pattern.writeTo(array);
  const where = `on the card, ${formatBytes(array.stats().cacheBytes)} of cache`;
  if (call === 'get') {
    const singly: Lookups = (indices) => indices.reduce((sum, i) => sum + array.get(i).score, 0);
    return timeLookups(bench, 4096, singly, where);
  }

  const batch = new Records(Features, bench.count(4096));
  const scores = batch.field('score');
  const batched: Lookups = (indices) => {
    let sum = 0;
    for (let start = 0; start < indices.length; start += batch.length) {
      array.getMany(indices.subarray(start, start + batch.length), batch);
      for (let i = 0; i < batch.length; i++) sum += scores.get(i);
    }
    return sum;
  };
  return timeLookups(bench, 32 * 4096, batched, where);
}

function typedArray(bench: Bench): Measurement {
  const { length, pattern } = bench.once(dataset);
  const bytes = new Uint8Array(length * RECORD_BYTES);
  for (const { start, records } of pattern.pieces(length)) {
    bytes.set(records.bytes, start * RECORD_BYTES);
  }
  const doubles = new Float64Array(bytes.buffer);
  const lookups: Lookups = (indices) => {
    let sum = 0;
    for (const index of indices) sum += doubles[(index * RECORD_BYTES + SCORE_OFFSET) / 8];
    return sum;
  };
  return timeLookups(bench, 200_000, lookups, 'in RAM');
}

function file(bench: Bench): Measurement {
  const { length, pattern } = bench.once(dataset);
  const fd = openSync(join(bench.temporaryFolder(), 'records'), 'w+');
  bench.defer(() => closeSync(fd));
  for (const { records } of pattern.pieces(length)) writeSync(fd, records.bytes);

  const record = Buffer.alloc(RECORD_BYTES);
  const lookups: Lookups = (indices) => {
    let sum = 0;
    for (const index of indices) {
      readSync(fd, record, 0, RECORD_BYTES, index * RECORD_BYTES);
      sum += record.readDoubleLE(SCORE_OFFSET);
    }
    return sum;
  };
  return timeLookups(bench, 20_000, lookups, "in the system's page cache");
}

function loadLmdb(): Lmdb {
  try {
    return createRequire(__filename)('lmdb') as Lmdb;
  } catch (error) {
    throw new Skip('needs the package lmdb: `npm install lmdb`', { cause: error });
  }
}

function lmdb(bench: Bench): Measurement {
  const { length, pattern } = bench.once(dataset);
  const path = join(bench.temporaryFolder(), 'lmdb');
  const store = loadLmdb().open({ path, keyEncoding: 'uint32', encoding: 'binary', noSync: true });
  bench.defer(() => store.close());
  const record = Buffer.alloc(RECORD_BYTES);
  for (const { start, records } of pattern.pieces(length)) {
    const bytes = Buffer.from(records.bytes);
    store.transactionSync(() => {
      for (let i = 0; i < records.length; i++) {
        bytes.copy(record, 0, i * RECORD_BYTES, (i + 1) * RECORD_BYTES);
        store.putSync(start + i, record, { append: true });
      }
    });
    bench.progress(start / length);
  }

  const lookups: Lookups = (indices) => {
    let sum = 0;
    for (const index of indices) sum += store.getBinaryFast(index).readDoubleLE(SCORE_OFFSET);
    return sum;
  };
  return timeLookups(bench, 20_000, lookups, "in the system's page cache");
}

export const alternatives: Suite = {
  id: 'alternatives',
  title: 'A random 64 B record',
  rows: [
    { id: 'lookup-get', title: 'get', unit: 'ns', measure: (bench) => ours(bench, 'get') },
    {
      id: 'lookup-get-many',
      title: 'getMany, 4,096 a call',
      unit: 'ns',
      measure: (bench) => ours(bench, 'getMany'),
    },
    { id: 'lookup-typed-array', title: 'A typed array', unit: 'ns', measure: typedArray },
    { id: 'lookup-file', title: 'fs.readSync', unit: 'ns', measure: file },
    { id: 'lookup-lmdb', title: 'lmdb', unit: 'ns', measure: lmdb },
  ],
};
