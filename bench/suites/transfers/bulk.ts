// Large ranges in one call.
import { f64, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { formatBytes } from '../../internals';
import { medianOf, secondsOf } from '../../harness/timing';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { Pattern } from '../../data/pattern';

const SAMPLES = 7;

/** The samples take turns on the array's parts, so none finds its answer already in place. */
const PARTS = 4;

type Memory = 'pinned' | 'pageable';

function bufferFor(
  bench: Bench,
  array: VirtualMultiArray<number>,
  memory: Memory,
): Records<number> {
  const length = array.length / PARTS;
  return memory === 'pinned' ? bench.own(array.allocate(length)) : new Records(f64, length);
}

function read(bench: Bench, memory: Memory): Measurement {
  const { bulkBytes } = bench.ceiling.sizes;
  const { array, pattern } = bench.filled(f64, PARTS * bulkBytes);
  const into = bufferFor(bench, array, memory);
  const seconds = medianOf(SAMPLES, (sample) => {
    const start = (sample % PARTS) * into.length;
    const elapsed = secondsOf(() => array.read(start, into.length, into));
    pattern.verifyRange(start, into);
    return elapsed;
  });
  return {
    value: bulkBytes / seconds / 1e9,
    reference: bench.ceiling.rate(`${memory}Read`),
    detail: `${formatBytes(bulkBytes)} a call`,
  };
}

function write(bench: Bench, memory: Memory): Measurement {
  const { bulkBytes } = bench.ceiling.sizes;
  const array = bench.array(f64, (PARTS * bulkBytes) / f64.size);
  const source = bufferFor(bench, array, memory);
  const pattern = Pattern.random(f64, source.length);
  for (const { start, records } of pattern.pieces(source.length)) {
    source.bytes.set(records.bytes, start * f64.size);
  }

  const seconds = medianOf(SAMPLES, (sample) =>
    secondsOf(() => {
      array.write((sample % PARTS) * source.length, source);
      array.flush();
    }),
  );
  for (let part = 0; part < PARTS; part++) {
    source.bytes.fill(0);
    pattern.verifyRange(0, array.read(part * source.length, source.length, source));
  }
  return {
    value: bulkBytes / seconds / 1e9,
    reference: bench.ceiling.rate(`${memory}Write`),
    detail: `${formatBytes(bulkBytes)} a call`,
  };
}

function mapped(bench: Bench): Measurement {
  const { bulkBytes, stepBytes } = bench.ceiling.sizes;
  const { array, pattern } = bench.filled(f64, PARTS * bulkBytes);
  const step = stepBytes / f64.size;
  const pass = (visit: (view: Records<number>, start: number) => void): void => {
    for (let start = 0; start < array.length; start += step) {
      array.mappedReadWrite(start, step, (view) => visit(view, start));
    }
    array.flush();
  };
  const seconds = medianOf(3, () => secondsOf(() => pass(() => {})));
  pass((view, start) => pattern.verifyRange(start, view));
  return {
    value: array.byteLength / seconds / 1e9,
    reference: bench.ceiling.rate('readThenWrite'),
    detail: `${formatBytes(array.byteLength)} in steps of ${formatBytes(stepBytes)}`,
  };
}

export const bulk: Suite = {
  id: 'bulk',
  title: 'Large ranges',
  rows: [
    {
      id: 'read-pinned',
      title: 'read into pinned memory',
      unit: 'GB/s',
      target: { atLeast: 0.92, relative: true },
      measure: (bench) => read(bench, 'pinned'),
    },
    {
      id: 'write-pinned',
      title: 'write from pinned memory',
      unit: 'GB/s',
      target: { atLeast: 0.92, relative: true },
      measure: (bench) => write(bench, 'pinned'),
    },
    {
      id: 'read-pageable',
      title: 'read into ordinary memory',
      unit: 'GB/s',
      target: { atLeast: 1.7, relative: true },
      measure: (bench) => read(bench, 'pageable'),
    },
    {
      id: 'write-pageable',
      title: 'write from ordinary memory',
      unit: 'GB/s',
      target: { atLeast: 1.7, relative: true },
      measure: (bench) => write(bench, 'pageable'),
    },
    {
      id: 'mapped',
      title: 'mappedReadWrite with an empty visitor',
      unit: 'GB/s',
      target: { atLeast: 0.8, relative: true },
      measure: mapped,
    },
  ],
};
