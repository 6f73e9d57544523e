// Random access as the element grows from 8 B to 512 KiB.
import { elementOf, expectEnds, peek, verifyIndices } from '../../data/element';
import { Pattern } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Row, Suite } from '../../harness/suite';
import { medianOf, secondsOf } from '../../harness/timing';
import { formatBytes, GiB, KiB, MiB } from '../../internals';

const SIZES = [8, 64, 512, 4 * KiB, 32 * KiB, 128 * KiB, 512 * KiB];
const SAMPLES = 3;

/** As many calls as move `bytes`, but no more than `most`. */
function callsFor(bench: Bench, size: number, bytes: number, most: number): number {
  return bench.count(Math.min(bytes / size, most));
}

/** The median seconds for one index. Each sample has new indices, and a first one warms up. */
function timeIndices(
  count: number,
  length: number,
  sample: (indices: Uint32Array) => number,
): number {
  return medianOf(SAMPLES, () => sample(randomIndices(count, length))) / count;
}

function get(bench: Bench, size: number): number {
  const { array, pattern } = bench.filled(elementOf(size), bench.fit(2 * GiB));
  return timeIndices(callsFor(bench, size, 256 * MiB, 8192), array.length, (indices) => {
    const seconds = secondsOf(() => {
      for (const index of indices) expectEnds(array.get(index), peek(pattern, index));
    });
    verifyIndices(array, pattern, indices);
    return seconds;
  });
}

function set(bench: Bench, size: number): number {
  const array = bench.array(elementOf(size), bench.fit(2 * GiB) / size);
  const pattern = Pattern.random(array.codec, array.length);
  return timeIndices(callsFor(bench, size, 256 * MiB, 8192), array.length, (indices) => {
    const seconds = secondsOf(() => {
      for (const index of indices) array.set(index, peek(pattern, index));
      array.flush();
    });
    verifyIndices(array, pattern, indices);
    return seconds;
  });
}

function getMany(bench: Bench, size: number): number {
  const { array, pattern } = bench.filled(elementOf(size), bench.fit(2 * GiB));
  const into = bench.own(array.allocate(callsFor(bench, size, 64 * MiB, 65_536)));
  return timeIndices(into.length, array.length, (indices) => {
    const seconds = secondsOf(() => array.getMany(indices, into));
    indices.forEach((index, at) => pattern.verifyRange(index, into.subarray(at, at + 1)));
    return seconds;
  });
}

const CALLS = { get, set, getMany };

function row(call: keyof typeof CALLS, size: number): Row {
  return {
    id: `element-${call}-${size}`,
    title: `Random ${call}, ${formatBytes(size)} elements`,
    unit: 'µs',
    point: { series: call, x: size, bytes: size },
    measure: (bench): Measurement => ({
      value: CALLS[call](bench, size) * 1e6,
      reference: call === 'get' ? bench.ceiling.pageRead(size) : undefined,
    }),
  };
}

export const elementSizes: Suite = {
  id: 'element-sizes',
  title: 'By element size',
  extra: 'report',
  rows: (['get', 'set', 'getMany'] as const).flatMap((call) =>
    SIZES.map((size) => row(call, size)),
  ),
};
