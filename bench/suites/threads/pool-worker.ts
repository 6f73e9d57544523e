// One thread of a WorkerPool. A wrong value throws, which fails the row.
import { parentPort } from 'node:worker_threads';
import { f64, type SharedHandle, VirtualMultiArray } from 'virtual-multi-array';
import { type Element, elementOf, expectEnds, peek, verifyIndices } from '../../data/element';
import { expectValue, Pattern } from '../../data/pattern';
import { warmUp } from '../../harness/timing';
import { HOP, HOT_LENGTH, HOT_MASK, sumOfPass } from '../elements/hit-loop';
import type { Assignment, Timing } from './worker-pool';

// Local copies: an imported constant is a property load in the compiled module.
const hop = HOP;
const mask = HOT_MASK;

/** Reading the clock after every small element would show in the rate. */
const BYTES_BETWEEN_CLOCKS = 64;

const BARRIERS = { start: 0, end: 1 };

function waitForAll({ arrivals, workers }: Assignment, barrier: number): void {
  let arrived = Atomics.add(arrivals, barrier, 1) + 1;
  if (arrived === workers) Atomics.notify(arrivals, barrier);
  while (arrived < workers) {
    Atomics.wait(arrivals, barrier, arrived);
    arrived = Atomics.load(arrivals, barrier);
  }
}

/**
 * Repeats `work`, which returns how many operations it did, until the time is up. All threads start
 * together, and none goes on to its checks while another is still being timed.
 */
function timeWork(assignment: Assignment, work: () => number, finish?: () => void): Timing {
  waitForAll(assignment, BARRIERS.start);
  const start = process.hrtime.bigint();
  const deadline = performance.now() + assignment.millis;
  let operations = 0;
  do operations += work();
  while (performance.now() < deadline);
  finish?.();
  const end = process.hrtime.bigint();
  waitForAll(assignment, BARRIERS.end);
  return { operations, start, end };
}

function hits(assignment: Assignment): Timing {
  using array = VirtualMultiArray.attach(f64, assignment.handle as SharedHandle<number>);
  const pattern = new Pattern(f64, assignment.pattern);
  const base = assignment.worker * HOT_LENGTH;
  const loop = (start: number, end: number): number => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += array.get(base + ((i * hop) & mask));
    return sum;
  };
  const sum = sumOfPass((index) => pattern.get(base + index));
  warmUp(loop, HOT_LENGTH);
  return timeWork(assignment, () => {
    expectValue(loop(0, HOT_LENGTH), sum);
    return HOT_LENGTH;
  });
}

function randomAccess(assignment: Assignment): Timing {
  const codec = elementOf(assignment.elementBytes);
  using array = VirtualMultiArray.attach(codec, assignment.handle as SharedHandle<Element>);
  const pattern = new Pattern(codec, assignment.pattern);
  const visited: number[] = [];
  const burst = Math.ceil(BYTES_BETWEEN_CLOCKS / assignment.elementBytes);
  const work = (): number => {
    for (let done = 0; done < burst; done++) {
      const index = Math.floor(Math.random() * array.length);
      if (assignment.kind === 'get') expectEnds(array.get(index), peek(pattern, index));
      else array.set(index, peek(pattern, index));
      visited.push(index);
    }
    return burst;
  };
  const timing = timeWork(
    assignment,
    work,
    assignment.kind === 'set' ? () => array.flush() : undefined,
  );
  verifyIndices(array, pattern, visited);
  return timing;
}

parentPort?.on('message', (assignment: Assignment) => {
  parentPort?.postMessage(assignment.kind === 'hits' ? hits(assignment) : randomAccess(assignment));
});
