// Single calls that each have to go to the card.
import { f64, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { expectBytes } from '../../data/pattern';
import { onePerPage, randomFloats } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { medianOf, secondsOf } from '../../harness/timing';
import { formatBytes, formatNumber, GiB } from '../../internals';

const SAMPLES = 3;

/** Each sample walks its own part of `indices`; `walk` takes the steps from `start` up to `end`. */
function timeMisses(
  bench: Bench,
  array: VirtualMultiArray<number>,
  indices: Uint32Array,
  walk: (start: number, end: number) => void,
): Measurement {
  const count = Math.floor(indices.length / (SAMPLES + 1));
  const before = array.stats().misses;
  const seconds = medianOf(SAMPLES, (sample) =>
    secondsOf(() => {
      walk(sample * count, (sample + 1) * count);
      array.flush();
    }),
  );
  const missed = (array.stats().misses - before) / (count * (SAMPLES + 1));
  walk(count * (SAMPLES + 1), indices.length);
  return {
    value: (seconds * 1e6) / count,
    reference: bench.ceiling.pageRead(array.pageSize * f64.size),
    detail: `${formatBytes(array.byteLength)}; ${formatNumber(missed * 100)}% of the calls missed`,
  };
}

function get(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(f64, bench.fit(GiB));
  const indices = onePerPage(array.length, array.pageSize);
  const values = new Float64Array(indices.length);
  const measurement = timeMisses(bench, array, indices, (start, end) => {
    for (let i = start; i < end; i++) values[i] = array.get(indices[i]);
  });
  expectBytes(new Records(f64, values).bytes, pattern.gather(indices).bytes);
  return measurement;
}

function set(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(f64, bench.fit(GiB));
  const indices = onePerPage(array.length, array.pageSize);
  const values = randomFloats(indices.length);
  const measurement = timeMisses(bench, array, indices, (start, end) => {
    for (let i = start; i < end; i++) array.set(indices[i], values[i]);
  });
  expectBytes(array.getMany(indices).bytes, new Records(f64, values).bytes);

  // With the old values back, the whole array shows that their neighbours were left alone.
  array.setMany(indices, pattern.gather(indices));
  pattern.verify(array);
  return measurement;
}

export const misses: Suite = {
  id: 'misses',
  title: 'Cache misses',
  rows: [
    {
      id: 'miss-get',
      title: 'Random 8 B get that misses',
      unit: 'µs',
      target: { atMost: 1.25, relative: true },
      measure: get,
    },
    {
      id: 'miss-set',
      title: 'Random 8 B set that misses',
      unit: 'µs',
      target: { atMost: 1.4, relative: true },
      measure: set,
    },
  ],
};
