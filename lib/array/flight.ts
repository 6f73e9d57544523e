import { type Done, loadAddon, type Ticket } from '../native';

/** Something that a queued call waits for. It sees to it that the queue is pumped when it is over. */
export interface Wait {
  readonly isOver: boolean;
  /** Blocks until it is over, if it can end without the event loop. */
  finish(): void;
}

/** An array's list of the flights that use it. */
export interface Airspace {
  readonly flights: Set<Flight<unknown>>;
  pump(): void;
}

const AWAKE_MILLIS = 8;
let awakeFor: { wait: Wait; deadline: number } | undefined;

/**
 * Keeps the event loop turning, for a moment at most. Waking it from sleep takes 100 µs on a server,
 * in which a card reads 300 MB.
 */
export function keepLoopAwake(wait: Wait): void {
  if (!awakeFor) setImmediate(turnLoop);
  awakeFor = { wait, deadline: performance.now() + AWAKE_MILLIS };
}

function turnLoop(): void {
  if (awakeFor && !awakeFor.wait.isOver && performance.now() < awakeFor.deadline) {
    setImmediate(turnLoop);
  } else {
    awakeFor = undefined;
  }
}

/** An operation that the engine has. It runs to its end without JavaScript. */
export class Flight<R = void> implements Wait {
  /** `close()` lets it land. */
  readonly isAccepted: boolean;
  readonly #arrays: readonly Airspace[];
  #ticket: Ticket | undefined;
  #outcome: { result: R } | { error: unknown } | undefined;
  #cancellation: { error: unknown } | undefined;
  #ended: Promise<void> | undefined;
  #onEnd: (() => void) | undefined;

  private constructor(arrays: readonly Airspace[], isAccepted: boolean) {
    this.#arrays = arrays;
    this.isAccepted = isAccepted;
  }

  /** Gives undefined where `start` does: the engine has declined the operation for now. */
  static launch<R>(
    arrays: readonly Airspace[],
    isAccepted: boolean,
    start: (done: Done<R>) => Ticket | undefined,
  ): Flight<R> | undefined {
    const flight = new Flight<R>(arrays, isAccepted);
    flight.#ticket = start((error, result) => flight.#end(error ? { error } : { result }));
    if (flight.#ticket === undefined) return undefined;
    for (const array of arrays) array.flights.add(flight);
    return flight;
  }

  get isOver(): boolean {
    return this.#outcome !== undefined;
  }

  /** Never rejects. */
  get ended(): Promise<void> {
    return (this.#ended ??= new Promise((resolve) => {
      if (this.isOver) resolve();
      else this.#onEnd = resolve;
    }));
  }

  /** Once it is over: returns its result, or throws its failure. */
  take(): R {
    const outcome = this.#outcome as { result: R } | { error: unknown };
    if ('error' in outcome) throw outcome.error;
    return outcome.result;
  }

  async result(): Promise<R> {
    await this.ended;
    return this.take();
  }

  finish(): void {
    if (!this.isOver) loadAddon().finish(this.#ticket as Ticket);
  }

  /** Skips what has not begun. When the rest has ended, the flight fails with `error`. */
  cancel(error: unknown): void {
    if (this.isOver) return;
    this.#cancellation ??= { error };
    loadAddon().cancel(this.#ticket as Ticket);
  }

  #end(outcome: { result: R } | { error: unknown }): void {
    this.#outcome = this.#cancellation ?? outcome;
    this.#onEnd?.();
    for (const array of this.#arrays) array.flights.delete(this);
    for (const array of this.#arrays) array.pump();
  }
}
