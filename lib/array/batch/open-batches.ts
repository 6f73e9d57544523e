// Which batch a small call joins.
import type { ElementSet } from '../schedule/queued-writes';
import type { Batch, Host, Request, Steps } from './batch';
import { OvertakingBatch } from './overtaking-batch';
import { QueuedBatch } from './queued-batch';

/** A longer list takes longer to copy into a batch than to travel alone. */
export const MAX_LIST_LENGTH = 512;
const MAX_LIST_BYTES = 32 * 1024;

export function isShortList(count: number, elementBytes: number): boolean {
  return count > 0 && count <= MAX_LIST_LENGTH && count * elementBytes <= MAX_LIST_BYTES;
}

/** Touching new memory takes longer than the lookup that fills it, so reads pass theirs on. */
export interface StepsSource<S> {
  readonly create: () => S;
  /** New steps, in recycled memory if there is any. */
  readonly reuse: () => S;
  readonly recycle: (steps: S) => void;
}

export class OpenBatches<R extends Request, S extends Steps<R>> {
  readonly #host: Host;
  readonly #source: StepsSource<S>;
  #overtaking: OvertakingBatch<R, S> | undefined;
  #queued: QueuedBatch<R, S> | undefined;

  constructor(host: Host, source: StepsSource<S>) {
    this.#host = host;
    this.#source = source;
  }

  toRead(elements: number | ElementSet): Batch<R, S> {
    if (!this.#host.schedule.mayOvertake(elements)) {
      return this.#queued?.isOpenToReads ? this.#queued : this.#newQueuedBatch();
    }
    if (this.#overtaking?.isOpen) return this.#overtaking;
    const { reuse, recycle } = this.#source;
    return (this.#overtaking = new OvertakingBatch(this.#host, reuse(), recycle));
  }

  toWrite(): Batch<R, S> {
    return this.#queued?.isOpen ? this.#queued : this.#newQueuedBatch();
  }

  #newQueuedBatch(): Batch<R, S> {
    return (this.#queued = new QueuedBatch(this.#host, this.#source.create(), this.#queued));
  }
}
