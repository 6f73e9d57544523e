// One thread of a Team. A wrong value throws, which fails the row.
import { parentPort } from 'node:worker_threads';
import { f64, type SharedHandle, VirtualMultiArray } from '../../index';
import { warmUp } from '../timing';
import { type Element, elementOf, expectEnds, peek, verifyIndices } from './element';
import { HOP, HOT_LENGTH, HOT_MASK, sumOfPass } from './hit-loop';
import { expectValue, Pattern } from './pattern';
import type { Job, Shift } from './team';

// Local copies: an imported constant is a property load in the compiled module.
const hop = HOP;
const mask = HOT_MASK;

/** Reading the clock after every small element would show in the rate. */
const BYTES_BETWEEN_CLOCKS = 64;

const BARRIERS = { start: 0, end: 1 };

function waitForAll({ arrivals, workers }: Job, barrier: number): void {
  let arrived = Atomics.add(arrivals, barrier, 1) + 1;
  if (arrived === workers) Atomics.notify(arrivals, barrier);
  while (arrived < workers) {
    Atomics.wait(arrivals, barrier, arrived);
    arrived = Atomics.load(arrivals, barrier);
  }
}

/** `work` returns how many operations it did. No thread goes on to other work while one is timed. */
function workShift(job: Job, work: () => number, finish?: () => void): Shift {
  waitForAll(job, BARRIERS.start);
  const start = process.hrtime.bigint();
  const deadline = performance.now() + job.millis;
  let operations = 0;
  do operations += work();
  while (performance.now() < deadline);
  finish?.();
  const end = process.hrtime.bigint();
  waitForAll(job, BARRIERS.end);
  return { operations, start, end };
}

function hits(job: Job): Shift {
  using array = VirtualMultiArray.attach(f64, job.handle as SharedHandle<number>);
  const pattern = new Pattern(f64, job.pattern);
  const base = job.worker * HOT_LENGTH;
  const loop = (start: number, end: number): number => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += array.get(base + ((i * hop) & mask));
    return sum;
  };
  const sum = sumOfPass((index) => pattern.get(base + index));
  warmUp(loop, HOT_LENGTH);
  return workShift(job, () => {
    expectValue(loop(0, HOT_LENGTH), sum);
    return HOT_LENGTH;
  });
}

function randomAccess(job: Job): Shift {
  const codec = elementOf(job.elementBytes);
  using array = VirtualMultiArray.attach(codec, job.handle as SharedHandle<Element>);
  const pattern = new Pattern(codec, job.pattern);
  const visited: number[] = [];
  const burst = Math.ceil(BYTES_BETWEEN_CLOCKS / job.elementBytes);
  const work = (): number => {
    for (let done = 0; done < burst; done++) {
      const index = Math.floor(Math.random() * array.length);
      if (job.kind === 'get') expectEnds(array.get(index), peek(pattern, index));
      else array.set(index, peek(pattern, index));
      visited.push(index);
    }
    return burst;
  };
  const shift = workShift(job, work, job.kind === 'set' ? () => array.flush() : undefined);
  verifyIndices(array, pattern, visited);
  return shift;
}

parentPort?.on('message', (job: Job) => {
  parentPort?.postMessage(job.kind === 'hits' ? hits(job) : randomAccess(job));
});
