// One async call, from when it is made until its promise settles.
import { onAbort } from '../../util/on-abort';
import { type Effect, Turn } from './call-queue';
import { originOfCaller } from './origins';
import type { ElementSet } from './queued-writes';
import type { Schedule } from './schedule';
import { keepLoopAwake, type Start, Submission } from './submission';
import { type Routine, Task } from './task';

export interface CallOptions {
  array: Schedule;
  /** On `array`. */
  effect: Effect;
  /** Where this is known, reads of other elements don't wait for it. */
  writesOnly?: ElementSet | undefined;
  alsoReads?: readonly Schedule[] | undefined;
  /**
   * How long its routine keeps later calls waiting. By default it holds up all until it returns. A
   * 'query' holds up only writes. An 'overtaking' call, which is an append or a read that
   * `Schedule.mayOvertake` has allowed, gives the engine its work at once, and holds up nothing.
   */
  kind?: 'query' | 'overtaking' | undefined;
  /** It does work for calls that were admitted earlier, and so is neither counted nor refused. */
  isPart?: boolean;
  signal?: AbortSignal | undefined;
  /** For work that is often done sooner than a sleeping thread wakes: see `keepLoopAwake`. */
  awakeMillis?: number | undefined;
}

/** Runs when the call's turn has come. It returns a promise for whatever needs no place in line. */
export type CallRoutine<R> = (call: Call) => Routine<R | Promise<R>>;

/** The caller has checked that the arrays are open, or goes on with a call that began earlier. */
export function runCall<R>(options: CallOptions, routine: CallRoutine<R>): Promise<R> {
  return new Call(options).run(routine);
}

/** The routine of the usual call, which gives the engine one piece of work. */
export function submitting<R = void>(start: Start<R>): CallRoutine<R> {
  return (call) => submitOne(call, start);
}

// Making a generator function takes microseconds, so those on a call's way are not closures.
// eslint-disable-next-line require-yield -- It needs its turn, and waits for nothing else.
function* submitOne<R>(call: Call, start: Start<R>): Routine<Promise<R>> {
  return call.submit(start).toPromise();
}

export class Call {
  readonly #options: CallOptions;
  readonly #schedules: readonly Schedule[];
  readonly #submissions = new Set<Submission>();
  #onlyReads: boolean;
  #turn: Turn | undefined;
  /** The routine, where it runs outside the queues. */
  #task: Task | undefined;

  constructor(options: CallOptions) {
    const { array, alsoReads } = options;
    this.#options = options;
    this.#onlyReads = options.effect === 'reads';
    this.#schedules = alsoReads ? [...new Set([array, ...alsoReads])] : [array];
  }

  /** Whether it comes before a call that is made now. */
  get isEarlier(): boolean {
    return this.#turn?.isEarlier ?? true;
  }

  get hasHadTurn(): boolean {
    return this.#turn?.isOver ?? true;
  }

  async run<R>(routine: CallRoutine<R>): Promise<R> {
    const { array, isPart, signal } = this.#options;
    signal?.throwIfAborted();
    if (!isPart) array.addPending();
    const stopListening = signal && onAbort(signal, () => this.#abort(signal.reason));
    for (const schedule of this.#schedules) schedule.beginWork();
    try {
      return await this.#begin(routine).toPromise();
    } finally {
      stopListening?.();
      if (!isPart) array.pendingCalls--;
      for (const schedule of this.#schedules) schedule.endWork();
    }
  }

  /** For a call that takes on writes while it waits: to this element, or without one, to any. */
  noteWrite(index?: number): void {
    this.#onlyReads = false;
    this.#turn?.noteWrite(index);
  }

  /** For a call that takes on a user's callback while it waits. */
  noteCallback(): void {
    this.#turn?.noteCallback();
  }

  submit<R = void>(start: Start<R>, effect = this.#options.effect): Submission<R> {
    const { array, kind, awakeMillis } = this.#options;
    this.#checkLive();
    if (effect === 'writes') array.sendReads();
    const submission = new Submission(start);
    const readsFor = this.#onlyReads ? 'answer' : 'fetch';
    const purpose = effect === 'writes' ? 'write' : readsFor;
    for (const schedule of this.#schedules) {
      schedule.track(submission, purpose, kind === 'overtaking');
    }
    this.#submissions.add(submission);
    submission.whenOver(() => this.#submissions.delete(submission));
    if (awakeMillis) keepLoopAwake(submission, awakeMillis);
    return submission;
  }

  /** Waits until the call has had its turn, and the engine has done what it was given then. */
  *untilDone(): Routine<void> {
    if (this.#turn) yield this.#turn;
    yield* this.#submissions;
  }

  #begin<R>(routine: CallRoutine<R>): Task<R | Promise<R>> {
    const { array, kind, effect, writesOnly } = this.#options;
    if (kind === 'overtaking' || (kind === 'query' && !array.wouldWait)) {
      return this.#startTask(routine);
    }
    const queues = this.#schedules.map((schedule) => schedule.queue);
    for (const schedule of this.#schedules) schedule.makeWayForCall();
    const turn = new Turn(this.#inTurn(routine), queues, originOfCaller());
    this.#turn = turn;
    turn.enter(effect, writesOnly);
    return turn;
  }

  *#inTurn<R>(routine: CallRoutine<R>): Routine<R | Promise<R>> {
    for (const schedule of this.#schedules) {
      while (schedule.congestion) yield schedule.congestion;
    }
    this.#checkLive();
    if (this.#options.kind !== 'query') return yield* routine(this);
    return this.#startTask(routine).toPromise() as Promise<R>;
  }

  #startTask<R>(routine: CallRoutine<R>): Task<R | Promise<R>> {
    const task = Task.start(routine(this));
    this.#task = task;
    if (this.#options.kind === 'query') this.#options.array.queue.addQuery(task);
    return task;
  }

  #abort(reason: unknown): void {
    for (const submission of this.#submissions) submission.cancel(reason);
    (this.#task ?? this.#turn)?.fail(reason);
  }

  #checkLive(): void {
    this.#options.signal?.throwIfAborted();
    const closed = this.#schedules.find((schedule) => schedule.isClosed);
    if (closed) throw closed.closedError();
  }
}
