// Large ranges in one call.
import { f64, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { expectValue, Pattern } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { medianOf, secondsOf } from '../../harness/timing';
import { formatBytes } from '../../internals';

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

function describe(bytes: number, memory: Memory): string {
  const threads = memory === 'pageable' ? '; up to 8 threads copy, beside one raw call' : '';
  return `${formatBytes(bytes)} a call${threads}`;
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
    detail: describe(bulkBytes, memory),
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
    detail: describe(bulkBytes, memory),
  };
}

/** The visitor counts its visits in one element, which shows that every pass was written back. */
function mapped(bench: Bench): Measurement {
  const { bulkBytes, stepBytes } = bench.ceiling.sizes;
  const { array, pattern } = bench.filled(f64, PARTS * bulkBytes);
  const step = stepBytes / f64.size;
  const starts = Array.from({ length: array.length / step }, (_, at) => at * step);
  for (const start of starts) array.set(start, 0);
  const countVisit = (view: Records<number>): void => view.set(0, view.get(0) + 1);

  const seconds = medianOf(SAMPLES, () =>
    secondsOf(() => {
      for (const start of starts) array.mappedReadWrite(start, step, countVisit);
      array.flush();
    }),
  );
  for (const start of starts) {
    expectValue(array.get(start), SAMPLES + 1);
    array.set(start, pattern.get(start));
  }
  pattern.verify(array);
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
      title: 'mappedReadWrite that changes one element',
      unit: 'GB/s',
      target: { atLeast: 0.8, relative: true },
      measure: mapped,
    },
  ],
};
