// The async calls on single elements and on short lists. The cache answers what it can, and the rest
// joins a batch.
import { AsyncResource } from 'node:async_hooks';
import { checkFunction, checkIndex } from '../../checks';
import { atOffset } from '../../codec/definition';
import { layoutOf } from '../../codec/layout';
import { allocateBytes, copyOf, viewOf } from '../../codec/memory';
import { Records } from '../../codec/records';
import { storerOf } from '../../codec/store';
import { type Elements, isInsideUpdate } from '../cache/elements';
import type { ArrayCore } from '../core';
import { SharedLoan } from '../transfer/buffer-pool';
import type { IndexList } from '../transfer/indices';
import * as transfers from '../transfer/transfers';
import { type ElementRequest, type ElementSteps, elementStepsFor } from './element-steps';
import { isShortList, MAX_LIST_LENGTH, OpenBatches } from './open-batches';

// A promise's executor turns what it throws into a rejection, for less than an async function costs.
export class SmallCalls<T> {
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  readonly #hasUsersCodec: boolean;
  readonly #batches: OpenBatches<ElementRequest<T>, ElementSteps<T>>;
  // A call takes these away while it uses them. A value's getters, and the callbacks that opening a
  // batch runs, may make calls too.
  #scratch: DataView | undefined;
  #indices: Float64Array | undefined;

  constructor(core: ArrayCore<T>, elements: Elements<T>) {
    this.#core = core;
    this.#elements = elements;
    this.#hasUsersCodec = layoutOf(core.codec) === undefined;
    this.#batches = new OpenBatches(core, elementStepsFor(core, elements));
  }

  get(index: number): Promise<T> {
    return new Promise((resolve, reject) => {
      const isCached = this.#check(index);
      if (isCached && this.#core.schedule.queue.writes.leavesAlone(index)) {
        return resolve(this.#elements.cached.get(index));
      }
      const context = this.#hasUsersCodec ? new AsyncResource('VirtualMultiArray') : undefined;
      const batch = this.#batches.toRead(index);
      batch.steps.slots.add(index, 'get');
      batch.add({ resolve, reject, count: 1, target: undefined, context });
      batch.steps.countLookup(isCached);
    });
  }

  set(index: number, value: T): Promise<void> {
    return new Promise((resolve, reject) => {
      const { codec, elementBytes, schedule } = this.#core;
      const isCached = this.#check(index);
      if (isCached && index < schedule.limits[1]) {
        return resolve(this.#elements.cached.set(index, value));
      }
      const scratch = this.#scratch ?? viewOf(allocateBytes(elementBytes));
      this.#scratch = undefined;
      storerOf(codec)(scratch, atOffset, 0, value);
      schedule.checkOpen();
      const batch = this.#batches.toWrite();
      batch.steps.slots.add(index, 'set', scratch);
      this.#scratch = scratch;
      batch.add({ resolve, reject, count: 1, target: undefined, context: undefined });
      batch.steps.countLookup(isCached);
    });
  }

  update(index: number, change: (value: T) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      checkFunction('change', change);
      const isCached = this.#check(index);
      // Inside another update it is queued even on a hit, or a chain of them would fill the stack.
      if (isCached && index < this.#core.schedule.limits[1] && !isInsideUpdate()) {
        return resolve(this.#elements.update(index, change));
      }
      const context = new AsyncResource('VirtualMultiArray');
      const batch = this.#batches.toWrite();
      batch.steps.slots.add(index, { change, context, result: undefined });
      const forAnswer = this.#hasUsersCodec ? context : undefined;
      batch.add({ resolve, reject, count: 1, target: undefined, context: forAnswer });
      batch.steps.countLookup(isCached);
    });
  }

  getMany(list: unknown, given: unknown): Promise<Records<T>> {
    return new Promise((resolve, reject) => {
      const core = this.#core;
      const download = transfers.batchRead(core, list, given);
      const { count, into } = download;
      // A lent view's write-back has to know of the calls that fill it.
      if (!isShortList(count, core.elementBytes) || (into && SharedLoan.behind(into.bytes))) {
        return resolve(transfers.downloadAsync(core, download));
      }
      const spare = this.#takeIndices();
      const indices = this.#checkList(download.place, spare);
      const target = into ?? new Records(core.codec, count);
      const batch = this.#batches.toRead(indices);
      batch.steps.slots.add(indices, 'get');
      this.#indices = spare;
      batch.add({ resolve, reject, count, target, context: undefined });
    });
  }

  setMany(list: unknown, source: unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      const core = this.#core;
      const upload = transfers.batchWrite(core, list, source);
      const count = upload.source.length;
      if (!isShortList(count, core.elementBytes))
        return resolve(transfers.uploadAsync(core, upload));
      const spare = this.#takeIndices();
      const indices = this.#checkList(upload.place, spare);
      // Opening a batch may run callbacks, which could change the source.
      const bytes = copyOf(transfers.intactBytes(core, upload.source));
      const batch = this.#batches.toWrite();
      batch.steps.slots.add(indices, 'set', viewOf(bytes));
      this.#indices = spare;
      batch.add({ resolve, reject, count, target: undefined, context: undefined });
    });
  }

  /** Checks a call on one element, and says whether its page is in the cache. */
  #check(index: number): boolean {
    const core = this.#core;
    core.schedule.checkOpen();
    checkIndex('index', index, core.length);
    core.schedule.checkRoomForCall();
    return core.table.has(core.pageOf(index));
  }

  #takeIndices(): Float64Array {
    const indices = this.#indices ?? new Float64Array(MAX_LIST_LENGTH);
    this.#indices = undefined;
    return indices;
  }

  #checkList(list: IndexList, room: Float64Array): Float64Array {
    const indices = list.copyChecked(room);
    this.#core.schedule.checkOpen(); // The arguments' getters have run.
    this.#core.schedule.checkRoomForCall();
    return indices;
  }
}
