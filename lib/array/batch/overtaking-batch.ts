import type { ArrayCore } from '../core';
import { type Call, runCall } from '../schedule/call';
import { AWAKE_MILLIS } from '../schedule/submission';
import type { Routine } from '../schedule/task';
import { Batch, type Request } from './batch';
import { gather } from './by-card';
import { SlotMemory } from './slots';

/** A waiting kernel reads so many elements one by one sooner than a gather does. */
const MAX_READ_AT_ONCE = 4;
/** Waking the engine's thread takes longer than a gather. After so many calls it is done ahead. */
const MANY_CALLS = 128;
/** So many leave at once, and the card works on them while further calls are being made. */
const ENOUGH_SLOTS = 2048;

/** The last batch's, for the next. Touching new memory takes longer than the gather that fills it. */
let spareMemory: SlotMemory | undefined;
/** An element may be far larger than a batch otherwise is. */
const MAX_SPARE_BYTES = 4 * 2 ** 20;

/**
 * Reads that no write in the queue concerns, and that so need no place in it. They leave at the end
 * of the event loop's turn, or before the next write does.
 */
export class OvertakingBatch<T> extends Batch<T> {
  readonly #memory: SlotMemory;
  #hasLeft = false;
  #isTurnOver = false;

  constructor(core: ArrayCore<T>) {
    const memory = spareMemory ?? new SlotMemory();
    spareMemory = undefined;
    super(core, memory);
    this.#memory = memory;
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
    const { schedule: array, isOnGpus } = this.core;
    this.#hasLeft = true;
    this.reportLookups();
    if (this.#isTurnOver && this.#readAtOnce()) return this.#end();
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
    return gather({ core, call, slots }).then(() => this.#end());
  }

  #end(): void {
    this.deliver();
    if (this.#memory.bytes.length <= MAX_SPARE_BYTES) spareMemory = this.#memory;
  }
}
