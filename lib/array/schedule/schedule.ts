// What one thread has going on one array, and so whether a new call may go ahead.
import { codedError } from '../../errors';
import { beforeExit } from '../../native';
import { CallQueue, runningTurn } from './call-queue';
import { newestOrigin, originOfCaller } from './origins';
import type { ElementSet } from './queued-writes';
import { RangeGuards } from './range-guards';
import type { Submission } from './submission';
import type { Outcome } from './task';

/**
 * The engine searches its claims one by one, so further calls wait in the queue. Reads that overtake
 * have as many places again, so that neither kind can starve the other.
 */
const MAX_CALLS_UNDER_WAY = 64;
/** Appends can't wait in the queue, since each has to claim its range at once. */
const MAX_APPENDS_UNDER_WAY = 1024;

/**
 * `close()` lets only a write land. The thread's exit cancels only an answer, which nobody could get.
 * A fetch brings what its call may then change.
 */
export type Purpose = 'write' | 'fetch' | 'answer';

interface ScheduledArray {
  length: number;
  shared: boolean;
  gauges: Int32Array;
  maxPendingCalls: number;
}

interface Resources {
  /** Gives up what the queries have held, once they have all been stopped. */
  releaseHolds(): void;
  /** Gives up what the array holds, once nothing of this thread's uses it. */
  release(): void;
}

/** Those with calls that have not ended. */
const busySchedules = new Set<Schedule>();
beforeExit(() => busySchedules.forEach((schedule) => schedule.prepareForExit()));

