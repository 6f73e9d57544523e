// What one thread has going on one array, and so whether a new call may go ahead.
import { codedError } from '../errors';
import { CallQueue, isInCallback } from './call-queue';
import type { Airspace, Flight } from './flight';
import { Windows } from './windows';

export function closedError(): Error {
  return codedError('ERR_VMA_CLOSED', 'The array is closed');
}

export class Order implements Airspace {
  /** The hit paths serve reads below index `limits[0]`, and writes below `limits[1]`. */
  readonly limits = new Float64Array(new ArrayBuffer(16));
  readonly queue = new CallQueue(() => this.#setLimits());
  /** For the reads of a save, which a sort at the head of `queue` may be waiting for. */
  readonly sideQueue = new CallQueue(() => {});
  readonly windows = new Windows(() => this.#setLimits());
  readonly flights = new Set<Flight<unknown>>();

  readonly #gauges: Int32Array;
  readonly #length: number;
  readonly #release: () => void;
  #state: 'open' | 'closing' | 'closed' = 'open';
  #pendingCalls = 0;
  #exclusiveCalls = 0;
  #asyncVisits = 0;
  #closed: Promise<void> | undefined;
  #onClosed: (() => void) | undefined;

  /** `release` gives up what the array holds, once nothing of this thread's uses it. */
  constructor(length: number, gauges: Int32Array, release: () => void) {
    this.#gauges = gauges;
    this.#length = length;
    this.#release = release;
    this.#setLimits();
  }

  get isClosed(): boolean {
    return this.#state === 'closed';
  }

  /** While the array is closing, only the callbacks of calls that came earlier may use it. */
  checkOpen(): void {
    if (this.#state === 'open') return;
    if (this.isClosed || !(isInCallback() || this.#asyncVisits > 0)) throw closedError();
  }

  /** Gives a sync call its turn: the engine gets all the async calls that it must follow. */
  admit(writes: boolean): void {
    this.checkOpen();
    if (this.#exclusiveCalls > 0 && !isInCallback()) {
      const message = 'A sort, scan or transform is pending on this array: await it first';
      throw codedError('ERR_VMA_BUSY', message);
    }
    if (this.isClear(writes)) return;
    this.queue.drain(writes);
    this.checkOpen(); // Their callbacks have run.
  }

  /** Whether `admit` would run no other call, and so no user's callback. */
  isClear(writes: boolean): boolean {
    return writes ? this.queue.isEmpty : !this.queue.hasWriters;
  }

  pump(): void {
    if (!this.queue.isEmpty) this.queue.pump();
    if (!this.sideQueue.isEmpty) this.sideQueue.pump();
  }

  /** `closeAsync` waits until each call has ended. */
  beginCall(isExclusive: boolean): void {
    this.#pendingCalls++;
    if (isExclusive) this.#countExclusive(1);
  }

  endCall(isExclusive: boolean): void {
    if (isExclusive) this.#countExclusive(-1);
    if (--this.#pendingCalls === 0 && this.#state === 'closing') this.close();
  }

  /** Awaits a visitor's promise. Nothing tells its calls from others, so all count as its own. */
  async awaitVisit<R>(visit: PromiseLike<R>): Promise<R> {
    this.#asyncVisits++;
    try {
      return await visit;
    } finally {
      this.#asyncVisits--;
    }
  }

  close(): void {
    if (this.isClosed) return;
    this.#setState('closing');
    // The accepted writes that came later than a callback's step can land only when it has returned.
    if (isInCallback() && !this.queue.isEmpty) return queueMicrotask(() => this.close());
    this.sideQueue.close(closedError);
    this.queue.close(closedError);
    if (this.isClosed) return; // A callback has done it.

    this.#setState('closed');
    for (const flight of this.flights) if (!flight.isAccepted) flight.cancel(closedError());
    for (const flight of this.flights) flight.finish();
    this.#release();
    this.#onClosed?.();
  }

  closeAsync(): Promise<void> {
    if (this.isClosed) return Promise.resolve();
    this.#closed ??= new Promise((resolve) => (this.#onClosed = resolve));
    this.#setState('closing');
    if (this.#pendingCalls === 0) this.close();
    return this.#closed;
  }

  #setState(state: 'closing' | 'closed'): void {
    this.#state = state;
    this.#setLimits();
  }

  #countExclusive(change: 1 | -1): void {
    this.#exclusiveCalls += change;
    this.#setLimits();
  }

  // A hit must not overtake queued work.
  #setLimits(): void {
    const mayRead = this.#state === 'open' && this.#exclusiveCalls === 0 && !this.queue.hasWriters;
    const mayWrite = mayRead && this.queue.isEmpty;
    this.limits[0] = mayRead ? this.#length : 0;
    this.limits[1] = mayWrite ? Math.min(this.#length, this.windows.lowestIndex) : 0;
    for (const n of [0, 1]) this.#gauges[n] = Math.min(this.limits[n], 2 ** 31 - 1);
  }
}
