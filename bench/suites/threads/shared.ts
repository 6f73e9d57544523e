// One array under many threads.
import { f64 } from 'virtual-multi-array';
import { randomFloats } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Row, Suite } from '../../harness/suite';
import { formatBytes, GiB, MiB } from '../../internals';
import {
  expectScattered,
  HOP,
  HOT_LENGTH,
  HOT_MASK,
  nanosPerHit,
  sumOfPass,
} from '../elements/hit-loop';
import { typedArrayGet, typedArraySet } from '../elements/typed-array-hits';
import { type Task, WorkerPool } from './worker-pool';

// Local copies: an imported constant is a property load in the compiled module.
const hop = HOP;
const mask = HOT_MASK;

function get(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(f64, HOT_LENGTH * f64.size, { shared: true });
  const loop = (start: number, end: number): number => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += array.get((i * hop) & mask);
    return sum;
  };
  const sum = sumOfPass((index) => pattern.get(index));
  return { value: nanosPerHit(bench, loop, { sum }), reference: bench.once(typedArrayGet) };
}

function set(bench: Bench): Measurement {
  const array = bench.array(f64, HOT_LENGTH, { shared: true });
  const values = randomFloats(HOT_LENGTH);
  const loop = (start: number, end: number): number => {
    for (let i = start; i < end; i++) array.set((i * hop) & mask, values[i]);
    return 0;
  };
  const value = nanosPerHit(bench, loop, { finish: () => array.flush() });
  expectScattered(array.read(0, HOT_LENGTH), values);
  return { value, reference: bench.once(typedArraySet) };
}

/** A program that also uses shared arrays must not pay for them on its private ones. */
function privateGet(bench: Bench): Measurement {
  bench.once(get);
  const { array, pattern } = bench.filled(f64, HOT_LENGTH * f64.size);
  const loop = (start: number, end: number): number => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += array.get((i * hop) & mask);
    return sum;
  };
  const sum = sumOfPass((index) => pattern.get(index));
  return { value: nanosPerHit(bench, loop, { sum }), reference: bench.once(typedArrayGet) };
}

function taskOn(bench: Bench, kind: Task['kind'], bytes: number, cacheBytes?: number): Task {
  const options = cacheBytes === undefined ? { shared: true } : { shared: true, cacheBytes };
  const { array, pattern } = bench.filled(f64, bytes, options);
  return { kind, handle: array.share(), elementBytes: f64.size, pattern: pattern.data };
}

async function hitScaling(bench: Bench): Promise<Measurement> {
  const workers = 8;
  const task = taskOn(bench, 'hits', workers * HOT_LENGTH * f64.size, 4 * MiB);
  const pool = new WorkerPool(bench);
  await pool.rate(workers, task); // Warms every thread's code.
  const together = await pool.rate(workers, task);
  const alone = await pool.rate(1, task);
  return { value: together / 1e6, reference: { name: 'one worker', value: alone / 1e6 } };
}

async function missRates(bench: Bench): Promise<{ bytes: number; rates: Record<number, number> }> {
  const bytes = bench.fit(4 * GiB);
  const task = taskOn(bench, 'get', bytes);
  const pool = new WorkerPool(bench);
  await pool.rate(64, task); // Fills the cache.
  await pool.rate(64, task); // Warms every thread's code.
  const rates: Record<number, number> = {};
  for (const workers of [1, 8, 64]) rates[workers] = await pool.rate(workers, task);
  return { bytes, rates };
}

function missRow(workers: number): Row {
  return {
    id: `shared-misses-${workers}`,
    title: `Random 8 B get that misses, ${workers} workers`,
    unit: 'k/s',
    target: { atLeast: 1, relative: true },
    async measure(bench) {
      const { bytes, rates } = await bench.once(missRates);
      return {
        value: rates[workers] / 1e3,
        reference: { name: 'one worker', value: rates[1] / 1e3 },
        detail: formatBytes(bytes),
      };
    },
  };
}

export const shared: Suite = {
  id: 'shared',
  title: 'Shared between threads',
  rows: [
    {
      id: 'shared-get',
      title: 'Shared array, cached f64 get',
      unit: 'ns',
      target: { atMost: 35 },
      measure: (bench) => bench.once(get),
    },
    {
      id: 'shared-set',
      title: 'Shared array, cached f64 set',
      unit: 'ns',
      target: { atMost: 50 },
      measure: set,
    },
    {
      id: 'private-get',
      title: "A private array's cached get after that",
      unit: 'ns',
      target: { atMost: 5 },
      measure: privateGet,
    },
    {
      id: 'shared-scaling',
      title: 'Cached get, 8 workers on separate pages',
      unit: 'M/s',
      target: { atLeast: 6, relative: true },
      measure: hitScaling,
    },
    missRow(8),
    missRow(64),
  ],
};
