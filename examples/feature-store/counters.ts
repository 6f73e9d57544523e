// Worker threads that count events in the shared table.
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { SharedTableHandle } from 'virtual-multi-array';
import type { User, UserEvent } from './features';

export interface Job {
  ticket: number;
  events: UserEvent[];
}

export interface Receipt {
  ticket: number;
  error?: Error;
}

export class Counters {
  readonly #workers: Worker[];
  readonly #waiting = new Map<number, (error?: Error) => void>();
  #tickets = 0;

  constructor(handle: SharedTableHandle<User, 'id'>, threads: number) {
    this.#workers = Array.from({ length: threads }, () =>
      new Worker(join(__dirname, 'counter-worker.js'), { workerData: handle }).on(
        'message',
        ({ ticket, error }: Receipt) => this.#waiting.get(ticket)?.(error),
      ),
    );
  }

  /** Resolves when every thread can see the new counts. */
  count(events: UserEvent[]): Promise<void> {
    const ticket = this.#tickets++;
    this.#workers[ticket % this.#workers.length].postMessage({ ticket, events } satisfies Job);
    return new Promise((resolve, reject) => {
      this.#waiting.set(ticket, (error) => {
        this.#waiting.delete(ticket);
        if (error) reject(error);
        else resolve();
      });
    });
  }

  /** Call it when no count is pending. */
  async close(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }
}
