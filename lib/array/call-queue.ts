// Keeps one thread's calls in order until the engine has them. From there on, its claims do.
import { codedError } from '../errors';

/** An async call, or a batch of them, that the engine doesn't have yet. */
export interface Step {
  /**
   * Hands the call on, or returns false and sees to it that the queue is pumped when it can. With
   * `now`, it blocks rather than wait for the event loop. What it throws goes to `reject`.
   */
  advance(now: boolean): boolean;
  reject(error: unknown): void;
}

/** What a step means to the calls behind it. */
export interface Effect {
  /** Reads may not overtake it. */
  writes: boolean;
  /** `close()` lets it land. */
  accepted: boolean;
}

export const READS: Effect = { writes: false, accepted: false };
export const WRITES: Effect = { writes: true, accepted: true };

interface Entry {
  readonly step: Step;
  /** A call on several arrays stands in all their queues, and goes when it heads them all. */
  readonly queues: readonly CallQueue[];
  effect: Effect;
  isRunning: boolean;
}

export class CallQueue {
  readonly #onChange: () => void;
  #entries: (Entry | undefined)[] = [];
  #first = 0;
  /** These two include the steps that are set aside. */
  #size = 0;
  #writers = 0;
  #depth = 0;
  #tailNumber = 0;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  static add(step: Step, queues: readonly CallQueue[], effect: Effect): void {
    const entry = { step, queues, effect, isRunning: false };
    for (const queue of queues) {
      queue.#entries.push(entry);
      queue.#tailNumber++;
      queue.#count(entry, 1);
    }
    for (const queue of queues) queue.pump();
  }

  get isEmpty(): boolean {
    return this.#size === 0;
  }

  get hasWriters(): boolean {
    return this.#writers > 0;
  }

  /** Whether a step's callback is running. */
  get isNested(): boolean {
    return this.#depth > 0;
  }

  /** Goes up by one whenever the place for new steps moves: a step is last while it doesn't. */
  get tailNumber(): number {
    return this.#tailNumber;
  }

  /** The last step has taken on a write. */
  markLastAsWriter(): void {
    const entry = this.#entries.at(-1) as Entry;
    this.#count(entry, -1);
    entry.effect = WRITES;
    this.#count(entry, 1);
  }

  /** Advances all that can go without blocking, here and in the queues that this frees. */
  pump(): void {
    const queues = new Set<CallQueue>([this]);
    for (const queue of queues) {
      for (let head = queue.#head; head && CallQueue.#tryToAdvance(head); head = queue.#head) {
        for (const other of head.queues) if (other !== queue) queues.add(other);
      }
      queues.delete(queue);
    }
  }

  /** Advances every step, for a sync call that comes after them. */
  drain(): void {
    for (let head = this.#head; head; head = this.#head) {
      if (!this.#force(head)) {
        const message = 'This call would have to wait for an async one: await that first';
        throw codedError('ERR_VMA_BUSY', message);
      }
    }
  }

  /** Advances the accepted writes, and rejects every other step. */
  close(makeError: () => Error): void {
    for (let head = this.#head; head && !head.isRunning; head = this.#head) {
      if (head.effect.accepted && this.#force(head)) continue;
      CallQueue.#remove(head);
      head.step.reject(makeError());
      for (const other of head.queues) if (other !== this) other.pump();
    }
  }

  /**
   * Runs a user's callback from within a step. The calls that it makes belong to that step, so they
   * go ahead of all that are waiting.
   */
  nest<R>(callback: () => R): R {
    const [running, ...waiting] = this.#entries.slice(this.#first);
    this.#restart([]);
    this.#depth++;
    this.#tailNumber++;
    try {
      return callback();
    } finally {
      this.#depth--;
      this.#tailNumber++;
      this.#restart([running, ...this.#entries.slice(this.#first), ...waiting]);
    }
  }

  get #head(): Entry | undefined {
    return this.#entries[this.#first];
  }

  #restart(entries: (Entry | undefined)[]): void {
    this.#entries = entries;
    this.#first = 0;
  }

  /** Advances a step, and first whatever is ahead of it in other queues. */
  #force(entry: Entry): boolean {
    for (const queue of entry.queues) {
      while (this.#head === entry && queue.#head !== entry) {
        const ahead = queue.#head;
        if (!ahead || !queue.#force(ahead)) return false;
      }
    }
    if (this.#head !== entry) return true;
    if (!CallQueue.#tryToAdvance(entry, true)) return false;
    for (const other of entry.queues) if (other !== this) other.pump();
    return true;
  }

  static #tryToAdvance(entry: Entry, now = false): boolean {
    if (entry.isRunning || entry.queues.some((queue) => queue.#head !== entry)) return false;
    entry.isRunning = true;
    try {
      if (!entry.step.advance(now)) return false;
    } catch (error) {
      entry.step.reject(error);
    } finally {
      entry.isRunning = false;
    }
    CallQueue.#remove(entry);
    return true;
  }

  static #remove(entry: Entry): void {
    for (const queue of entry.queues) {
      if (queue.#head === entry) queue.#entries[queue.#first++] = undefined;
      else queue.#entries = queue.#entries.filter((other) => other !== entry);
      if (queue.#first * 2 >= queue.#entries.length) {
        queue.#restart(queue.#entries.slice(queue.#first));
      }
      queue.#count(entry, -1);
    }
  }

  #count(entry: Entry, change: 1 | -1): void {
    this.#size += change;
    if (entry.effect.writes) this.#writers += change;
    this.#onChange();
  }
}
