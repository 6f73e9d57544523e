// The state behind one VirtualTable object, which all its calls work on.
import { getRandomValues } from 'node:crypto';
import { ArrayCore } from '../array/core';
import type { ElementSet } from '../array/schedule/queued-writes';
import type { Schedule } from '../array/schedule/schedule';
import type { Codec } from '../codec/codec';
import { codedError, isCodedError, writeInsideUpdate } from '../errors';
import type { Addon, ArrayHandle } from '../native';
import { type KeyField, tagOf } from './key';
import { resolveTableOptions, type TableOptions } from './options';
import { kernelsFor } from './program';
import { RowsAtRest } from './rows-at-rest';

/** Tests take bits away, so that the keys of the tables made from then on collide. */
export const hashing = { probeMask: 2n ** 64n - 1n };

/** The queue takes a longer batch to concern all keys. */
const MAX_TAGGED_KEYS = 2 ** 14;
const ALL_KEYS = { start: 0, count: Infinity };

const cores = new WeakMap<object, unknown>();

export class TableCore<T> {
  /** Nothing but the table writes to it. Its schedule is the table's, with tags for indices. */
  readonly rows: ArrayCore<T>;
  readonly atRest: RowsAtRest<T>;
  readonly addon: Addon;
  readonly handle: ArrayHandle;
  readonly schedule: Schedule;
  readonly codec: Codec<T>;
  readonly key: KeyField;
  readonly hasWaitingKernels: boolean;
  /** The callback of an `updateAsync` is running. */
  isInsideUpdate = false;

  constructor(rows: ArrayCore<T>, key: KeyField, hasWaitingKernels: boolean) {
    this.rows = rows;
    this.atRest = rows.asTable = new RowsAtRest(rows, key);
    this.addon = rows.addon;
    this.handle = rows.handle;
    this.schedule = rows.schedule;
    this.schedule.noun = 'table';
    this.codec = rows.codec;
    this.key = key;
    this.hasWaitingKernels = hasWaitingKernels;
  }

  static create<T>(codec: Codec<T>, options: TableOptions<unknown>): TableCore<T> {
    const { key, lowLatency, ...settings } = resolveTableOptions(codec, options);
    const rows = createRows(codec, settings);
    try {
      const kernels = rows.cards.map((card, n) =>
        rows.memMult[n] > 0 ? kernelsFor(card, key.size, rows.slabLengths[n] * codec.size) : [],
      );
      const hash = getRandomValues(new BigUint64Array(2));
      hash[1] = hashing.probeMask;
      const { addon, handle } = rows;
      const waits = addon.createTable(handle, key.offset, key.size, hash, kernels, lowLatency);
      return new TableCore(rows, key, waits);
    } catch (error) {
      rows.schedule.close();
      throw error;
    }
  }

  get size(): number {
    return this.schedule.isClosed ? 0 : this.addon.tableSize(this.handle);
  }

  /** Lets `tableCoreOf` find this from the public object. */
  belongTo(table: object): this {
    cores.set(table, this);
    this.rows.front = table;
    return this;
  }

  checkOpen(): void {
    this.schedule.checkOpen();
  }

  checkWritable(): void {
    this.checkOpen();
    if (this.isInsideUpdate) throw writeInsideUpdate();
  }

  /**
   * For a sync call that has had its turn. Another thread's write of its keys may be waiting for a
   * query of this thread, which can't go on while the thread waits. So that query ends first.
   */
  lookUpNow(keys: Uint8Array, found: Uint8Array, target: Uint8Array | undefined): void {
    const { addon, handle } = this;
    const { queue } = this.schedule;
    if (this.rows.shared && queue.queryCount > 0) {
      if (addon.lookUpUnlessWritten(handle, keys, found, target)) return;
      queue.finishQueries();
    }
    addon.lookUpKeys(handle, keys, found, target);
  }

  /** What stands in the queue for the keys that lie `stride` apart, from `offset` on. */
  tagsOf(bytes: Uint8Array, stride: number, offset = 0): ElementSet {
    const count = bytes.length / stride;
    if (count > MAX_TAGGED_KEYS) return ALL_KEYS;
    return Array.from({ length: count }, (_, n) => tagOf(this.key, bytes, offset + n * stride));
  }

  /** The same for a read of these keys. It spares the work while no write is waiting. */
  tagsToRead(keys: Uint8Array): ElementSet {
    return this.schedule.isClear(false) ? ALL_KEYS : this.tagsOf(keys, this.key.size);
  }
}

/** The state of a VirtualTable. Undefined for any other value. */
export function tableCoreOf<T = unknown>(value: unknown): TableCore<T> | undefined {
  return cores.get(value as object) as TableCore<T> | undefined;
}

function createRows<T>(
  codec: Codec<T>,
  { length, rows }: Omit<ReturnType<typeof resolveTableOptions>, 'key' | 'lowLatency'>,
): ArrayCore<T> {
  try {
    return ArrayCore.create(codec, length, rows);
  } catch (error) {
    if (!isCodedError(error)) throw error;
    throw codedError(error.code, error.message.replace(/^The array/, 'The table'));
  }
}
