import { type Call, runCall } from '../schedule/call';
import type { Routine } from '../schedule/task';
import { Batch, type Host, type Request, type Steps } from './batch';

/** Waking the engine's thread takes longer than a lookup. After so many calls it is done ahead. */
const MANY_CALLS = 128;
/** So many leave at once, and the card works on them while further calls are being made. */
const ENOUGH_SLOTS = 2048;

/**
 * Reads that no write in the queue concerns, and that so need no place in it. They leave at the end
 * of the event loop's turn, or before the next write does.
 */
export class OvertakingBatch<R extends Request, S extends Steps<R>> extends Batch<R, S> {
  readonly #recycle: (steps: S) => void;
  #hasLeft = false;
  #isTurnOver = false;

  /** `recycle` is called when nothing uses the steps' memory any more. */
  constructor(host: Host, steps: S, recycle: (steps: S) => void) {
    super(host, steps);
    this.#recycle = recycle;
    host.schedule.holdReads(() => this.#leave());
    setImmediate(() => {
      this.#isTurnOver = true;
      if (!this.#hasLeft) host.schedule.sendReads();
    });
  }

  get isOpen(): boolean {
    return !this.#hasLeft && !this.isFull && this.steps.slots.count < ENOUGH_SLOTS;
  }

  override add(request: R): void {
    super.add(request);
    if (this.requests.length % MANY_CALLS === 0) this.host.addon.expectGather(this.host.handle);
  }

  /** A list is read at one instant, so no other thread's write may come between its elements. */
  get #mayReadOneByOne(): boolean {
    return !this.host.shared || this.requests.length === this.steps.slots.count;
  }

  #leave(): void {
    this.#hasLeft = true;
    if (this.#isTurnOver && this.#mayReadOneByOne && this.steps.readAtOnce()) return this.#end();
    const options = {
      array: this.host.schedule,
      effect: 'reads',
      kind: 'overtaking',
      isPart: true,
      awakeMillis: this.awakeMillis,
    } as const;
    runCall(options, (call) => this.#travel(call)).catch((error) => this.failAll(error));
  }

  // eslint-disable-next-line require-yield -- It waits for nothing.
  *#travel(call: Call): Routine<Promise<void>> {
    return this.steps.read(call).then(() => this.#end());
  }

  #end(): void {
    this.deliver();
    this.#recycle(this.steps);
  }
}
