// Worker threads that all work on one shared array for a fixed time.
import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { SharedHandle } from '../../index';
import type { Bench } from './bench';
import type { PatternData } from './pattern';

/**
 * 'hits' reads a working set of the worker's own. 'get' and 'set' go to random elements of the whole
 * array. The array holds the pattern, except before 'set', which writes it.
 */
export interface Task {
  kind: 'hits' | 'get' | 'set';
  handle: SharedHandle<unknown>;
  /** 8 for f64; any other size for `bytes(size)`. */
  elementBytes: number;
  pattern: PatternData;
}

export interface Job extends Task {
  worker: number;
  workers: number;
  millis: number;
  /** Counts the workers that have reached each of a job's barriers. */
  arrivals: Int32Array;
}

/** Times are on the process's monotonic clock, in nanoseconds. */
export interface Shift {
  operations: number;
  start: bigint;
  end: bigint;
}

export class Team {
  readonly #workers: Worker[] = [];
  readonly #millis: number;
  readonly #quick: boolean;

  /** The threads end with the row. */
  constructor(bench: Bench) {
    this.#quick = bench.quick;
    this.#millis = bench.quick ? 10 : 200;
    bench.defer(() => Promise.all(this.#workers.map((worker) => worker.terminate())));
  }

  /** Operations a second, of `workers` threads together. */
  async rate(wanted: number, task: Task): Promise<number> {
    const workers = this.#quick ? Math.min(wanted, 2) : wanted; // Threads take a while to start.
    while (this.#workers.length < workers) {
      this.#workers.push(new Worker(join(__dirname, 'team-worker.js')));
    }
    const arrivals = new Int32Array(new SharedArrayBuffer(8));
    const shifts = await Promise.all(
      this.#workers.slice(0, workers).map(async (thread, worker) => {
        const job: Job = { ...task, worker, workers, millis: this.#millis, arrivals };
        thread.postMessage(job);
        const [shift] = await once(thread, 'message');
        return shift as Shift;
      }),
    );
    const start = shifts.map((shift) => shift.start).reduce((a, b) => (a < b ? a : b));
    const end = shifts.map((shift) => shift.end).reduce((a, b) => (a > b ? a : b));
    const operations = shifts.reduce((total, shift) => total + shift.operations, 0);
    return operations / (Number(end - start) / 1e9);
  }
}
