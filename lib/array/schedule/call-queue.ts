// Keeps one thread's async calls in order until the engine has them. From there on, its claims do.
//
// Every call has a turn in the queue of each array that it uses, and goes on when it is the first in
// all of them. All queues follow one timeline, so no two calls can wait for each other. A call that
// is made from another's callback comes just before that other, and so ahead of all later calls.
import { Heap } from '../../util/heap';
import { type ElementSet, type Footprint, QueuedWrites } from './queued-writes';
import { Latch, type Outcome, type Routine, Task } from './task';
import { type Place, Timeline } from './timeline';

/**
 * What a call does to its first array. `close()` lets only 'writes' land.
 * 'may write' is for a call that runs a user's code, which may write.
 */
export type Effect = 'reads' | 'may write' | 'writes';

/** A routine yields this to go on as soon as the calls that its callback has made are through. */
export const OWN_CALLS = new Latch();
OWN_CALLS.finish();

const timeline = new Timeline();
/** The queues whose first turn may be able to go on. */
const woken = new Set<CallQueue>();
/** The turns that run a user's callback, on any array. */
const withCallbacks = new Set<Turn>();
/** The turn whose routine is running. */
let running: Turn | undefined;
/** While turns are being advanced, others are only woken. So the stack never grows with a chain. */
let isAdvancing = false;

/** The turn in whose name a call is made now, if it is made from a callback. */
export function runningTurn(): Turn | undefined {
  return running;
}

/** Whether a callback may yet make a call that comes before one that is made now. */
export function mayCallBack(): boolean {
  return withCallbacks.size > 0;
}

export class Turn<R = unknown> extends Task<R> {
  readonly place: Place;
  /** The number of the call from which this one stems: see origins.ts. */
  readonly origin: number;
  readonly #queues: readonly CallQueue[];
  #effect: Effect = 'reads';
  #footprint: Footprint | undefined;
  #waitsForOwnCalls = false;

  /** The turn does nothing until `enter`. */
  constructor(routine: Routine<R>, queues: readonly CallQueue[], origin: number) {
    super(routine);
    this.place = timeline.insertBefore(running?.place);
    this.#queues = queues;
    this.origin = origin;
  }

  get effect(): Effect {
    return this.#effect;
  }

  /** Whether it comes before a call that is made now. */
  get isEarlier(): boolean {
    return this.isOver || !running || this.place.label < running.place.label;
  }

