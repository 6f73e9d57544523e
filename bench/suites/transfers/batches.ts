// Many random indices in one call.
import { bytes, f64, Records } from 'virtual-multi-array';
import { expectBytes, Pattern } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { medianOf, secondsOf } from '../../harness/timing';
import { formatBytes, formatNumber, GiB, KiB } from '../../internals';

const BATCH = 1_000_000;
const SAMPLES = 5;
const Block = bytes(512 * KiB);

function describe(count: number, arrayBytes: number): string {
  return `${formatNumber(count)} indices into ${formatBytes(arrayBytes)}`;
}

function getMany(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(f64, bench.fit(4 * GiB));
  const into = new Records(f64, bench.count(BATCH));
  const seconds = medianOf(SAMPLES, () => {
    const indices = randomIndices(into.length, array.length);
    const sample = secondsOf(() => array.getMany(indices, into));
    expectBytes(into.bytes, pattern.gather(indices).bytes);
    return sample;
  });
  return { value: (seconds * 1e9) / into.length, detail: describe(into.length, array.byteLength) };
}

function setMany(bench: Bench): Measurement {
  const array = bench.array(f64, bench.fit(4 * GiB) / f64.size);
  const count = bench.count(BATCH);
  const seconds = medianOf(SAMPLES, () => {
    const indices = randomIndices(count, array.length);
    const source = Pattern.random(f64, array.length).gather(indices);
    const sample = secondsOf(() => {
      array.setMany(indices, source);
      array.flush();
    });
    expectBytes(array.getMany(indices).bytes, source.bytes);
    return sample;
  });
  return { value: (seconds * 1e9) / count, detail: describe(count, array.byteLength) };
}

function getManyBlocks(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(Block, bench.fit(4 * GiB));
  const into = bench.own(array.allocate(bench.ceiling.sizes.bulkBytes / Block.size));
  const seconds = medianOf(SAMPLES, () => {
    const indices = randomIndices(into.length, array.length);
    const sample = secondsOf(() => array.getMany(indices, into));
    indices.forEach((index, at) => pattern.verifyRange(index, into.subarray(at, at + 1)));
    return sample;
  });
  return {
    value: into.bytes.length / seconds / 1e9,
    reference: bench.ceiling.rate('pinnedRead'),
    detail: describe(into.length, array.byteLength),
  };
}

export const batches: Suite = {
  id: 'batches',
  title: 'Batches of random indices',
  rows: [
    {
      id: 'get-many',
      title: 'getMany of 8 B elements, each',
      unit: 'ns',
      target: { atMost: 3 },
      measure: getMany,
    },
    {
      id: 'set-many',
      title: 'setMany of 8 B elements, each',
      unit: 'ns',
      target: { atMost: 8 },
      measure: setMany,
    },
    {
      id: 'get-many-large',
      title: 'getMany of 512 KiB elements, pinned',
      unit: 'GB/s',
      target: { atLeast: 0.8, relative: true },
      measure: getManyBlocks,
    },
  ],
};
