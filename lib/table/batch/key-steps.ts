// What a batch of small calls does to a table, and how each call gets its answer.
import type { AsyncResource } from 'node:async_hooks';
import { MAX_BATCH_BYTES, type Request, type Steps } from '../../array/batch/batch';
import type { StepsSource } from '../../array/batch/open-batches';
import type { Call } from '../../array/schedule/call';
import { resultOf, type Routine } from '../../array/schedule/task';
import type { Codec } from '../../codec/codec';
import { decoderOf } from '../../codec/decoder';
import { copyOf } from '../../codec/memory';
import type { Records } from '../../codec/records';
import type { TableCore } from '../core';
import { tagOf } from '../key';
import { isLackOfRoom, replay } from './replay';
import { Slots } from './slots';

export interface KeyRequest<T> extends Request {
  /** With Records, it is a `Found` that has them. */
  readonly answer: 'nothing' | 'row' | 'whether found' | 'how many found' | Records<T>;
  /** The caller's async context, where the answer takes code of the user's. */
  readonly context: AsyncResource | undefined;
}

const MAX_SLOTS = 2 ** 13;
/** A waiting kernel looks so many keys up one by one sooner than a launch does. */
const MAX_READ_AT_ONCE = 2;

export function keyStepsFor<T>(core: TableCore<T>): StepsSource<KeySteps<T>> {
  let spare: KeySteps<T> | undefined;
  return {
    create: () => new KeySteps(core),
    reuse() {
      const steps = spare ?? new KeySteps(core);
      spare = undefined;
      steps.slots.clear();
      return steps;
    },
    recycle(steps) {
      spare = steps;
    },
  };
}

export class KeySteps<T> implements Steps<KeyRequest<T>> {
  readonly slots: Slots<T>;
  readonly maxSlots: number;
  readonly #core: TableCore<T>;
  readonly #decode: Codec<T>['decode'];

  constructor(core: TableCore<T>) {
    this.slots = new Slots(core.key.size, core.codec.size);
    this.maxSlots = Math.min(MAX_BATCH_BYTES / core.codec.size, MAX_SLOTS);
    this.#core = core;
    this.#decode = decoderOf(core.codec);
  }

  noteWrites(request: KeyRequest<T>, call: Call): boolean {
    const { key } = this.#core;
    const { count, steps, keys, rows, rowBytes } = this.slots;
    const step = steps[count - 1];
    if (step === 'get') return false;
    if (typeof step !== 'string') call.noteCallback();
    for (let slot = count - request.count; slot < count; slot++) {
      call.noteWrite(
        step === 'set'
          ? tagOf(key, rows, slot * rowBytes + key.offset)
          : tagOf(key, keys, slot * key.size),
      );
    }
    return true;
  }

  *takeInTurn(call: Call, requests: readonly KeyRequest<T>[]): Routine<unknown> {
    const { slots } = this;
    if (slots.steps.every((step) => step === 'get')) return this.read(call);
    const hasOnlySets = slots.steps.every((step) => step === 'set');
    if (hasOnlySets && (yield* this.#tryToPut(call))) return undefined;
    const counts = requests.map((request) => request.count);
    return yield* replay({ core: this.#core, call, slots }, counts);
  }

  read(call: Call): Promise<void> {
    const { addon, handle } = this.#core;
    const { slots } = this;
    const { count } = slots;
    const [keys, rows] = [slots.keysAt(0, count), slots.rowsAt(0, count)];
    const found = slots.found.subarray(0, count);
    return call.submit((done) => addon.lookUpKeys(handle, keys, found, rows, done)).toPromise();
  }

  readAtOnce(): boolean {
    const { addon, handle, hasWaitingKernels } = this.#core;
    const { slots } = this;
    if (!hasWaitingKernels || slots.count > MAX_READ_AT_ONCE) return false;
    return slots.steps.every((_, slot) => {
      const found = slots.found.subarray(slot, slot + 1);
      return addon.tryToLookUpKey(handle, slots.keysAt(slot), found, slots.rowsAt(slot));
    });
  }

  answer({ count, answer, context }: KeyRequest<T>, first: number): unknown {
    const { slots } = this;
    const { schedule } = this.#core;
    if (answer === 'nothing') return undefined;
    if (schedule.isClosed && slots.steps[first] === 'get') throw schedule.closedError();
    if (answer === 'whether found') return slots.found[first] === 1;
    if (answer === 'row') {
      if (slots.found[first] === 0) return undefined;
      const decode = this.#decode;
      const offset = first * slots.rowBytes;
      if (!context) return decode(slots.rowView, offset);
      return context.runInAsyncScope(decode, undefined, slots.rowView, offset);
    }
    const found = slots.found.subarray(first, first + count);
    if (answer === 'how many found') return found.reduce((sum, flag) => sum + flag, 0);
    answer.bytes.set(slots.rowsAt(first, count));
    return { found: copyOf(found), records: answer };
  }

  /** False if they don't all fit. Nothing has changed then. */
  *#tryToPut(call: Call): Routine<boolean> {
    const { addon, handle } = this.#core;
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
