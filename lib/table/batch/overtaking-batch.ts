import { type Call, runCall } from '../../array/schedule/call';
import { AWAKE_MILLIS } from '../../array/schedule/submission';
import type { Routine } from '../../array/schedule/task';
import type { TableCore } from '../core';
import { Batch, type Request } from './batch';
import type { Slots } from './slots';

/** A waiting kernel looks so many keys up one by one sooner than a launch does. */
const MAX_READ_AT_ONCE = 2;
/** Waking the engine's thread takes longer than a lookup. After so many calls it is done ahead. */
const MANY_CALLS = 128;
/** So many leave at once, and the card works on them while further calls are being made. */
const ENOUGH_SLOTS = 2048;

/**
 * Reads that no write in the queue concerns, and that so need no place in it. They leave at the end
 * of the event loop's turn, or before the next write does.
 */
export class OvertakingBatch<T> extends Batch<T> {
  readonly #onEnd: () => void;
  #hasLeft = false;
  #isTurnOver = false;

  /** `onEnd` is called when the slots may be used again. */
  constructor(core: TableCore<T>, slots: Slots<T>, onEnd: () => void) {
    super(core, slots);
    this.#onEnd = onEnd;
    core.schedule.holdReads(() => this.#leave());
    setImmediate(() => {
      this.#isTurnOver = true;
      if (!this.#hasLeft) core.schedule.sendReads();
    });
  }

  get isOpen(): boolean {
    return !this.#hasLeft && !this.isFull && this.slots.count < ENOUGH_SLOTS;
  }

  override add(request: Request<T>): void {
    super.add(request);
    if (this.requests.length % MANY_CALLS === 0) this.core.addon.expectGather(this.core.handle);
  }

  #leave(): void {
    const { schedule: array, rows } = this.core;
    this.#hasLeft = true;
    if (this.#isTurnOver && this.#readAtOnce()) return this.#end();
    const awakeMillis = rows.isOnGpus ? AWAKE_MILLIS.lookup : undefined;
    runCall({ array, effect: 'reads', kind: 'overtaking', isPart: true, awakeMillis }, (call) =>
      this.#travel(call),
    ).catch((error) => this.failAll(error));
  }

  #readAtOnce(): boolean {
    const { addon, handle, hasWaitingKernels } = this.core;
    const { slots } = this;
    if (!hasWaitingKernels || slots.count > MAX_READ_AT_ONCE) return false;
    return slots.steps.every((_, slot) => {
      const found = slots.found.subarray(slot, slot + 1);
      return addon.tryToLookUpKey(handle, slots.keysAt(slot), found, slots.rowsAt(slot));
    });
  }

  // eslint-disable-next-line require-yield -- It waits for nothing.
  *#travel(call: Call): Routine<Promise<void>> {
    return this.lookUp(call).then(() => this.#end());
  }

  #end(): void {
    this.deliver();
    this.#onEnd();
  }
}