  enter(effect: Effect, writesOnly: ElementSet | undefined): void {
    if (effect === 'may write') this.noteCallback();
    this.widenEffect(effect);
    for (const queue of this.#queues) queue.add(this);
    this.whenOver(() => this.#leave());
    advanceWoken(this);
    if (writesOnly) this.noteWrite(writesOnly);
  }

  widenEffect(effect: Effect): void {
    if (effect !== 'reads') this.#footprint ??= this.#queues[0].addWriter();
    this.#effect = effect;
  }

  /** Lets reads of all other elements go ahead. Without any elements, it takes that back. */
  noteWrite(elements: number | ElementSet | undefined): void {
    if (this.isOver) return;
    this.widenEffect('writes');
    const { writes } = this.#queues[0];
    if (elements === undefined) writes.forget(this.#footprint as Footprint);
    else writes.note(this.#footprint as Footprint, elements);
  }

  noteCallback(): void {
    if (!this.isOver) withCallbacks.add(this);
  }

  override finish(): void {
    advancing(() => {
      while (!this.isOver) this.force();
    });
  }

  /** Takes all the steps that need no waiting. */
  advance(): void {
    while (!this.isOver) {
      if (!this.#turnAhead() && !this.#obstacle()) this.#takeStep();
      else if (this.#waitsForOwnCalls) this.force();
      else return;
    }
  }

  /** Blocks for one step of this turn, or of the earliest one that it has to wait for. */
  force(): void {
    const turn = Turn.#earliestBefore(this);
    const obstacle = turn.#obstacle();
    if (obstacle) obstacle.finish();
    else turn.#takeStep();
  }

  protected override resume(): void {
    this.#wakeQueues();
    advanceWoken();
  }

  static #earliestBefore(turn: Turn): Turn {
    for (let ahead = turn.#turnAhead(); ahead; ahead = turn.#turnAhead()) turn = ahead;
    return turn;
  }

  #turnAhead(): Turn | undefined {
    return this.#queues.find((queue) => queue.first !== this)?.first;
  }

  #obstacle(): Outcome | undefined {
    return this.awaited ?? (this.#effect === 'writes' ? this.#queues[0].firstQuery : undefined);
  }

  #takeStep(): void {
    const outer = running;
    // eslint-disable-next-line @typescript-eslint/no-this-alias
    running = this;
    this.#waitsForOwnCalls = this.step() === OWN_CALLS;
    running = outer;
    this.#wakeQueues();
  }

  #leave(): void {
    withCallbacks.delete(this);
    if (this.#footprint) this.#queues[0].removeWriter(this.#footprint);
    for (const queue of this.#queues) queue.remove(this);
    timeline.remove(this.place);
    this.resume();
  }

  #wakeQueues(): void {
    for (const queue of this.#queues) if (!queue.isEmpty) woken.add(queue);
  }
}

export class CallQueue {
  readonly writes = new QueuedWrites();
  readonly #turns = new Heap<Turn>((a, b) => a.place.label < b.place.label);
  /**
   * Queries that have had their turn, and are still handing work to the engine. Reads go past them,
   * and writes wait for them.
   */
  readonly #queries = new Set<Task>();
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get first(): Turn | undefined {
    return this.#turns.first;
  }

  get isEmpty(): boolean {
    return this.#turns.size === 0;
  }

  get firstQuery(): Task | undefined {
    return this.#queries.size > 0 ? this.#queries.values().next().value : undefined;
  }

  get queryCount(): number {
    return this.#queries.size;
  }

  /** Whether a sync call has nothing to wait for here. */
  isClearFor(writes: boolean): boolean {
    return writes ? this.isEmpty && this.#queries.size === 0 : this.writes.isEmpty;
  }

  /** Whether a new turn would go on before `enter` returns. */
  get admitsAtOnce(): boolean {
    return !isAdvancing && this.isClearFor(true);
  }

  add(turn: Turn): void {
    this.#turns.add(turn);
    if (this.first === turn) woken.add(this);
    this.#onChange();
  }

  remove(turn: Turn): void {
    this.#turns.delete(turn);
    this.#onChange();
  }

  addWriter(): Footprint {
    const footprint = this.writes.add();
    this.#onChange();
    return footprint;
  }

  removeWriter(footprint: Footprint): void {
    this.writes.delete(footprint);
    this.#onChange();
  }

  addQuery(query: Task): void {
    if (query.isOver) return;
    this.#queries.add(query);
    this.#onChange();
    query.whenOver(() => {
      this.#queries.delete(query);
      this.#onChange();
      woken.add(this);
      advanceWoken();
    });
  }

  /** Blocks until the engine has every call that a sync call must follow. */
  drain(writes: boolean): void {
    advancing(() => {
      while (!this.isClearFor(writes) && this.first?.isEarlier) this.first.force();
      if (writes) this.finishQueries();
    });
  }

  /** Blocks, and runs no callback. */
  finishQueries(): void {
    advancing(() => this.#queries.forEach((query) => query.finish()));
  }

  failQueries(makeError: () => Error): void {
    advancing(() => this.#queries.forEach((query) => query.fail(makeError())));
  }

  /** Gives the engine the writes, and fails the calls between them. Not for use in a callback. */
  submitWrites(makeError: () => Error, extent: 'all' | 'up to a visitor'): void {
    advancing(() => {
      for (let turn = this.first; turn; turn = this.first) {
        if (turn.effect === 'may write' && extent !== 'all') return;
        if (turn.effect === 'writes') turn.force();
        else turn.fail(makeError());
      }
    });
  }
}

/** The turns that `work` wakes go on later, so that no callback runs unless it has to. */
function advancing(work: () => void): void {
  const wasAdvancing = isAdvancing;
  isAdvancing = true;
  try {
    work();
  } finally {
    isAdvancing = wasAdvancing;
    if (!isAdvancing && woken.size > 0) queueMicrotask(() => advanceWoken());
  }
}

/** A new turn goes first, so that it takes its arguments before any other's callback runs. */
function advanceWoken(newTurn?: Turn): void {
  if (isAdvancing || woken.size === 0) return;
  advancing(() => {
    newTurn?.advance();
    for (const queue of woken) {
      const turn = queue.first;
      turn?.advance();
      woken.delete(queue);
      if (queue.first !== turn) woken.add(queue);
    }
  });
}
