// Async calls. Each is a plan: a generator that runs when the call heads its arrays' queues, and
// keeps that place across every `yield`. Later calls go ahead when it returns.
import type { Done, Ticket } from '../native';
import { CallQueue, type Effect, READS, type Step, WRITES } from './call-queue';
import { Flight, keepLoopAwake, type Wait } from './flight';
import { closedError, type Order } from './order';

export type Plan<R> = Generator<Wait, R, void>;

export interface CallOptions {
  /** The array that the call changes. */
  writes?: Order;
  reads?: readonly Order[];
  /** Sync calls on `writes` throw until it has ended. */
  exclusive?: boolean;
  /** Default: WRITES with `writes`, else READS. */
  effect?: Effect;
  signal?: AbortSignal | undefined;
  /** It runs kernels, which are often done sooner than a sleeping thread wakes. */
  staysAwake?: boolean;
  /** It belongs to a call that has had its turn, and goes round the queue: see hold.ts. */
  isHeld?: boolean;
}

/** The engine searches its claims one by one, so further calls wait in the queue. */
const MAX_FLIGHTS = 64;
/** Another thread's hold ends without a signal, so a call that it keeps away asks again. */
const RETRY_MILLIS = 5;

/**
 * Whether a call on this array alone would have to wait. Making it may then run earlier calls'
 * callbacks, so it must first copy what it has borrowed.
 */
export function wouldWait({ queue, flights }: Order): boolean {
  return queue.holdsUpNewSteps || flights.size >= MAX_FLIGHTS;
}

/** The usual call, of one operation. `start` runs at the call's turn. */
export function runOperation<R = void>(
  options: CallOptions,
  start: (done: Done<R>) => Ticket | undefined,
): Promise<R> {
  return runCall(options, function* (call) {
    return (yield* call.launchWhenFree(start)).result();
  });
}

/** The caller has checked that the arrays are open, or goes on with a call that began earlier. */
export function runCall<R>(
  options: CallOptions,
  plan: (call: Call) => Plan<R | Promise<R>>,
): Promise<R> {
  return new Call(options).run(plan);
}

/** Keeps the call's place until the flight has ended. */
export function* landing<R>(flight: Flight<R>): Plan<R> {
  yield flight;
  return flight.take();
}

export class Call {
  readonly #options: CallOptions;
  readonly #orders: readonly Order[];
  readonly #effect: Effect;
  #flight: Flight<unknown> | undefined;

  constructor(options: CallOptions) {
    const { writes, reads = [] } = options;
    this.#options = options;
    this.#orders = [...new Set(writes ? [writes, ...reads] : reads)];
    this.#effect = options.effect ?? (writes ? WRITES : READS);
  }

  launch<R = void>(start: (done: Done<R>) => Ticket, effect = this.#effect): Flight<R> {
    return this.#tryToLaunch(start, effect) as Flight<R>;
  }

  /** For an operation that the engine declines while the array is being saved. */
  *launchWhenFree<R>(start: (done: Done<R>) => Ticket | undefined): Plan<Flight<R>> {
    for (;;) {
      const flight = this.#tryToLaunch(start, this.#effect);
      if (flight) return flight;
      const pause = { isOver: false, finish: (): void => {} };
      setTimeout(() => {
        pause.isOver = true;
        this.#pump();
      }, RETRY_MILLIS);
      yield pause;
    }
  }

  async run<R>(plan: (call: Call) => Plan<R | Promise<R>>): Promise<R> {
    const { signal, writes, exclusive = false, isHeld } = this.#options;
    signal?.throwIfAborted();
    let onAbort = (): void => {};
    for (const order of this.#orders) order.beginCall(exclusive && order === writes);
    try {
      return await new Promise<R>((resolve, reject) => {
        const step = stepThrough(this.#inTurn(plan), resolve, reject);
        onAbort = () => this.#abort(step);
        signal?.addEventListener('abort', onAbort);
        const queues = this.#orders.map((order) => (isHeld ? order.sideQueue : order.queue));
        CallQueue.add(step, queues, this.#effect);
      });
    } finally {
      signal?.removeEventListener('abort', onAbort);
      for (const order of this.#orders) order.endCall(exclusive && order === writes);
    }
  }

  *#inTurn<R>(plan: (call: Call) => Plan<R>): Plan<R> {
    for (const { flights } of this.#orders) {
      for (const oldest of flights) {
        if (flights.size < MAX_FLIGHTS) break;
        yield oldest;
      }
    }
    this.#checkLive();
    return yield* plan(this);
  }

  #tryToLaunch<R>(
    start: (done: Done<R>) => Ticket | undefined,
    { accepted }: Effect,
  ): Flight<R> | undefined {
    this.#checkLive();
    const flight = Flight.launch(this.#orders, accepted, start);
    this.#flight = flight;
    if (flight && this.#options.staysAwake) keepLoopAwake(flight);
    return flight;
  }

  /** A flight may be using the call's memory, so the call ends only when that has. */
  #abort(step: Step): void {
    const reason: unknown = this.#options.signal?.reason;
    if (this.#flight && !this.#flight.isOver) return this.#flight.cancel(reason);
    step.reject(reason);
    this.#pump();
  }

  #checkLive(): void {
    this.#options.signal?.throwIfAborted();
    if (this.#orders.some((order) => order.isClosed)) throw closedError();
  }

  #pump(): void {
    for (const order of this.#orders) order.pump();
  }
}

function stepThrough<R>(
  plan: Plan<R>,
  resolve: (result: R) => void,
  reject: (error: unknown) => void,
): Step {
  let wait: Wait | undefined;
  let isRejected = false;
  return {
    reject(error) {
      isRejected = true;
      reject(error);
    },
    advance(now) {
      while (!isRejected) {
        if (now) wait?.finish();
        if (wait && !wait.isOver) return false;
        const next = plan.next();
        if (next.done) {
          resolve(next.value);
          return true;
        }
        wait = next.value;
      }
      return true;
    },
  };
}
