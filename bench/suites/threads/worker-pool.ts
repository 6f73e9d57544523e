// Worker threads that all work on one shared array for a fixed time.
import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { SharedHandle } from 'virtual-multi-array';
import type { PatternData } from '../../data/pattern';
import type { Bench } from '../../harness/bench';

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

/** One worker's part in a task. */
export interface Assignment extends Task {
  worker: number;
  workers: number;
  millis: number;
  /** Counts the workers that have reached each of an assignment's barriers. */
  arrivals: Int32Array;
}

/** Times are on the process's monotonic clock, in nanoseconds. */
export interface Timing {
  operations: number;
  start: bigint;
  end: bigint;
}

export class WorkerPool {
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
      this.#workers.push(new Worker(join(__dirname, 'pool-worker.js')));
    }
    const arrivals = new Int32Array(new SharedArrayBuffer(8));
    const timings = await Promise.all(
      this.#workers.slice(0, workers).map(async (thread, worker) => {
        const assignment: Assignment = { ...task, worker, workers, millis: this.#millis, arrivals };
        thread.postMessage(assignment);
        const [timing] = await once(thread, 'message');
        return timing as Timing;
      }),
    );
    const start = timings.map((timing) => timing.start).reduce((a, b) => (a < b ? a : b));
    const end = timings.map((timing) => timing.end).reduce((a, b) => (a > b ? a : b));
    const operations = timings.reduce((total, timing) => total + timing.operations, 0);
    return operations / (Number(end - start) / 1e9);
  }
}
