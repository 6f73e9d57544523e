// The async calls on single keys and on short lists, which join a batch.
import { AsyncResource } from 'node:async_hooks';
import type { Batch } from '../../array/batch/batch';
import { isShortList, OpenBatches } from '../../array/batch/open-batches';
import { checkFunction } from '../../checks';
import { layoutOf } from '../../codec/layout';
import { copyBytes, copyOf } from '../../codec/memory';
import { Records } from '../../codec/records';
import type { PackedSource } from '../../codec/source';
import type { TableCore } from '../core';
import type { SingleRows } from '../single-rows';
import * as transfers from '../transfers';
import { type KeyRequest, type KeySteps, keyStepsFor } from './key-steps';
import type { Step, Update } from './slots';

type KeyBatch<T> = Batch<KeyRequest<T>, KeySteps<T>>;

// A promise's executor turns what it throws into a rejection, for less than an async function costs.
export class SmallCalls<T> {
  readonly #core: TableCore<T>;
  readonly #singles: SingleRows<T>;
  readonly #hasUsersCodec: boolean;
  readonly #batches: OpenBatches<KeyRequest<T>, KeySteps<T>>;

  constructor(core: TableCore<T>, singles: SingleRows<T>) {
    this.#core = core;
    this.#singles = singles;
    this.#hasUsersCodec = layoutOf(core.codec) === undefined;
    this.#batches = new OpenBatches(core.rows, keyStepsFor(core));
  }

  get(key: unknown): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const context = this.#hasUsersCodec ? new AsyncResource('VirtualTable') : undefined;
      this.#addKey(key, 'get', { resolve, reject, count: 1, answer: 'row', context });
    });
  }

  has(key: unknown): Promise<boolean> {
    return this.#askWhetherFound(key, 'get');
  }

  delete(key: unknown): Promise<boolean> {
    return this.#askWhetherFound(key, 'delete');
  }

  update(key: unknown, change: Update<T>['change']): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      checkFunction('change', change);
      const own = new AsyncResource('VirtualTable');
      const context = this.#hasUsersCodec ? own : undefined;
      const request = { resolve, reject, count: 1, answer: 'row', context } as const;
      this.#addKey(key, { change, context: own }, request);
    });
  }

  set(row: T): Promise<void> {
    return new Promise((resolve, reject) => {
      const scratch = this.#singles.withRow(row);
      const batch = this.#batchToWrite();
      const { slots } = batch.steps;
      const offset = slots.add('set', 1) * slots.rowBytes;
      copyBytes(scratch.rowView, slots.rowView, offset, slots.rowBytes);
      this.#singles.giveBack(scratch);
      batch.add({ resolve, reject, count: 1, answer: 'nothing', context: undefined });
    });
  }

  getMany(given: unknown, into: unknown): Promise<transfers.Found<T>> {
    return new Promise((resolve, reject) => {
      const core = this.#core;
      const lookup = transfers.checkLookup(core, given, into);
      const count = lookup.keys.length;
      if (!this.#isShort(count)) return resolve(transfers.getManyLater(core, lookup));
      const answer = lookup.into ?? new Records(core.codec, count);
      this.#addList(lookup.keys, 'get', { resolve, reject, count, answer, context: undefined });
    });
  }

  setMany(given: unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      const rows = transfers.checkRows(this.#core, given);
      const count = rows.length;
      if (!this.#isShort(count)) return resolve(transfers.setManyLater(this.#core, rows));
      this.#addList(rows, 'set', { resolve, reject, count, answer: 'nothing', context: undefined });
    });
  }

  deleteMany(given: unknown): Promise<number> {
    return new Promise((resolve, reject) => {
      const keys = transfers.checkKeysToWrite(this.#core, given);
      const count = keys.length;
      if (!this.#isShort(count)) return resolve(transfers.deleteManyLater(this.#core, keys));
      const answer = 'how many found';
      this.#addList(keys, 'delete', { resolve, reject, count, answer, context: undefined });
    });
  }

  #askWhetherFound(key: unknown, step: Step<T>): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const answer = 'whether found';
      this.#addKey(key, step, { resolve, reject, count: 1, answer, context: undefined });
    });
  }

  #addKey(key: unknown, step: Step<T>, request: KeyRequest<T>): void {
    const scratch = this.#singles.withKey(key);
    const batch = step === 'get' ? this.#batchToRead(scratch.key) : this.#batchToWrite();
    const { slots } = batch.steps;
    const offset = slots.add(step, 1) * slots.keyBytes;
    copyBytes(scratch.keyView, slots.keyView, offset, slots.keyBytes);
    this.#singles.giveBack(scratch);
    batch.add(request);
  }

  #addList(source: PackedSource, step: Step<T>, request: KeyRequest<T>): void {
    // Opening a batch may run callbacks, which could change the source.
    const bytes = source.borrowed ? copyOf(source.bytes) : source.bytes;
    const batch = step === 'get' ? this.#batchToRead(bytes) : this.#batchToWrite();
    const { slots } = batch.steps;
    const first = slots.add(step, source.length);
    if (step === 'set') slots.rows.set(bytes, first * slots.rowBytes);
    else slots.keys.set(bytes, first * slots.keyBytes);
    batch.add(request);
  }

  #isShort(count: number): boolean {
    return isShortList(count, this.#core.codec.size);
  }

  #batchToRead(keys: Uint8Array): KeyBatch<T> {
    const core = this.#core;
    core.checkOpen(); // The arguments' getters have run.
    core.schedule.checkRoomForCall();
    return this.#batches.toRead(core.tagsToRead(keys));
  }

  #batchToWrite(): KeyBatch<T> {
    this.#core.checkWritable();
    this.#core.schedule.checkRoomForCall();
    return this.#batches.toWrite();
  }
}
