// Ways through an array of f64, for the report's charts. Each returns nanoseconds per element.
import { type ArrayOptions, f64, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { expectBytes, expectValue, Pattern } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import { medianOf, secondsOf, warmUp } from '../../harness/timing';
import { GiB, MiB } from '../../internals';

export type Walk = (bench: Bench, options?: ArrayOptions) => number;

const RANDOM_CALLS = 8192;
const BATCH = 65_536;

/** Four times the default cache, or less where small pages would make the walk take too long. */
function sequentialBytes(bench: Bench, options?: ArrayOptions): number {
  return bench.fit(Math.min(256 * MiB, 16_384 * (options?.pageSize ?? Infinity) * f64.size));
}

function sumOf(array: VirtualMultiArray<number>, start: number, end: number): number {
  let sum = 0;
  for (let i = start; i < end; i++) sum += array.get(i);
  return sum;
}

function store(array: VirtualMultiArray<number>, start: number, values: Float64Array): void {
  for (let i = 0; i < values.length; i++) array.set(start + i, values[i]);
}

export const sequentialGet: Walk = (bench, options) => {
  const spare = bench.array(f64, 1024, options);
  warmUp((start, end) => sumOf(spare, start, end), spare.length);

  const { array, pattern } = bench.filled(f64, sequentialBytes(bench, options), options);
  const pieces = [...pattern.pieces(array.length)];
  // Nothing else happens between the pieces: in a pause, readahead would work off the clock.
  let sums: number[] = [];
  const seconds = secondsOf(() => {
    sums = pieces.map(({ start, records }) => sumOf(array, start, start + records.length));
  });
  pieces.forEach(({ records }, at) => {
    const expected = records.as(Float64Array).reduce((sum, value) => sum + value, 0);
    expectValue(sums[at], expected);
  });
  return (seconds * 1e9) / array.length;
};

export const sequentialSet: Walk = (bench, options) => {
  const spare = bench.array(f64, 1024, options);
  warmUp((start, end) => store(spare, start, new Float64Array(end - start)), spare.length);

  const array = bench.array(f64, sequentialBytes(bench, options) / f64.size, options);
  const pattern = Pattern.random(f64, array.length);
  const seconds = secondsOf(() => {
    for (const { start, records } of pattern.pieces(array.length)) {
      store(array, start, records.as(Float64Array));
    }
    array.flush();
  });
  pattern.verify(array);
  return (seconds * 1e9) / array.length;
};

/** The indices of one sample. Large pages make each miss slow, so they get fewer calls. */
function randomCalls(bench: Bench, array: VirtualMultiArray<number>): Uint32Array {
  const count = Math.min(RANDOM_CALLS, GiB / (array.pageSize * f64.size));
  return randomIndices(bench.count(count), array.length);
}

export const randomGet: Walk = (bench, options) => {
  const { array, pattern } = bench.filled(f64, bench.fit(2 * GiB), options);
  return medianOf(3, () => {
    const indices = randomCalls(bench, array);
    const values = new Float64Array(indices.length);
    const seconds = secondsOf(() => {
      for (let i = 0; i < indices.length; i++) values[i] = array.get(indices[i]);
    });
    expectBytes(new Records(f64, values).bytes, pattern.gather(indices).bytes);
    return (seconds * 1e9) / indices.length;
  });
};

export const randomSet: Walk = (bench, options) => {
  const array = bench.array(f64, bench.fit(2 * GiB) / f64.size, options);
  const pattern = Pattern.random(f64, array.length);
  return medianOf(3, () => {
    const indices = randomCalls(bench, array);
    const source = pattern.gather(indices);
    const values = source.as(Float64Array);
    const seconds = secondsOf(() => {
      for (let i = 0; i < indices.length; i++) array.set(indices[i], values[i]);
      array.flush();
    });
    expectBytes(array.getMany(indices).bytes, source.bytes);
    return (seconds * 1e9) / indices.length;
  });
};

export const bulkRead: Walk = (bench) => {
  const { array, pattern } = bench.filled(f64, bench.fit(64 * MiB));
  const into = bench.own(array.allocate(array.length));
  const seconds = medianOf(3, () => secondsOf(() => array.read(0, array.length, into)));
  pattern.verifyRange(0, into);
  return (seconds * 1e9) / array.length;
};

export const bulkWrite: Walk = (bench) => {
  const { array: model, pattern } = bench.filled(f64, bench.fit(64 * MiB, 2));
  const source = model.read(0, model.length, bench.own(model.allocate(model.length)));
  const array = bench.array(f64, source.length);
  const seconds = medianOf(3, () =>
    secondsOf(() => {
      array.write(0, source);
      array.flush();
    }),
  );
  pattern.verify(array);
  return (seconds * 1e9) / array.length;
};

export const batchGet: Walk = (bench) => {
  const { array, pattern } = bench.filled(f64, bench.fit(2 * GiB));
  const into = new Records(f64, bench.count(BATCH));
  return medianOf(3, () => {
    const indices = randomIndices(into.length, array.length);
    const seconds = secondsOf(() => array.getMany(indices, into));
    expectBytes(into.bytes, pattern.gather(indices).bytes);
    return (seconds * 1e9) / indices.length;
  });
};

export const batchSet: Walk = (bench) => {
  const array = bench.array(f64, bench.fit(2 * GiB) / f64.size);
  const pattern = Pattern.random(f64, array.length);
  return medianOf(3, () => {
    const indices = randomIndices(bench.count(BATCH), array.length);
    const source = pattern.gather(indices);
    const seconds = secondsOf(() => {
      array.setMany(indices, source);
      array.flush();
    });
    expectBytes(array.getMany(indices).bytes, source.bytes);
    return (seconds * 1e9) / indices.length;
  });
};
