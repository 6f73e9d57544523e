import { allocateScratch } from '../../../codec/memory';

/** New memory has this much to spare, since the next batch may be a little larger. */
const SLACK = 1.125;

/**
 * Memory for the bodies of batches, used again and again: new memory for each costs more than
 * reading it does. It is shared, so that another thread can work on it.
 */
export class BodyPool {
  readonly #free: ArrayBufferLike[] = [];

  /** It holds whatever it held before. */
  take(size: number): Buffer {
    const last = this.#free.pop();
    const fits = last !== undefined && last.byteLength >= size;
    return Buffer.from(fits ? last : allocateScratch(Math.ceil(size * SLACK)).buffer, 0, size);
  }

  giveBack(body: Uint8Array): void {
    this.#free.push(body.buffer);
  }
}
