// Times `get` and `set` in an access pattern, on random data that is verified. The tuning suite
// judges settings by this, so that the tuner is not judged by its own trials.
import { type ArrayOptions, f64, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { expectBytes } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import { secondsOf } from '../../harness/timing';
import type { AccessPattern } from '../../internals';

type Doubles = VirtualMultiArray<number>;
type Loop = (array: Doubles, indices: Uint32Array, values: Float64Array) => void;

/** Enough calls for about a tenth of a second on a GPU. */
const CALLS = { sequential: 2 ** 23, stride: 2 ** 19, random: 2 ** 14 };
/** The calls are made in this many parts, of which the first is an untimed warm-up. */
const PARTS = 8;

const getAll: Loop = (array, indices, values) => {
  for (let i = 0; i < indices.length; i++) values[i] = array.get(indices[i]);
};

const setAll: Loop = (array, indices, values) => {
  for (let i = 0; i < indices.length; i++) array.set(indices[i], values[i]);
};

function indicesOf(access: AccessPattern, length: number): Uint32Array {
  if (access === 'random') return randomIndices(CALLS.random, length);
  const stride = access === 'sequential' ? 1 : access.stride;
  const count = access === 'sequential' ? CALLS.sequential : CALLS.stride;
  return new Uint32Array(count).map((_, call) => (call * stride) % length);
}

function nanosEach(loop: Loop, array: Doubles, indices: Uint32Array, values: Float64Array): number {
  const partLength = indices.length / PARTS;
  const runPart = (part: number): void => {
    const start = part * partLength;
    const end = start + partLength;
    loop(array, indices.subarray(start, end), values.subarray(start, end));
  };
  runPart(0);
  const seconds = secondsOf(() => {
    for (let part = 1; part < PARTS; part++) runPart(part);
    array.flush();
  });
  return (seconds * 1e9) / (indices.length - partLength);
}

/** The mean of a `get` and a `set` in nanoseconds, on `length` f64 with these options. */
export function timeAccesses(
  bench: Bench,
  length: number,
  access: AccessPattern,
  options: ArrayOptions,
): number {
  const indices = indicesOf(access, length);
  const values = new Float64Array(indices.length);
  const { bytes } = new Records(f64, values);

  // Each loop has a new array, so that the writes don't find the reads' pages in the cache.
  const { array: read, pattern } = bench.filled(f64, length * f64.size, options);
  const getNanos = nanosEach(getAll, read, indices, values);
  expectBytes(bytes, pattern.gather(indices).bytes);
  read.close();

  const written = bench.array(f64, length, options);
  const setNanos = nanosEach(setAll, written, indices, values);
  expectBytes(written.getMany(indices).bytes, bytes);
  written.close();
  return (getNanos + setNanos) / 2;
}
