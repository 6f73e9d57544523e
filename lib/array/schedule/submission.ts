import { type Done, loadAddon, type Ticket } from '../../native';
import { Outcome } from './task';

/** Hands work to the engine. */
export type Start<R> = (done: Done<R>) => Ticket;

/** How long it is worth staying awake for each kind of work. */
export const AWAKE_MILLIS = { lookup: 0.5, batch: 2, job: 8 } as const;

/** The newest work that is waited for, and until when. */
let awakeFor: { outcome: Outcome; deadline: number } | undefined;

/**
 * Keeps the event loop turning until the outcome is over, for `millis` at most. Waking the loop from
 * sleep takes 100 µs on a server, in which a card reads 300 MB.
 */
export function keepLoopAwake(outcome: Outcome, millis: number): void {
  if (!awakeFor) setImmediate(turnLoop);
  awakeFor = { outcome, deadline: performance.now() + millis };
}

function turnLoop(): void {
  if (isWorthWaiting()) loadAddon().poll();
  if (isWorthWaiting()) setImmediate(turnLoop);
  else awakeFor = undefined;
}

function isWorthWaiting(): boolean {
  return !!awakeFor && !awakeFor.outcome.isOver && performance.now() < awakeFor.deadline;
}

/** Work that the engine has. It runs to its end without JavaScript. */
export class Submission<R = unknown> extends Outcome<R> {
  readonly #ticket: Ticket;
  #cancellation: { error: unknown } | undefined;

  constructor(start: Start<R>) {
    super();
    this.#ticket = start((error, result) => {
      this.settle(this.#cancellation ?? (error ? { error } : { result }));
    });
  }

  finish(): void {
    if (!this.isOver) loadAddon().finish(this.#ticket);
  }

  /** Skips what has not begun. When the rest has ended, it fails with `error`. */
  cancel(error: unknown): void {
    if (this.isOver) return;
    this.#cancellation ??= { error };
    loadAddon().cancel(this.#ticket);
  }
}
