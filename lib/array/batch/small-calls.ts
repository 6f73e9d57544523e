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
import type { ElementSet } from '../schedule/queued-writes';
import { SharedLoan } from '../transfer/buffer-pool';
import type { IndexList } from '../transfer/indices';
import * as transfers from '../transfer/transfers';
import type { Batch } from './batch';
import { OvertakingBatch } from './overtaking-batch';
import { QueuedBatch } from './queued-batch';

/** A longer list takes longer to copy into a batch than to travel alone. */
const MAX_LIST_LENGTH = 512;
const MAX_LIST_BYTES = 32 * 1024;

// A promise's executor turns what it throws into a rejection, for less than an async function costs.
export class SmallCalls<T> {
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  readonly #hasUsersCodec: boolean;
  #overtaking: OvertakingBatch<T> | undefined;
  #queued: QueuedBatch<T> | undefined;
  // A call takes these away while it uses them. A value's getters, and the callbacks that opening a
  // batch runs, may make calls too.
  #scratch: DataView | undefined;
  #indices: Float64Array | undefined;

  constructor(core: ArrayCore<T>, elements: Elements<T>) {
    this.#core = core;
    this.#elements = elements;
    this.#hasUsersCodec = layoutOf(core.codec) === undefined;
  }

  get(index: number): Promise<T> {
    return new Promise((resolve, reject) => {
      const isCached = this.#check(index);
      if (isCached && this.#core.schedule.queue.writes.leavesAlone(index)) {
        return resolve(this.#elements.cached.get(index));
      }
      const context = this.#hasUsersCodec ? new AsyncResource('VirtualMultiArray') : undefined;
      const batch = this.#batchToRead(index);
      batch.slots.add(index, 'get');
      batch.add({ resolve, reject, count: 1, target: undefined, context });
      batch.countLookup(isCached);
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
      const batch = this.#queuedBatch();
      batch.slots.add(index, 'set', scratch);
      this.#scratch = scratch;
      batch.add({ resolve, reject, count: 1, target: undefined, context: undefined });
      batch.countLookup(isCached);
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
      const batch = this.#queuedBatch();
      batch.slots.add(index, { change, context, result: undefined });
      const forAnswer = this.#hasUsersCodec ? context : undefined;
      batch.add({ resolve, reject, count: 1, target: undefined, context: forAnswer });
      batch.countLookup(isCached);
    });
  }

  getMany(list: unknown, given: unknown): Promise<Records<T>> {
    return new Promise((resolve, reject) => {
      const core = this.#core;
      const download = transfers.batchRead(core, list, given);
      const { count, into } = download;
      // A lent view's write-back has to know of the calls that fill it.
      if (!this.#isShort(count) || (into && SharedLoan.behind(into.bytes))) {
        return resolve(transfers.downloadAsync(core, download));
      }
      const spare = this.#takeIndices();
      const indices = this.#checkList(download.place, spare);
      const target = into ?? new Records(core.codec, count);
      const batch = this.#batchToRead(indices);
      batch.slots.add(indices, 'get');
      this.#indices = spare;
      batch.add({ resolve, reject, count, target, context: undefined });
    });
  }

  setMany(list: unknown, source: unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      const core = this.#core;
      const upload = transfers.batchWrite(core, list, source);
      const count = upload.source.length;
      if (!this.#isShort(count)) return resolve(transfers.uploadAsync(core, upload));
      const spare = this.#takeIndices();
      const indices = this.#checkList(upload.place, spare);
      // Opening a batch may run callbacks, which could change the source.
      const bytes = copyOf(transfers.intactBytes(core, upload.source));
      const batch = this.#queuedBatch();
      batch.slots.add(indices, 'set', viewOf(bytes));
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

  #isShort(count: number): boolean {
    const isSmall = count <= MAX_LIST_LENGTH && count * this.#core.elementBytes <= MAX_LIST_BYTES;
    return count > 0 && isSmall;
  }

  #batchToRead(elements: number | ElementSet): Batch<T> {
    if (!this.#core.schedule.mayOvertake(elements)) {
      return this.#queued?.isOpenToReads ? this.#queued : this.#newQueuedBatch();
    }
    if (!this.#overtaking?.isOpen) this.#overtaking = new OvertakingBatch(this.#core);
    return this.#overtaking;
  }

  #queuedBatch(): Batch<T> {
    return this.#queued?.isOpen ? this.#queued : this.#newQueuedBatch();
  }

  #newQueuedBatch(): Batch<T> {
    return (this.#queued = new QueuedBatch(this.#core, this.#elements, this.#queued));
  }
}
