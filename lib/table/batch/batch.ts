// Small async calls that travel together, and how each gets its answer.
import type { AsyncResource } from 'node:async_hooks';
import { beginBatch } from '../../array/diagnostics';
import type { Call } from '../../array/schedule/call';
import { closedError } from '../../array/schedule/schedule';
import { readerOf } from '../../codec/definition';
import { copyOf } from '../../codec/memory';
import type { Records } from '../../codec/records';
import type { TableCore } from '../core';
import type { Slots } from './slots';

export interface Request<T> {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- `answer` says what it gets.
  readonly resolve: (result: any) => void;
  readonly reject: (error: unknown) => void;
  /** Its slots, which follow those of the request before. */
  readonly count: number;
  /** With Records, it is a `Found` that has them. */
  readonly answer: 'nothing' | 'row' | 'whether found' | 'how many found' | Records<T>;
  /** The caller's async context, where the answer takes code of the user's. */
  readonly context: AsyncResource | undefined;
}

/** These bound how long the answers to one batch keep the event loop. */
const MAX_BYTES = 2 * 2 ** 20;
const MAX_SLOTS = 2 ** 13;
const MAX_REQUESTS = 4096;

export abstract class Batch<T> {
  readonly slots: Slots<T>;
  protected readonly core: TableCore<T>;
  protected readonly requests: Request<T>[] = [];
  readonly #maxSlots: number;
  readonly #report: ReturnType<typeof beginBatch>;

  constructor(core: TableCore<T>, slots: Slots<T>) {
    this.core = core;
    this.slots = slots;
    this.#maxSlots = Math.min(MAX_BYTES / slots.rowBytes, MAX_SLOTS);
    this.#report = beginBatch(core.rows, 'grouped');
  }

  /** The request's slots have been added and filled. */
  add(request: Request<T>): void {
    this.requests.push(request);
    this.core.schedule.pendingCalls++;
  }

  protected get isFull(): boolean {
    return this.slots.count >= this.#maxSlots || this.requests.length >= MAX_REQUESTS;
  }

  /** Where every step is a 'get'. */
  protected lookUp(call: Call): Promise<void> {
    const { addon, handle } = this.core;
    const { slots } = this;
    const { count } = slots;
    const [keys, rows] = [slots.keysAt(0, count), slots.rowsAt(0, count)];
    const found = slots.found.subarray(0, count);
    return call.submit((done) => addon.lookUpKeys(handle, keys, found, rows, done)).toPromise();
  }

  protected failAll(error: unknown): void {
    this.slots.fail(this.slots.steps.keys(), error);
    this.deliver();
  }

  /** Only the first call counts. */
  protected deliver(): void {
    const { requests, slots } = this;
    if (requests.length === 0) return;
    const decode = readerOf(this.core.codec);
    this.core.schedule.pendingCalls -= requests.length;
    let first = 0;
    for (const request of requests) {
      try {
        request.resolve(this.#answer(request, first, decode));
      } catch (error) {
        request.reject(error);
      }
      first += request.count;
    }
    const calls = requests.splice(0).length;
    this.#report?.({ calls, elements: slots.count, error: slots.failures.values().next().value });
  }

  #answer(
    { count, answer, context }: Request<T>,
    first: number,
    decode: (view: DataView, offset: number) => T,
  ): unknown {
    const { slots } = this;
    for (let slot = first; slots.failures.size > 0 && slot < first + count; slot++) {
      if (slots.failures.has(slot)) throw slots.failures.get(slot);
    }
    if (answer === 'nothing') return undefined;
    if (this.core.schedule.isClosed && slots.steps[first] === 'get') throw closedError();
    if (answer === 'whether found') return slots.found[first] === 1;
    if (answer === 'row') {
      if (slots.found[first] === 0) return undefined;
      const offset = first * slots.rowBytes;
      if (!context) return decode(slots.rowView, offset);
      return context.runInAsyncScope(decode, undefined, slots.rowView, offset);
    }
    const found = slots.found.subarray(first, first + count);
    if (answer === 'how many found') return found.reduce((sum, flag) => sum + flag, 0);
    answer.bytes.set(slots.rowsAt(first, count));
    return { found: copyOf(found), records: answer };
  }
}
