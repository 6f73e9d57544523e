// Small async calls that travel together, and how each gets its answer.
import type { AsyncResource } from 'node:async_hooks';
import type { Records } from '../../codec/records';
import { decoderOf } from '../cache/elements';
import type { ArrayCore } from '../core';
import { beginBatch } from '../diagnostics';
import { closedError } from '../schedule/schedule';
import { type SlotMemory, Slots } from './slots';

export interface Request<T> {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Its steps say what it gets.
  readonly resolve: (result: any) => void;
  readonly reject: (error: unknown) => void;
  /** Its slots, which follow those of the request before. */
  readonly count: number;
  /** For a getManyAsync. */
  readonly target: Records<T> | undefined;
  /** The caller's async context, where the answer takes code of the user's. */
  readonly context: AsyncResource | undefined;
}

/** These bound how long the answers to one batch keep the event loop. */
const MAX_BYTES = 2 * 2 ** 20;
const MAX_SLOTS = 2 ** 14;
const MAX_REQUESTS = 4096;

export abstract class Batch<T> {
  readonly slots: Slots<T>;
  protected readonly core: ArrayCore<T>;
  protected readonly requests: Request<T>[] = [];
  readonly #maxSlots: number;
  #hits = 0;
  #misses = 0;
  #report: ReturnType<typeof beginBatch>;

  constructor(core: ArrayCore<T>, memory: SlotMemory) {
    this.core = core;
    this.slots = new Slots(core.elementBytes, memory);
    this.#maxSlots = Math.min(MAX_BYTES / core.elementBytes, MAX_SLOTS);
    this.#report = beginBatch(core, 'grouped');
  }

  /** The request's slots have been added. */
  add(request: Request<T>): void {
    this.requests.push(request);
    this.core.schedule.pendingCalls++;
  }

  /** For `stats`. */
  countLookup(isHit: boolean): void {
    if (isHit) this.#hits++;
    else this.#misses++;
  }

  protected get isFull(): boolean {
    return this.slots.count >= this.#maxSlots || this.requests.length >= MAX_REQUESTS;
  }

  protected reportLookups(): void {
    const { addon, handle } = this.core;
    if (this.#hits + this.#misses > 0) addon.countLookups(handle, this.#hits, this.#misses);
  }

  /** Calls `visit` with each request's first slot. */
  protected forEachRequest(visit: (request: Request<T>, first: number) => void): void {
    let first = 0;
    for (const request of this.requests) {
      visit(request, first);
      first += request.count;
    }
  }

  protected failAll(error: unknown): void {
    this.slots.fail(this.slots.live(), error);
    this.deliver();
  }

  /** Only the first call counts. */
  protected deliver(): void {
    const { requests, slots } = this;
    if (requests.length === 0) return;
    const decode = decoderOf(this.core.codec);
    this.core.schedule.pendingCalls -= requests.length;
    this.forEachRequest((request, first) => {
      try {
        request.resolve(this.#answer(request, first, decode));
      } catch (error) {
        request.reject(error);
      }
    });
    const calls = requests.splice(0).length;
    this.#report?.({ calls, elements: slots.count, error: slots.failures.values().next().value });
  }

  #answer(
    { count, target, context }: Request<T>,
    first: number,
    decode: (view: DataView, offset: number) => T,
  ): unknown {
    const { slots } = this;
    for (let slot = first; slots.failures.size > 0 && slot < first + count; slot++) {
      if (slots.failures.has(slot)) throw slots.failures.get(slot);
    }
    const step = slots.stepAt(first);
    if (step === 'set') return undefined;
    if (step === 'get' && this.core.schedule.isClosed) throw closedError();
    if (step !== 'get' && step.result) return step.result.value;
    if (target) {
      target.bytes.set(slots.at(first, count));
      return target;
    }
    const offset = first * slots.elementBytes;
    if (!context) return decode(slots.view, offset);
    return context.runInAsyncScope(decode, undefined, slots.view, offset);
  }
}
