import { Call } from '../../array/schedule/call';
import { runningTurn } from '../../array/schedule/call-queue';
import { AWAKE_MILLIS } from '../../array/schedule/submission';
import { Latch, resultOf, type Routine } from '../../array/schedule/task';
import type { TableCore } from '../core';
import { tagOf } from '../key';
import { Batch, type Request } from './batch';
import { isLackOfRoom, replay } from './replay';
import type { Slots } from './slots';

/**
 * Writes, and the reads that have to follow them, with one turn in the queue for all. It leaves as
 * soon as another call stands behind it, and else when the event loop's turn and the batch before it
 * have ended. With a read in it, it doesn't wait for the batch before.
 */
export class QueuedBatch<T> extends Batch<T> {
  readonly #departure = new Latch();
  readonly #end = new Latch();
  /** The call whose callback has made this batch, if any. Only that one's calls may join. */
  readonly #parent = runningTurn();
  readonly #call: Call;
  #isFromEarlierTurn = false;
  #hasLeft = false;
  #gets = 0;
  #sets = 0;

  constructor(core: TableCore<T>, slots: Slots<T>, previous: QueuedBatch<T> | undefined) {
    super(core, slots);
    const { schedule, rows } = core;
    const awakeMillis = rows.isOnGpus ? AWAKE_MILLIS.lookup : undefined;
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
      if (earlier && this.#gets === 0) earlier.whenOver(depart);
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
    const { key } = this.core;
    const { count, steps, keys, rows, rowBytes } = this.slots;
    const step = steps[count - 1];
    super.add(request);
    if (step === 'get') return void (this.#gets += request.count);
    if (step === 'set') this.#sets += request.count;
    for (let slot = count - request.count; slot < count; slot++) {
      this.#call.noteWrite(
        step === 'set'
          ? tagOf(key, rows, slot * rowBytes + key.offset)
          : tagOf(key, keys, slot * key.size),
      );
    }
  }

  *#travel(call: Call): Routine<Promise<void>> {
    yield this.#departure;
    this.#hasLeft = true;
    const { count } = this.slots;
    if (this.#gets === count) return this.lookUp(call).then(() => this.deliver());
    if (this.#sets < count || !(yield* this.#tryToPut(call))) {
      const counts = this.requests.map((request) => request.count);
      yield* replay({ core: this.core, call, slots: this.slots }, counts);
    }
    // The answers may run a user's codec, which is not to happen in the queue.
    return Promise.resolve().then(() => this.deliver());
  }

  /** False if they don't all fit. Nothing has changed then. */
  *#tryToPut(call: Call): Routine<boolean> {
    const { addon, handle } = this.core;
    const rows = this.slots.rowsAt(0, this.slots.count);
    try {
      yield* resultOf(call.submit((done) => addon.putRows(handle, rows, done), 'writes'));
      return true;
    } catch (error) {
      if (isLackOfRoom(error)) return false;
      throw error;
    }
  }
}