export class Schedule {
  /**
   * The hit paths serve reads below index `limits[0]`, and writes below `limits[1]`. The length is
   * `limits[2]`, and `push` may raise all three by itself, up to `limits[3]`.
   */
  readonly limits = new Float64Array(new ArrayBuffer(32));
  readonly queue = new CallQueue(() => this.#setLimits());
  readonly guards = new RangeGuards(() => this.#setLimits());
  /** The queue's last turn waits for this while small calls can still join it. */
  openBatch: Outcome | undefined;
  /** Is called once, just before a callback's next call on this array takes its place. */
  beforeCallFromCallback: (() => void) | undefined;
  /** The user's async calls that have not ended. */
  pendingCalls = 0;
  /** What errors call the array. */
  noun: 'array' | 'table' = 'array';
  readonly closedError = (): Error => codedError('ERR_VMA_CLOSED', `The ${this.noun} is closed`);

  /** What the engine has, oldest first. */
  readonly #submissions = new Map<Submission, Purpose>();
  /** Those of them that write and have overtaken the queue, as only appends do. */
  readonly #appends = new Set<Submission>();
  readonly #isShared: boolean;
  readonly #gauges: Int32Array;
  readonly #resources: Resources;
  #capacity = 0;
  #maxPendingCalls: number;
  #state: 'open' | 'closing' | 'closed' = 'open';
  #lastOriginAdmitted = Infinity;
  #workUnderWay = 0;
  #overtakers = 0;
  #sendHeldReads: (() => void) | undefined;
  #closed: Promise<void> | undefined;
  #onClosed: (() => void) | undefined;

  constructor({ length, shared, gauges, maxPendingCalls }: ScheduledArray, resources: Resources) {
    this.#maxPendingCalls = maxPendingCalls;
    this.#isShared = shared;
    this.#gauges = gauges;
    this.limits[2] = length;
    this.#resources = resources;
    this.#setLimits();
  }

  get length(): number {
    return this.limits[2];
  }

  /** So many elements are known to have VRAM. */
  get capacity(): number {
    return this.#capacity;
  }

  setLength(length: number, capacity = this.#capacity): void {
    this.limits[2] = length;
    this.#capacity = capacity;
    this.#setLimits();
  }

  /** False from the call of `close` or `closeAsync` on. */
  get isOpen(): boolean {
    return this.#state === 'open';
  }

  get isClosed(): boolean {
    return this.#state === 'closed';
  }

  /** What a call must wait for because too many are under way, if they are. */
  get congestion(): Outcome | undefined {
    const underWay = this.#submissions.size - this.#overtakers + this.queue.queryCount;
    if (underWay < MAX_CALLS_UNDER_WAY) return undefined;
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
    if (this.isClosed || originOfCaller() > this.#lastOriginAdmitted) throw this.closedError();
  }

  /**
   * Gives a sync call its turn: the engine gets all the async calls that it must follow. A read that
   * names its elements follows only the writes to those.
   */
  admit(writes: boolean, onlyReads?: number | ElementSet): void {
    this.checkOpen();
    const goesAhead = onlyReads !== undefined && this.queue.writes.leavesAlone(onlyReads);
    if (!goesAhead && !this.isClear(writes)) {
      this.#noteCall();
      this.queue.drain(writes);
      this.checkOpen(); // Their callbacks have run.
    }
    if (writes) this.sendReads();
  }

  /** Comes just before an async call enters the queue. */
  makeWayForCall(): void {
    this.#noteCall();
    const { openBatch } = this;
    this.openBatch = undefined;
    openBatch?.finish();
  }

  /** Whether an async read of these elements may go to the engine ahead of the queue. */
  mayOvertake(elements: number | ElementSet): boolean {
    const reads = this.#overtakers - this.#appends.size;
    return reads < MAX_CALLS_UNDER_WAY && this.queue.writes.leavesAlone(elements);
  }

  /** Waits for the oldest append, if there are too many. That has mostly landed long ago. */
  makeRoomForAppend(): void {
    if (this.#appends.size >= MAX_APPENDS_UNDER_WAY) this.#appends.values().next().value?.finish();
  }

  /** For overtaking reads that wait for company. `send` is called before any write, at the latest. */
  holdReads(send: () => void): void {
    this.sendReads();
    this.beginWork();
    this.#sendHeldReads = send;
    this.#setLimits();
  }

  sendReads(): void {
    const send = this.#sendHeldReads;
    if (!send) return;
    this.#sendHeldReads = undefined;
    this.#setLimits();
    send();
    this.endWork();
  }

  /** Whether `admit` would run no other call, and so no user's callback. */
  isClear(writes: boolean): boolean {
    return this.queue.isClearFor(writes);
  }

  track(submission: Submission, purpose: Purpose, overtakes: boolean): void {
    this.#submissions.set(submission, purpose);
    if (overtakes) this.#overtakers++;
    if (overtakes && purpose === 'write') this.#appends.add(submission);
    submission.whenOver(() => {
      this.#submissions.delete(submission);
      if (overtakes) this.#overtakers--;
      this.#appends.delete(submission);
    });
  }

  checkRoomForCall(): void {
    if (this.pendingCalls < this.#maxPendingCalls) return;
    const message = `${this.pendingCalls} calls are pending, which is as many as maxPendingCalls allows`;
    throw codedError('ERR_VMA_BUSY', message);
  }

  withoutLimit<R>(makeCall: () => R): R {
    const limit = this.#maxPendingCalls;
    this.#maxPendingCalls = Infinity;
    try {
      return makeCall();
    } finally {
      this.#maxPendingCalls = limit;
    }
  }

  addPending(): void {
    this.checkRoomForCall();
    this.pendingCalls++;
  }

  /** `closeAsync` waits until all work has ended. */
  beginWork(): void {
    if (this.#workUnderWay++ === 0) busySchedules.add(this);
  }

  endWork(): void {
    if (--this.#workUnderWay > 0) return;
    busySchedules.delete(this);
    if (this.#state === 'closing') this.close();
  }

  /** Other threads may outlive this one, so the engine gets the writes to a shared array. */
  prepareForExit(): void {
    if (this.isClosed) return; // It is still busy until its calls' promises have settled.
    this.#cancel(['answer']);
    this.#stopQueries();
    if (this.#isShared && !runningTurn())
      this.queue.submitWrites(this.closedError, 'up to a visitor');
  }

  close(): void {
    if (this.isClosed) return;
    this.#beginClosing();
    // The writes behind a running callback can land only when it has returned.
    if (runningTurn() && !this.queue.isEmpty) return queueMicrotask(() => this.close());
    this.#stopQueries();
    this.queue.submitWrites(this.closedError, 'all');
    this.sendReads();
    if (this.isClosed) return; // A callback has done it.

    this.#state = 'closed';
    this.#cancel(['fetch', 'answer']);
    for (const submission of this.#submissions.keys()) submission.finish();
    this.#resources.release();
    this.#onClosed?.();
  }

  closeAsync(): Promise<void> {
    if (this.isClosed) return Promise.resolve();
    this.#closed ??= new Promise((resolve) => (this.#onClosed = resolve));
    this.#beginClosing();
    if (this.#workUnderWay === 0) this.close();
    return this.#closed;
  }

  #stopQueries(): void {
    this.queue.failQueries(this.closedError);
    this.#resources.releaseHolds();
  }

  #noteCall(): void {
    const notify = this.beforeCallFromCallback;
    if (!notify || !runningTurn()) return;
    this.beforeCallFromCallback = undefined;
    notify();
  }

  // The newest go first, so that none begins because one before it was cancelled.
  #cancel(purposes: readonly Purpose[]): void {
    for (const [submission, purpose] of [...this.#submissions].reverse()) {
      if (purposes.includes(purpose)) submission.cancel(this.closedError());
    }
  }

  #beginClosing(): void {
    if (this.#state !== 'open') return;
    this.#state = 'closing';
    this.#lastOriginAdmitted = newestOrigin();
    this.#setLimits();
  }

  // A hit must not overtake queued work.
  #setLimits(): void {
    const mayRead = this.#state === 'open' && this.isClear(false);
    const mayWrite = mayRead && this.isClear(true) && !this.#sendHeldReads;
    this.limits[0] = mayRead ? this.length : 0;
    this.limits[1] = mayWrite ? Math.min(this.length, this.guards.lowestIndex) : 0;
    this.limits[3] = mayWrite && this.guards.lowestIndex === Infinity ? this.#capacity : 0;
    this.#gauges[0] = Math.min(this.limits[0], 2 ** 31 - 1);
    this.#gauges[1] = Math.min(this.limits[1], 2 ** 31 - 1);
  }
}
