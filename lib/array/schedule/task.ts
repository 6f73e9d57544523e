// Work that ends later. A promise can only be awaited, but a sync call may have to get such work
// done at once, without the event loop. So everything here can also be finished by blocking.

/** A result or a failure that is yet to come. */
export abstract class Outcome<R = unknown> {
  #state: { result: R } | { error: unknown } | undefined;
  readonly #listeners: (() => void)[] = [];

  get isOver(): boolean {
    return this.#state !== undefined;
  }

  /** Blocks until it is over. */
  abstract finish(): void;

  whenOver(listener: () => void): void {
    if (this.isOver) listener();
    else this.#listeners.push(listener);
  }

  /** Once it is over: returns its result, or throws its failure. */
  take(): R {
    const state = this.#state as { result: R } | { error: unknown };
    if ('error' in state) throw state.error;
    return state.result;
  }

  toPromise(): Promise<R> {
    return new Promise((resolve, reject) => {
      this.whenOver(() => {
        const state = this.#state as { result: R } | { error: unknown };
        if ('error' in state) reject(state.error);
        else resolve(state.result);
      });
    });
  }

  /** Only the first call counts. */
  protected settle(state: { result: R } | { error: unknown }): void {
    if (this.isOver) return;
    this.#state = state;
    const listeners = this.#listeners;
    for (let n = 0; n < listeners.length; n++) listeners[n]();
    listeners.length = 0;
  }
}

/** Like an async function, with `yield` to wait until an outcome is over. */
export type Routine<R> = Generator<Outcome, R, void>;

/** In a routine, `yield* resultOf(outcome)` is what `await promise` is in an async function. */
export function* resultOf<R>(outcome: Outcome<R>): Routine<R> {
  if (!outcome.isOver) yield outcome;
  return outcome.take();
}

export function* resultsOf<R>(outcomes: readonly Outcome<R>[]): Routine<R[]> {
  const results: R[] = [];
  for (const outcome of outcomes) results.push(yield* resultOf(outcome));
  return results;
}

/** A routine that is under way. */
export class Task<R = unknown> extends Outcome<R> {
  readonly #routine: Routine<R>;
  #awaited: Outcome | undefined;

  protected constructor(routine: Routine<R>) {
    super();
    this.#routine = routine;
  }

  /** Runs the routine now, as far as it gets without waiting, and from then on by itself. */
  static start<R>(routine: Routine<R>): Task<R> {
    const task = new Task(routine);
    task.resume();
    return task;
  }

  finish(): void {
    while (!this.isOver) {
      this.awaited?.finish();
      this.resume();
    }
  }

  /** The routine is not resumed again. */
  fail(error: unknown): void {
    this.settle({ error });
  }

  /** What the routine is waiting for, if that is not over yet. */
  protected get awaited(): Outcome | undefined {
    return this.#awaited?.isOver ? undefined : this.#awaited;
  }

  /** Is called whenever the routine may be able to go on. */
  protected resume(): void {
    while (!this.isOver && !this.awaited) this.step();
  }

  /** Runs the routine up to its next `yield`, and returns what that gave. */
  protected step(): Outcome | undefined {
    let next: IteratorResult<Outcome, R>;
    try {
      next = this.#routine.next();
    } catch (error) {
      return void this.fail(error);
    }
    if (next.done) return void this.settle({ result: next.value });
    this.#awaited = next.value;
    this.awaited?.whenOver(() => this.resume());
    return next.value;
  }
}

/** Is over as soon as anybody finishes it. */
export class Latch extends Outcome<void> {
  finish(): void {
    this.settle({ result: undefined });
  }
}
