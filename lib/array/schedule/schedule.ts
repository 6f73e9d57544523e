// What one thread has going on one array, and so whether a new call may go ahead.
import { codedError } from '../../errors';
import { beforeExit } from '../../native';
import { CallQueue, runningTurn } from './call-queue';
import { newestOrigin, originOfCaller } from './origins';
import { RangeGuards } from './range-guards';
import type { Submission } from './submission';
import type { Outcome } from './task';

/** The engine searches its claims one by one, so further calls wait in the queue. */
const MAX_CALLS_UNDER_WAY = 64;

/**
 * `close()` lets only a write land. The thread's exit cancels only an answer, which nobody could get.
 * A fetch brings what its call may then change.
 */
export type Purpose = 'write' | 'fetch' | 'answer';

/** Those with calls that have not ended. */
const busySchedules = new Set<Schedule>();
beforeExit(() => busySchedules.forEach((schedule) => schedule.prepareForExit()));

export function closedError(): Error {
  return codedError('ERR_VMA_CLOSED', 'The array is closed');
}

export class Schedule {
  /** The hit paths serve reads below index `limits[0]`, and writes below `limits[1]`. */
  readonly limits = new Float64Array(new ArrayBuffer(16));
  readonly queue = new CallQueue(() => this.#setLimits());
  readonly guards = new RangeGuards(() => this.#setLimits());
  /** A batch of single elements that calls can still join. Any other call finishes it. */
  openBatch: Outcome | undefined;

  /** What the engine has, oldest first. */
  readonly #submissions = new Map<Submission, Purpose>();
  readonly #isShared: boolean;
  readonly #gauges: Int32Array;
  readonly #length: number;
  readonly #release: () => void;
  #state: 'open' | 'closing' | 'closed' = 'open';
  #lastOriginAdmitted = Infinity;
  #pendingCalls = 0;
  #exclusiveCalls = 0;
  #closed: Promise<void> | undefined;
  #onClosed: (() => void) | undefined;

  /** `release` gives up what the array holds, once nothing of this thread's uses it. */
  constructor(
    { length, shared, gauges }: { length: number; shared: boolean; gauges: Int32Array },
    release: () => void,
  ) {
    this.#isShared = shared;
    this.#gauges = gauges;
    this.#length = length;
    this.#release = release;
    this.#setLimits();
  }

  get isClosed(): boolean {
    return this.#state === 'closed';
  }

  /** What a call must wait for because too many are under way, if they are. */
  get congestion(): Outcome | undefined {
    if (this.#submissions.size + this.queue.queryCount < MAX_CALLS_UNDER_WAY) return undefined;
    return this.#submissions.keys().next().value ?? this.queue.firstQuery;
  }

  /**
   * Whether an async call on this array alone would reach the engine only later. It must then copy
   * the arguments that its caller could still change.
   */
  get wouldWait(): boolean {
    return !this.queue.admitsAtOnce || this.congestion !== undefined;
  }

  /** While the array is closing, only the callbacks of calls that came earlier may use it. */
  checkOpen(): void {
    if (this.#state === 'open') return;
    if (this.isClosed || originOfCaller() > this.#lastOriginAdmitted) throw closedError();
  }

  /** Gives a sync call its turn: the engine gets all the async calls that it must follow. */
  admit(writes: boolean): void {
    this.checkOpen();
    if (this.#exclusiveCalls > 0 && !runningTurn()) {
      const message = 'A sort, scan or transform is pending on this array: await it first';
      throw codedError('ERR_VMA_BUSY', message);
    }
    if (this.isClear(writes)) return;
    this.queue.drain(writes);
    this.checkOpen(); // Their callbacks have run.
  }

  /** Whether `admit` would run no other call, and so no user's callback. */
  isClear(writes: boolean): boolean {
    return this.queue.isClearFor(writes);
  }

  track(submission: Submission, purpose: Purpose): void {
    this.#submissions.set(submission, purpose);
    submission.whenOver(() => this.#submissions.delete(submission));
  }

  /** `closeAsync` waits until each call has ended. */
  beginCall(isExclusive: boolean): void {
    if (this.#pendingCalls++ === 0) busySchedules.add(this);
    if (isExclusive) this.#countExclusive(1);
  }

  endCall(isExclusive: boolean): void {
    if (isExclusive) this.#countExclusive(-1);
    if (--this.#pendingCalls > 0) return;
    busySchedules.delete(this);
    if (this.#state === 'closing') this.close();
  }

  /** Other threads may outlive this one, so the engine gets the writes to a shared array. */
  prepareForExit(): void {
    this.#cancel(['answer']);
    this.queue.failQueries(closedError);
    if (this.#isShared && !runningTurn()) this.queue.submitWrites(closedError, 'up to a visitor');
  }

  close(): void {
    if (this.isClosed) return;
    this.#beginClosing();
    // The writes behind a running callback can land only when it has returned.
    if (runningTurn() && !this.queue.isEmpty) return queueMicrotask(() => this.close());
    this.queue.failQueries(closedError);
    this.queue.submitWrites(closedError, 'all');
    if (this.isClosed) return; // A callback has done it.

    this.#state = 'closed';
    this.#cancel(['fetch', 'answer']);
    for (const submission of this.#submissions.keys()) submission.finish();
    this.#release();
    this.#onClosed?.();
  }

  closeAsync(): Promise<void> {
    if (this.isClosed) return Promise.resolve();
    this.#closed ??= new Promise((resolve) => (this.#onClosed = resolve));
    this.#beginClosing();
    if (this.#pendingCalls === 0) this.close();
    return this.#closed;
  }

  // The newest go first, so that none begins because one before it was cancelled.
  #cancel(purposes: readonly Purpose[]): void {
    for (const [submission, purpose] of [...this.#submissions].reverse()) {
      if (purposes.includes(purpose)) submission.cancel(closedError());
    }
  }

  #beginClosing(): void {
    if (this.#state !== 'open') return;
    this.#state = 'closing';
    this.#lastOriginAdmitted = newestOrigin();
    this.#setLimits();
  }

  #countExclusive(change: 1 | -1): void {
    this.#exclusiveCalls += change;
    this.#setLimits();
  }

  // A hit must not overtake queued work.
  #setLimits(): void {
    const mayRead = this.#state === 'open' && this.#exclusiveCalls === 0 && this.isClear(false);
    const mayWrite = mayRead && this.isClear(true);
    this.limits[0] = mayRead ? this.#length : 0;
    this.limits[1] = mayWrite ? Math.min(this.#length, this.guards.lowestIndex) : 0;
    this.#gauges[0] = Math.min(this.limits[0], 2 ** 31 - 1);
    this.#gauges[1] = Math.min(this.limits[1], 2 ** 31 - 1);
  }
}
