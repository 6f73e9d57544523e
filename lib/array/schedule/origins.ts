// Tells the calls that stem from earlier ones from calls that are new.
//
// Each call has an origin: a number of its own, or, if a callback makes it, the origin of the call
// that runs the callback. An array that is closing admits only calls whose origin is older than that.
import { AsyncLocalStorage } from 'node:async_hooks';
import { runningTurn } from './call-queue';

const visits = new AsyncLocalStorage<Visit>();
let openVisits = 0;
let lastOrigin = 0;

/** The origin of a call that is made now. */
export function originOfCaller(): number {
  return runningTurn()?.origin ?? visits.getStore()?.origin ?? ++lastOrigin;
}

/** Every call so far has an origin of at most this. */
export function newestOrigin(): number {
  return lastOrigin;
}

/** The run of an async visitor, whose calls keep their origin after an `await` too. */
export class Visit {
  /** Undefined once the visitor has ended: what it has left behind, such as a timer, is new. */
  origin: number | undefined = originOfCaller();

  run<R>(visitor: () => R): R {
    openVisits++;
    return visits.run(this, visitor);
  }

  /** Tracking a context slows every promise of the thread, so it stops with the last visit. */
  end(): void {
    if (this.origin === undefined) return;
    this.origin = undefined;
    if (--openVisits === 0) visits.disable();
  }
}
