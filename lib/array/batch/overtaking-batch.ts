import type { ArrayCore } from '../core';
import { type Call, runCall } from '../schedule/call';
import { AWAKE_MILLIS } from '../schedule/submission';
import type { Routine } from '../schedule/task';
import { Batch, type Request } from './batch';
import { gather } from './by-card';

/** A waiting kernel reads so many elements one by one sooner than a gather does. */
const MAX_READ_AT_ONCE = 4;
/**
 * Waking the engine's thread takes longer than a gather. After this many slots it is worth doing
 * ahead, and again after as many more.
 */
const MANY_SLOTS = 128;

/**
 * Reads that no write in the queue concerns, and that so need no place in it. They leave at the end
 * of the event loop's turn, or before the next write does.
 */
export class OvertakingBatch<T> extends Batch<T> {
  #hasLeft = false;
  #isTurnOver = false;
  #nextHint = MANY_SLOTS;

  constructor(core: ArrayCore<T>) {
    super(core);
    core.schedule.holdReads(() => this.#leave());
    setImmediate(() => {
      this.#isTurnOver = true;
      if (!this.#hasLeft) core.schedule.sendReads();
    });
  }

  get isOpen(): boolean {
    return !this.#hasLeft && !this.isFull;
  }

  override add(request: Request<T>): void {
    super.add(request);
    if (this.slots.count < this.#nextHint) return;
    this.#nextHint = this.slots.count + MANY_SLOTS;
    this.core.addon.expectGather(this.core.handle);
  }

  #leave(): void {
    const { schedule: array, isOnGpus } = this.core;
    this.#hasLeft = true;
    this.reportLookups();
    if (this.#isTurnOver && this.#readAtOnce()) return this.deliver();
    const awakeMillis = isOnGpus ? AWAKE_MILLIS.lookup : undefined;
    const options = {
      array,
      effect: 'reads',
      kind: 'overtaking',
      isPart: true,
      awakeMillis,
    } as const;
    runCall(options, (call) => this.#travel(call)).catch((error) => this.failAll(error));
  }

  #readAtOnce(): boolean {
    const { addon, handle, hasWaitingKernels } = this.core;
    const { slots } = this;
    if (!hasWaitingKernels || slots.count > MAX_READ_AT_ONCE) return false;
    return slots.indices.every((index, slot) => addon.tryToLoad(handle, index, slots.at(slot)));
  }

  // eslint-disable-next-line require-yield -- It waits for nothing.
  *#travel(call: Call): Routine<Promise<void>> {
    const { core, slots } = this;
    return gather({ core, call, slots }, slots.live()).then(() => this.deliver());
  }
}
