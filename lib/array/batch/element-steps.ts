// What a batch of small calls does to an array, and how each call gets its answer.
import type { AsyncResource } from 'node:async_hooks';
import type { Codec } from '../../codec/codec';
import { decoderOf } from '../../codec/decoder';
import type { Records } from '../../codec/records';
import type { Elements } from '../cache/elements';
import type { ArrayCore } from '../core';
import type { Call } from '../schedule/call';
import type { Routine } from '../schedule/task';
import { forEachRequest, MAX_BATCH_BYTES, type Request, type Steps } from './batch';
import { gather, scatter } from './by-card';
import { areCached, stepInCache } from './in-cache';
import type { StepsSource } from './open-batches';
import { Replay } from './replay';
import { SlotMemory, Slots } from './slots';

export interface ElementRequest<T> extends Request {
  /** For a getManyAsync. */
  readonly target: Records<T> | undefined;
  /** The caller's async context, where the answer takes code of the user's. */
  readonly context: AsyncResource | undefined;
}

const MAX_SLOTS = 2 ** 14;
/** A waiting kernel reads so many elements one by one sooner than a gather does. */
const MAX_READ_AT_ONCE = 4;
/** An element may be far larger than a batch otherwise is. */
const MAX_SPARE_BYTES = 4 * 2 ** 20;

/** All arrays of a thread share it. */
let spareMemory: SlotMemory | undefined;

export function elementStepsFor<T>(
  core: ArrayCore<T>,
  elements: Elements<T>,
): StepsSource<ElementSteps<T>> {
  return {
    create: () => new ElementSteps(core, elements, new SlotMemory()),
    reuse() {
      const memory = spareMemory ?? new SlotMemory();
      spareMemory = undefined;
      return new ElementSteps(core, elements, memory);
    },
    recycle({ memory }) {
      if (memory.bytes.length <= MAX_SPARE_BYTES) spareMemory = memory;
    },
  };
}

export class ElementSteps<T> implements Steps<ElementRequest<T>> {
  readonly memory: SlotMemory;
  readonly slots: Slots<T>;
  readonly maxSlots: number;
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  readonly #decode: Codec<T>['decode'];
  #hits = 0;
  #misses = 0;
  #hasGets = false;
  #hasSets = false;
  #hasUpdates = false;

  constructor(core: ArrayCore<T>, elements: Elements<T>, memory: SlotMemory) {
    this.memory = memory;
    this.slots = new Slots(core.elementBytes, memory);
    this.maxSlots = Math.min(MAX_BATCH_BYTES / core.elementBytes, MAX_SLOTS);
    this.#core = core;
    this.#elements = elements;
    this.#decode = decoderOf(core.codec);
  }

  /** For `stats`. */
  countLookup(isHit: boolean): void {
    if (isHit) this.#hits++;
    else this.#misses++;
  }

  noteWrites({ count }: ElementRequest<T>, call: Call): boolean {
    const { slots } = this;
    const step = slots.stepAt(slots.count - 1);
    if (step === 'get') {
      this.#hasGets = true;
    } else if (step !== 'set') {
      this.#hasUpdates = true;
      call.noteCallback();
      call.noteWrite(); // A callback may write any element.
    } else if (!this.#hasUpdates) {
      this.#hasSets = true;
      for (let slot = slots.count - count; slot < slots.count; slot++) {
        call.noteWrite(slots.indexAt(slot));
      }
    }
    return step !== 'get';
  }

  *takeInTurn(call: Call, requests: readonly ElementRequest<T>[]): Routine<unknown> {
    this.#refuseGuardedWrites(requests);
    const trip = { core: this.#core, call, slots: this.slots };
    const isMixed = this.#hasUpdates || (this.#hasGets && this.#hasSets);
    const group = this.slots.live();
    if (isMixed && areCached(trip, group)) return yield* stepInCache(trip, this.#elements, group);
    this.#reportLookups();
    if (isMixed) return yield* new Replay(trip, this.#elements).run();
    return this.#hasSets ? scatter(trip, group) : gather(trip);
  }

  read(call: Call): Promise<unknown> {
    this.#reportLookups();
    return gather({ core: this.#core, call, slots: this.slots });
  }

  readAtOnce(): boolean {
    const { addon, handle, hasWaitingKernels } = this.#core;
    const { slots } = this;
    if (!hasWaitingKernels || slots.count > MAX_READ_AT_ONCE) return false;
    this.#reportLookups();
    return slots.indices.every((index, slot) => addon.tryToLoad(handle, index, slots.at(slot)));
  }

  answer({ count, target, context }: ElementRequest<T>, first: number): unknown {
    const { slots } = this;
    const { schedule } = this.#core;
    const step = slots.stepAt(first);
    if (step === 'set') return undefined;
    if (step === 'get' && schedule.isClosed) throw schedule.closedError();
    if (step !== 'get' && step.result) return step.result.value;
    if (target) {
      target.bytes.set(slots.at(first, count));
      return target;
    }
    const decode = this.#decode;
    const offset = first * slots.elementBytes;
    if (!context) return decode(slots.view, offset);
    return context.runInAsyncScope(decode, undefined, slots.view, offset);
  }

  #reportLookups(): void {
    const { addon, handle } = this.#core;
    if (this.#hits + this.#misses > 0) addon.countLookups(handle, this.#hits, this.#misses);
    this.#hits = 0;
    this.#misses = 0;
  }

  /** A call that would write into a mapped range writes nothing at all. */
  #refuseGuardedWrites(requests: readonly Request[]): void {
    const { guards } = this.#core.schedule;
    const { slots } = this;
    if (guards.lowestIndex === Infinity) return;
    forEachRequest(requests, ({ count }, first) => {
      if (slots.stepAt(first) === 'get') return;
      try {
        guards.admitWrites(slots.indices.subarray(first, first + count));
      } catch (error) {
        for (let slot = first; slot < first + count; slot++) slots.fail([slot], error);
      }
    });
  }
}
