// One async call, from when it is made until its promise settles.
import { onAbort } from '../../on-abort';
import { type Effect, Turn } from './call-queue';
import { originOfCaller } from './origins';
import { closedError, type Schedule } from './schedule';
import { AWAKE_MILLIS, keepLoopAwake, type Start, Submission } from './submission';
import { Pause, type Routine, Task } from './task';

export interface CallOptions {
  array: Schedule;
  /** On `array`. */
  effect: Effect;
  alsoReads?: readonly Schedule[];
  /**
   * How long its routine keeps later calls waiting. By default it holds up all until it returns. A
   * 'query' holds up only writes. A 'held' call has had its turn already, and holds up nothing.
   */
  kind?: 'query' | 'held';
  /** Sync calls on `array` throw until it has ended. */
  exclusive?: boolean;
  signal?: AbortSignal | undefined;
  /** It runs kernels, which are often done sooner than a sleeping thread wakes. */
  staysAwake?: boolean;
}

/** Runs when the call's turn has come. It returns a promise for whatever needs no place in line. */
export type CallRoutine<R> = (call: Call) => Routine<R | Promise<R>>;

/** Another thread's hold ends without a signal, so a call that it keeps away asks again. */
const RETRY_MILLIS = 5;

/** The caller has checked that the arrays are open, or goes on with a call that began earlier. */
export function runCall<R>(options: CallOptions, routine: CallRoutine<R>): Promise<R> {
  return new Call(options).run(routine);
}

/** The routine of the usual call, which gives the engine one piece of work. */
export function submitting<R = void>(start: Start<R>): CallRoutine<R> {
  return (call) => submitOne(call, start);
}

// Making a generator function takes microseconds, so those on a call's way are not closures.
function* submitOne<R>(call: Call, start: Start<R>): Routine<Promise<R>> {
  return (yield* call.submitWhenFree(start)).toPromise();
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

  async run<R>(routine: CallRoutine<R>): Promise<R> {
    const { array, exclusive = false, signal } = this.#options;
    signal?.throwIfAborted();
    const stopListening = signal && onAbort(signal, () => this.#abort(signal.reason));
    for (const schedule of this.#schedules) schedule.beginCall(exclusive && schedule === array);
    try {
      return await this.#begin(routine).toPromise();
    } finally {
      stopListening?.();
      for (const schedule of this.#schedules) schedule.endCall(exclusive && schedule === array);
    }
  }

  /** For a call that was a read when it was made, and has taken on a write while it waits. */
  becomeWriter(): void {
    this.#onlyReads = false;
    this.#turn?.widenEffect('writes');
  }

  submit<R = void>(start: Start<R>, effect = this.#options.effect): Submission<R> {
    this.#checkLive();
    const submission = new Submission(start);
    if (submission.wasDeclined) return submission;
    const readsFor = this.#onlyReads ? 'answer' : 'fetch';
    const purpose = effect === 'writes' ? 'write' : readsFor;
    for (const schedule of this.#schedules) schedule.track(submission, purpose);
    this.#submissions.add(submission);
    submission.whenOver(() => this.#submissions.delete(submission));
    if (this.#options.staysAwake) keepLoopAwake(submission, AWAKE_MILLIS.job);
    return submission;
  }

  /** For work that the engine declines while the array is being saved. */
  *submitWhenFree<R>(start: Start<R>): Routine<Submission<R>> {
    for (;;) {
      const submission = this.submit(start);
      if (!submission.wasDeclined) return submission;
      yield new Pause(RETRY_MILLIS);
    }
  }

  /** Waits until the call has had its turn, and the engine has done what it was given then. */
  *untilDone(): Routine<void> {
    if (this.#turn) yield this.#turn;
    yield* this.#submissions;
  }

  #begin<R>(routine: CallRoutine<R>): Task<R | Promise<R>> {
    const { array, kind } = this.#options;
    if (kind === 'held' || (kind === 'query' && !array.wouldWait)) return this.#startTask(routine);
    const queues = this.#schedules.map((schedule) => schedule.queue);
    for (const schedule of this.#schedules) schedule.openBatch?.finish();
    const turn = new Turn(this.#inTurn(routine), queues, originOfCaller());
    this.#turn = turn;
    turn.enter(this.#options.effect);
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
    if (this.#schedules.some((schedule) => schedule.isClosed)) throw closedError();
  }
}
