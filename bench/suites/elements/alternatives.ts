// The same random lookups in what a program would use instead. The others get their best case,
// with all their data in RAM.
import { closeSync, fsyncSync, openSync, readSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Records } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { expectValue, Pattern } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import { type Measurement, Skip, type Suite } from '../../harness/suite';
import { medianOf, secondsOf, warmUpCall } from '../../harness/timing';
import { formatBytes, MiB } from '../../internals';

const RECORD_BYTES = Features.size;
const SCORE_OFFSET = Features.offsetOf('score');

const LOOKUPS_PER_CALL = 4096;
/** Calls in one sample: more where a lookup takes nanoseconds than where it takes microseconds. */
const CALLS = { fast: 32, slow: 4 };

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
    putSync(key: number | Buffer, value: Uint8Array, options?: { append: boolean }): void;
    getBinaryFast(key: number | Buffer): Buffer;
    close(): Promise<void>;
  };
}

function dataset(bench: Bench): Dataset {
  const length = bench.fit(128 * MiB, 4) / RECORD_BYTES;
  return { length, pattern: Pattern.random(Features, length) };
}

/** Every contender is warmed up and timed alike, on new random indices for each call. */
async function timeLookups(
  bench: Bench,
  calls: number,
  lookups: Lookups,
  where: string,
): Promise<Measurement> {
  const { length, pattern } = bench.once(dataset);
  const scores = pattern.pool.field('score');
  const newIndices = (): Uint32Array => randomIndices(bench.count(LOOKUPS_PER_CALL), length);
  await warmUpCall(async () => lookups(newIndices()));

  const nanos = medianOf(5, () => {
    const batches = Array.from({ length: calls }, newIndices);
    let sums: number[] = [];
    const seconds = secondsOf(() => (sums = batches.map((indices) => lookups(indices))));
    batches.forEach((indices, call) => {
      const expected = indices.reduce((sum, index) => sum + scores.get(pattern.position(index)), 0);
      expectValue(sums[call], expected);
    });
    return (seconds * 1e9) / (calls * batches[0].length);
  });
  return { value: nanos, detail: `${formatBytes(length * RECORD_BYTES)} ${where}` };
}

function ours(bench: Bench, call: 'get' | 'getMany'): Promise<Measurement> {
  const { length, pattern } = bench.once(dataset);
  // As small beside the data as the default cache is beside a few GiB.
  const array = bench.array(Features, length, { cacheBytes: (length * RECORD_BYTES) / 32 });
  pattern.writeTo(array);
  const where = `on the card, ${formatBytes(array.stats().cacheBytes)} of cache`;
  if (call === 'get') {
    const singly: Lookups = (indices) => {
      let sum = 0;
      for (let i = 0; i < indices.length; i++) sum += array.get(indices[i]).score;
      return sum;
    };
    return timeLookups(bench, CALLS.slow, singly, where);
  }

  const batch = new Records(Features, bench.count(LOOKUPS_PER_CALL));
  const scores = batch.field('score');
  const batched: Lookups = (indices) => {
    array.getMany(indices, batch);
    let sum = 0;
    for (let i = 0; i < indices.length; i++) sum += scores.get(i);
    return sum;
  };
  return timeLookups(bench, CALLS.fast, batched, where);
}

function typedArray(bench: Bench): Promise<Measurement> {
  const { length, pattern } = bench.once(dataset);
  const bytes = new Uint8Array(length * RECORD_BYTES);
  for (const { start, records } of pattern.pieces(length)) {
    bytes.set(records.bytes, start * RECORD_BYTES);
  }
  const doubles = new Float64Array(bytes.buffer);
  const stride = RECORD_BYTES / doubles.BYTES_PER_ELEMENT;
  const offset = SCORE_OFFSET / doubles.BYTES_PER_ELEMENT;
  const lookups: Lookups = (indices) => {
    let sum = 0;
    for (let i = 0; i < indices.length; i++) sum += doubles[indices[i] * stride + offset];
    return sum;
  };
  return timeLookups(bench, CALLS.fast, lookups, 'in RAM');
}

function file(bench: Bench): Promise<Measurement> {
  const { length, pattern } = bench.once(dataset);
  const fd = openSync(join(bench.temporaryFolder(), 'records'), 'w+');
  bench.defer(() => closeSync(fd));
  for (const { records } of pattern.pieces(length)) writeSync(fd, records.bytes);
  fsyncSync(fd); // So that the system isn't still writing the file while it is read.

  const record = Buffer.alloc(RECORD_BYTES);
  const lookups: Lookups = (indices) => {
    let sum = 0;
    for (let i = 0; i < indices.length; i++) {
      readSync(fd, record, 0, RECORD_BYTES, indices[i] * RECORD_BYTES);
      sum += record.readDoubleLE(SCORE_OFFSET);
    }
    return sum;
  };
  return timeLookups(bench, CALLS.slow, lookups, "in the system's page cache");
}

export function loadLmdb(): Lmdb {
  try {
    return createRequire(__filename)('lmdb') as Lmdb;
  } catch (error) {
    throw new Skip('needs the package lmdb: `npm install lmdb`', { cause: error });
  }
}

function lmdb(bench: Bench): Promise<Measurement> {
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
    for (let i = 0; i < indices.length; i++) {
      sum += store.getBinaryFast(indices[i]).readDoubleLE(SCORE_OFFSET);
    }
    return sum;
  };
  return timeLookups(bench, CALLS.slow, lookups, "in the system's page cache");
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
