// Keeps one thread's calls in order until the engine has them. From there on, its claims do.
//
// Each array has a queue, and a call on several arrays stands in all of theirs. All queues follow one
// order, so no two calls can wait for each other. A call that a user's callback makes belongs to the
// step that runs the callback: it ranks right behind that step, ahead of all that came later.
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
  /** Compared like words in a dictionary. A callback's calls extend their step's. */
  readonly rank: readonly number[];
  /** The effect concerns the first one's array. The others are only read. */
  readonly places: Place[];
  effect: Effect;
  state: 'waiting' | 'advancing' | 'in callback' | 'gone';
}

/** An entry's link in one queue. */
interface Place {
  readonly entry: Entry;
  readonly queue: CallQueue;
  previous: Place | undefined;
  next: Place | undefined;
}

/** The steps that are advancing, innermost last, and the one whose callback is running. */
const advancing: Entry[] = [];
let caller: Entry | undefined;
let callCount = 0;
let callbackEdges = 0;
/** Queues whose next step must wait until a callback, or another step, has returned. */
const postponed = new Set<CallQueue>();

/** Negative if `a` is the earlier, and 0 if either is the beginning of the other. */
function compare(a: readonly number[], b: readonly number[]): number {
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] - b[i];
  return 0;
}

/** Whether it comes before a call that is made now. */
function isDue(entry: Entry): boolean {
  return !caller || compare(entry.rank, caller.rank) <= 0;
}

/** Whether the running callback is this step's, or that of a call made from one of its own. */
function isAncestor({ rank }: Entry): boolean {
  return (
    caller !== undefined && rank.length <= caller.rank.length && compare(rank, caller.rank) === 0
  );
}

/** Whether a step is in mid-advance. A callback that ran now could not wait for it. */
function isBlocked(): boolean {
  return advancing.at(-1)?.state === 'advancing';
}

export function isInCallback(): boolean {
  return caller !== undefined;
}

/** Runs a user's callback from within the step that is advancing. */
export function runCallback<R>(callback: () => R): R {
  const outer = caller;
  const entry = (caller = advancing.at(-1) as Entry);
  entry.state = 'in callback';
  callbackEdges++;
  try {
    return callback();
  } finally {
    callbackEdges++;
    entry.state = 'advancing';
    caller = outer;
  }
}

export class CallQueue {
  readonly #onChange: () => void;
  #first: Place | undefined;
  #last: Place | undefined;
  #newest: Place | undefined;
  #added = 0;
  #writers = 0;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  static add(step: Step, queues: readonly CallQueue[], effect: Effect): void {
    const rank = caller ? [...caller.rank, callCount++] : [callCount++];
    const entry: Entry = { step, rank, places: [], effect, state: 'waiting' };
    for (const queue of queues) queue.#insert(entry);
    for (const queue of queues) queue.pump();
  }

  get isEmpty(): boolean {
    return this.#first === undefined;
  }

  get holdsUpNewSteps(): boolean {
    return !this.isEmpty || isBlocked();
  }

  get hasWriters(): boolean {
    return this.#writers > 0;
  }

  /** Goes up by one whenever the place for new steps moves: a step is last while it doesn't. */
  get tailNumber(): number {
    return this.#added + callbackEdges;
  }

  /** The last step has taken on a write. */
  markLastAsWriter(): void {
    (this.#newest as Place).entry.effect = WRITES;
    this.#writers++;
    this.#onChange();
  }

  /** Advances all that can go without blocking, here and in the queues that this frees. */
  pump(): void {
    if (isBlocked()) {
      postponed.add(this);
      return;
    }
    const queues = new Set<CallQueue>([this]);
    for (const queue of queues) {
      for (let head = queue.#head; head; head = queue.#head) {
        if (!isDue(head)) postponed.add(queue);
        if (!isDue(head) || !CallQueue.#tryToAdvance(head)) break;
        for (const place of head.places) if (place.queue !== queue) queues.add(place.queue);
      }
      queues.delete(queue);
      if (caller) continue;
      for (const other of postponed) queues.add(other);
      postponed.clear();
    }
  }

  /** Advances every step that comes before a sync call, or with `writes` false, every writer. */
  drain(writes: boolean): void {
    for (let head = this.#head; head && isDue(head); head = this.#head) {
      if (!writes && !this.hasWriters) break;
      if (CallQueue.#force(head)) continue;
      const message = 'This call would have to wait for an async one: await that first';
      throw codedError('ERR_VMA_BUSY', message);
    }
    this.pump();
  }

  /** Advances the accepted writes, and rejects every other step. Not for use in a callback. */
  close(makeError: () => Error): void {
    for (let head = this.#head; head; head = this.#head) {
      if (head.effect.accepted && CallQueue.#force(head)) continue;
      CallQueue.#remove(head);
      head.step.reject(makeError());
      for (const { queue } of head.places) if (queue !== this) queue.pump();
    }
    this.pump();
  }

  /** A step is not in the way of its callbacks' calls, even where it has more callbacks to run. */
  get #head(): Entry | undefined {
    let place = this.#first;
    while (place && (place.entry.state === 'in callback' || isAncestor(place.entry)))
      place = place.next;
    return place?.entry;
  }

  /** The head of a queue in which a waiting step is not the first. */
  static #aheadOf(entry: Entry): Entry | undefined {
    if (entry.state !== 'waiting') return undefined;
    const blocked = entry.places.find(({ queue }) => queue.#head !== entry);
    return blocked && blocked.queue.#head;
  }

  /** Advances a step, and first whatever is ahead of it, or gets there meanwhile from a callback. */
  static #force(entry: Entry): boolean {
    for (let ahead = CallQueue.#aheadOf(entry); ahead; ahead = CallQueue.#aheadOf(entry)) {
      if (!CallQueue.#force(ahead)) return false;
    }
    if (entry.state !== 'gone' && !CallQueue.#tryToAdvance(entry, true)) return false;
    for (const { queue } of entry.places) postponed.add(queue);
    return true;
  }

  static #tryToAdvance(entry: Entry, now = false): boolean {
    if (entry.state !== 'waiting' || CallQueue.#aheadOf(entry)) return false;
    entry.state = 'advancing';
    advancing.push(entry);
    try {
      if (!entry.step.advance(now)) return false;
    } catch (error) {
      entry.step.reject(error);
    } finally {
      advancing.pop();
      entry.state = 'waiting';
    }
    CallQueue.#remove(entry);
    return true;
  }

  #insert(entry: Entry): void {
    // A callback's calls mostly follow one another, so the search for the place starts at the last.
    let next = caller && (this.#newest && isDue(this.#newest.entry) ? this.#newest : this.#first);
    while (next && isDue(next.entry)) next = next.next;
    const place: Place = { entry, queue: this, previous: next ? next.previous : this.#last, next };
    this.#link(place.previous, place);
    this.#link(place, next);
    if (entry.places.push(place) === 1 && entry.effect.writes) this.#writers++;
    this.#newest = place;
    this.#added++;
    this.#onChange();
  }

  static #remove(entry: Entry): void {
    entry.state = 'gone';
    entry.places.forEach(({ queue, previous, next }, position) => {
      queue.#link(previous, next);
      if (position === 0 && entry.effect.writes) queue.#writers--;
      if (queue.#newest?.entry === entry) queue.#newest = undefined;
      queue.#onChange();
    });
  }

  #link(earlier: Place | undefined, later: Place | undefined): void {
    if (earlier) earlier.next = later;
    else this.#first = later;
    if (later) later.previous = earlier;
    else this.#last = earlier;
  }
}
