import type { Elements } from '../cache/elements';
import type { ArrayCore } from '../core';
import { Call } from '../schedule/call';
import { runningTurn } from '../schedule/call-queue';
import { AWAKE_MILLIS } from '../schedule/submission';
import { Latch, type Routine } from '../schedule/task';
import { Batch, type Request } from './batch';
import { gather, scatter, type Trip } from './by-card';
import { areCached, stepInCache } from './in-cache';
import { Replay } from './replay';
import { SlotMemory } from './slots';

/**
 * Writes, and the reads that have to follow them, with one turn in the queue for all. It leaves as
 * soon as another call stands behind it, and else when the event loop's turn and the batch before it
 * have ended. So while a query keeps one batch waiting, all further writes make up just one more. With
 * a read in it, it doesn't wait for the batch before.
 */
export class QueuedBatch<T> extends Batch<T> {
  readonly #elements: Elements<T>;
  readonly #departure = new Latch();
  readonly #end = new Latch();
  /** The call whose callback has made this batch, if any. Only that one's calls may join. */
  readonly #parent = runningTurn();
  readonly #call: Call;
  #isFromEarlierTurn = false;
  #hasLeft = false;
  #hasGets = false;
  #hasSets = false;
  #hasUpdates = false;

  constructor(core: ArrayCore<T>, elements: Elements<T>, previous: QueuedBatch<T> | undefined) {
    super(core, new SlotMemory());
    const { schedule, isOnGpus } = core;
    const awakeMillis = isOnGpus ? AWAKE_MILLIS.lookup : undefined;
    this.#elements = elements;
    this.#call = new Call({ array: schedule, effect: 'reads', isPart: true, awakeMillis });
    this.#call
      .run((call) => this.#travel(call))
      .catch((error) => this.failAll(error))
      .finally(() => this.#end.finish());
    schedule.makeWayForCall(); // An earlier call's callback may just have opened a batch.
    schedule.openBatch = this.#departure;

    // A callback's batch may come before the previous one, and so must not wait for it.
    const earlier = this.#parent ? undefined : previous && previous.#end;
    const depart = (): void => this.#departure.finish();
    setImmediate(() => {
      this.#isFromEarlierTurn = true;
      if (earlier && !this.#hasGets) earlier.whenOver(depart);
      else depart();
    });
  }

  /** A batch answers when its writes have landed, so a read keeps out of one that is held up. */
  get isOpenToReads(): boolean {
    return this.isOpen && !this.#isFromEarlierTurn;
  }

  get isOpen(): boolean {
    const isLast = this.core.schedule.openBatch === this.#departure;
    const hasRoom = !this.#hasLeft && !this.#call.hasHadTurn && !this.isFull;
    return isLast && hasRoom && runningTurn() === this.#parent;
  }

  override add(request: Request<T>): void {
    const { count } = this.slots;
    const step = this.slots.stepAt(count - 1);
    super.add(request);
    if (step === 'get') {
      this.#hasGets = true;
    } else if (step !== 'set') {
      this.#hasUpdates = true;
      this.#call.noteWrite(); // A callback may write any element.
    } else if (!this.#hasUpdates) {
      this.#hasSets = true;
      for (let slot = count - request.count; slot < count; slot++) {
        this.#call.noteWrite(this.slots.indexAt(slot));
      }
    }
  }

  *#travel(call: Call): Routine<Promise<void>> {
    yield this.#departure;
    this.#hasLeft = true;
    this.#refuseGuardedWrites();
    const landing = yield* this.#takeSteps({ core: this.core, call, slots: this.slots });
    return Promise.resolve(landing).then(() => this.deliver());
  }

  *#takeSteps(trip: Trip<T>): Routine<unknown> {
    const isMixed = this.#hasUpdates || (this.#hasGets && this.#hasSets);
    const group = this.slots.live();
    if (isMixed && areCached(trip, group)) return yield* stepInCache(trip, this.#elements, group);
    this.reportLookups();
    if (isMixed) return yield* new Replay(trip, this.#elements).run();
    return this.#hasSets ? scatter(trip, group) : gather(trip);
  }

  /** A call that would write into a mapped range writes nothing at all. */
  #refuseGuardedWrites(): void {
    const { guards } = this.core.schedule;
    const { slots } = this;
    if (guards.lowestIndex === Infinity) return;
    this.forEachRequest(({ count }, first) => {
      try {
        if (slots.stepAt(first) !== 'get')
          guards.admitWrites(slots.indices.subarray(first, first + count));
      } catch (error) {
        for (let slot = first; slot < first + count; slot++) slots.fail([slot], error);
      }
    });
  }
}
