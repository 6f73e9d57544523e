import { inspect, type InspectOptions } from 'node:util';
import { isArray } from './array/core';
import type { Cancel, Range } from './array/options';
import { allocatePinned } from './array/transfer/allocate';
import { checkCodec, type Codec } from './codec/codec';
import type { At, Path } from './codec/path';
import type { Records } from './codec/records';
import type { Source } from './codec/source';
import { markAsOurs } from './copies';
import type { Where } from './job/conditions/types';
import type { Aggregate } from './job/query';
import { count } from './ops/count/count';
import { extreme } from './ops/extreme/extreme';
import { countDistinct, groupBy } from './ops/group-by/group-by';
import type { Aggregation, Group, GroupColumn, GroupKey, GroupOptions } from './ops/group-by/types';
import { nearest, nearestMany, type NearestOptions } from './ops/nearest/nearest';
import { quantiles } from './ops/quantiles/quantiles';
import { select, type SelectOptions } from './ops/select/select';
import { sum } from './ops/sum/sum';
import { topK } from './ops/top-k/top-k';
import { SmallCalls } from './table/batch/small-calls';
import { TableCore } from './table/core';
import { deleteWhere } from './table/delete-where';
import { setFromArray } from './table/from-array';
import type { TableOptions } from './table/options';
import { askTable, type Keyed, keyed } from './table/queries';
import { attachTable, type SharedTableHandle, shareTable } from './table/sharing';
import { SingleRows } from './table/single-rows';
import { streamRows, type TableChunkOptions } from './table/snapshot';
import { statsOf, summaryOf, type TableStats } from './table/stats';
import * as transfers from './table/transfers';
import type { VirtualMultiArray } from './virtual-multi-array';

/** An array's options for a query, without its range. */
export type OverAllRows<O> = Omit<O, keyof Range>;

/**
 * Rows that live in the memory of graphics cards and are found by a key, with nothing for each of
 * them in RAM. One thread's calls take effect in the order made. A row is read and written whole.
 *
 * @example
 * const users = new VirtualTable(struct({ id: u64, score: f32 }), { key: 'id' });
 * users.set({ id: 7n, score: 1.5 });
 * users.get(7n)?.score; // 1.5
 * users.close();
 */
export class VirtualTable<T, K extends Path<T>> {
  readonly #core: TableCore<T>;
  readonly #singles: SingleRows<T>;
  readonly #smallCalls: SmallCalls<T>;

  /** Empty. The first table on a card builds its kernels, which takes a moment. */
  constructor(codec: Codec<T>, options: TableOptions<K>);
  /** @internal */
  constructor(core: TableCore<T>);
  constructor(codec: Codec<T> | TableCore<T>, options?: TableOptions<K>) {
    const core =
      codec instanceof TableCore
        ? codec
        : TableCore.create(checkCodec('codec', codec), options as TableOptions<K>);
    this.#core = core.belongTo(this);
    this.#singles = new SingleRows(core);
    this.#smallCalls = new SmallCalls(core, this.#singles);
  }

  /** Opens another thread's shared table. Refuses a codec whose layout differs from the creator's. */
  static attach<T, K extends Path<T>>(
    codec: Codec<T>,
    handle: SharedTableHandle<T, K>,
  ): VirtualTable<T, K> {
    return new VirtualTable(attachTable(checkCodec('codec', codec), handle));
  }

  get codec(): Codec<T> {
    return this.#core.codec;
  }

  get key(): K {
    return this.#core.key.path as K;
  }

  /** True from the call of `close` or `closeAsync` on. */
  get closed(): boolean {
    return !this.#core.schedule.isOpen;
  }

  /** The rows that it holds, as of the writes that have ended. */
  get size(): number {
    return this.#core.size;
  }

  /** A copy of the row. A key that its codec can't hold is a bad argument, here and below. */
  get(key: At<T, K>): T | undefined {
    return this.#singles.get(key);
  }

  has(key: At<T, K>): boolean {
    return this.#singles.has(key);
  }

  /** Adds the row, or replaces the one with its key. */
  set(row: T): void {
    this.#singles.set(row);
  }

  /** Says whether there was a row. */
  delete(key: At<T, K>): boolean {
    return this.#singles.delete(key);
  }

  /**
   * Where `into` is longer than `keys`, the records are a view of its beginning.
   *
   * @example
   * const { found, records } = users.getMany(BigUint64Array.of(7n, 8n));
   */
  getMany(keys: Source<At<T, K>>, into?: Records<T>): transfers.Found<T> {
    return transfers.getMany(this.#core, transfers.checkLookup(this.#core, keys, into));
  }

  /** Of equal keys, the last wins. A batch that doesn't fit in VRAM fails whole. */
  setMany(rows: Source<T>): void {
    transfers.setMany(this.#core, transfers.checkRows(this.#core, rows));
  }

  /** Returns how many rows it removed. */
  deleteMany(keys: Source<At<T, K>>): number {
    return transfers.deleteMany(this.#core, transfers.checkKeysToWrite(this.#core, keys));
  }

  /** Pinned host memory: as `into` or `rows` it moves at the link's full rate. */
  allocate(count: number): Records<T> & Disposable {
    this.#core.checkOpen();
    return allocatePinned(this.#core.rows, count);
  }

  /** Calls made in one turn of the event loop travel as one batch; a bad one fails alone. */
  getAsync(key: At<T, K>): Promise<T | undefined> {
    return this.#smallCalls.get(key);
  }

  hasAsync(key: At<T, K>): Promise<boolean> {
    return this.#smallCalls.has(key);
  }

  setAsync(row: T): Promise<void> {
    return this.#smallCalls.set(row);
  }

  deleteAsync(key: At<T, K>): Promise<boolean> {
    return this.#smallCalls.delete(key);
  }

  /** Short lists travel together with the turn's other small calls, as in `getAsync`. */
  getManyAsync(keys: Source<At<T, K>>, into?: Records<T>): Promise<transfers.Found<T>> {
    return this.#smallCalls.getMany(keys, into);
  }

  setManyAsync(rows: Source<T> | VirtualMultiArray<T>): Promise<void> {
    return isArray(rows) ? setFromArray(this.#core, rows) : this.#smallCalls.setMany(rows);
  }

  deleteManyAsync(keys: Source<At<T, K>>): Promise<number> {
    return this.#smallCalls.deleteMany(keys);
  }

  /**
   * Atomic against every thread. Undefined stands for no row, both ways, and the key must stay.
   * `change` may run more than once, and may read this table but not write to it.
   *
   * @example
   * await users.updateAsync(7n, (user) => user && { ...user, score: user.score * 2 });
   */
  updateAsync(
    key: At<T, K>,
    change: (row: T | undefined) => T | undefined,
  ): Promise<T | undefined> {
    return this.#smallCalls.update(key, change);
  }

  /**
   * Adds to 32- and 64-bit integers atomically, wrapping; equal keys accumulate. A missing key first
   * gets a row of zeros.
   */
  addMany(
    keys: Source<At<T, K>>,
    deltas: number | bigint | ArrayBufferView,
    options: { field: Path<T> },
  ): Promise<void> {
    return transfers.addMany(this.#core, keys, deltas, options);
  }

  /**
   * Returns how many rows it removed. One whose tested fields another thread changes meanwhile stays.
   *
   * @example
   * setInterval(() => sessions.deleteWhere({ expires: { lt: Date.now() } }), 60_000);
   */
  deleteWhere(where: Where<T>): Promise<number> {
    return this.#ask('deleteWhere', undefined, () => deleteWhere(this.#core, where));
  }

  count(where?: Where<T>, options?: Cancel): Promise<number> {
    return this.#ask('count', options, () => count(this.#core.rows, where, options));
  }

  /** The queries are the array's, over all rows, with `key` in place of `index`. Ties fall any way. */
  sum<P extends Path<T>>(options: OverAllRows<Aggregate<T, P>> & { bigint: true }): Promise<bigint>;
  sum<P extends Path<T>>(
    options: OverAllRows<Aggregate<T, P>> & { bigint?: false },
  ): Promise<Exclude<At<T, P>, null>>;
  sum(options: OverAllRows<Aggregate<T, unknown>> & { bigint?: boolean }): Promise<unknown> {
    return this.#ask('sum', options, () => sum(this.#core.rows, options));
  }

  min<P extends Path<T>>(
    options: OverAllRows<Aggregate<T, P>>,
  ): Promise<Keyed<At<T, K>, Exclude<At<T, P>, null>> | undefined> {
    return this.#extreme(false, options);
  }

  max<P extends Path<T>>(
    options: OverAllRows<Aggregate<T, P>>,
  ): Promise<Keyed<At<T, K>, Exclude<At<T, P>, null>> | undefined> {
    return this.#extreme(true, options);
  }

  topK<P extends Path<T>>(
    k: number,
    options: OverAllRows<Aggregate<T, P>> & { smallest?: boolean },
  ): Promise<Keyed<At<T, K>, Exclude<At<T, P>, null>>[]> {
    return this.#ask('topK', options, async () => {
      const best = await topK<T, Exclude<At<T, P>, null>>(this.#core.rows, k, options);
      return best.map(keyed<At<T, K>, Exclude<At<T, P>, null>>);
    });
  }

  quantiles(
    fractions: readonly number[],
    options: OverAllRows<Aggregate<T, Path<T>>>,
  ): Promise<number[]> {
    return this.#ask('quantiles', options, () => quantiles(this.#core.rows, fractions, options));
  }

  groupBy<
    const B extends GroupKey<T> | readonly GroupKey<T>[],
    const A extends Record<string, Aggregation<T>>,
  >(
    by: B,
    aggregates: A,
    options?: OverAllRows<GroupOptions<T, GroupColumn<B, A>>>,
  ): Promise<Records<Group<T, B, A>>> {
    return this.#ask('groupBy', options, () => groupBy(this.#core.rows, by, aggregates, options));
  }

  countDistinct(options: OverAllRows<Aggregate<T, Path<T>>>): Promise<number> {
    return this.#ask('countDistinct', options, () => countDistinct(this.#core.rows, options));
  }

  nearest(
    query: Float32Array | Int8Array | Uint8Array | readonly number[],
    options: OverAllRows<NearestOptions<T>>,
  ): Promise<Keyed<At<T, K>, number>[]> {
    return this.#ask('nearest', options, async () => {
      const best = await nearest(this.#core.rows, query, options);
      return best.map(keyed<At<T, K>, number>);
    });
  }

  nearestMany(
    queries: Parameters<VirtualMultiArray<T>['nearestMany']>[0],
    options: OverAllRows<NearestOptions<T>>,
  ): Promise<Keyed<At<T, K>, number>[][]> {
    return this.#ask('nearestMany', options, async () => {
      const lists = await nearestMany(this.#core.rows, queries, options);
      return lists.map((best) => best.map(keyed<At<T, K>, number>));
    });
  }

  /** The key settles ties, and is the order by default, so that pages neither skip nor repeat. */
  select(options?: OverAllRows<SelectOptions<T>>): Promise<{ records: Records<T> }> {
    return this.#ask('select', options, async () => {
      const { records } = await select(this.#core.rows, options, { tiesBy: this.#core.key.path });
      return { records };
    });
  }

  /**
   * The rows as they are when the first chunk is asked for, in no order, while writes go on. Each
   * chunk is the caller's to keep.
   *
   * @example
   * for await (const rows of users.chunks()) hash.update(rows.bytes);
   */
  chunks(options?: TableChunkOptions): AsyncIterable<Records<T>> {
    return streamRows(this.#core, options);
  }

  stats(): TableStats {
    return statsOf(this.#core);
  }

  /** For `attach` in another thread. The table must have been made with `shared: true`. */
  share(): SharedTableHandle<T, K> {
    return shareTable(this.#core);
  }

  /**
   * Idempotent. Accepted writes land; other pending calls reject with ERR_VMA_CLOSED. The VRAM is
   * freed when the last attached thread has closed.
   */
  close(): void {
    this.#core.schedule.close();
  }

  /** Lets every pending call finish first, a running save too. New calls are refused at once. */
  closeAsync(): Promise<void> {
    return this.#core.schedule.closeAsync();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.closeAsync();
  }

  /** @internal */
  [inspect.custom](_depth: number, options: InspectOptions): string {
    return summaryOf(this.#core, options);
  }

  #ask<R>(operation: string, options: unknown, ask: () => Promise<R>): Promise<R> {
    return askTable(this.#core, operation, options, ask);
  }

  #extreme<V>(
    largest: boolean,
    options: OverAllRows<Aggregate<T, unknown>>,
  ): Promise<Keyed<At<T, K>, V> | undefined> {
    return this.#ask(largest ? 'max' : 'min', options, async () => {
      const best = await extreme<T, V>(this.#core.rows, largest, options);
      return best && keyed<At<T, K>, V>(best);
    });
  }
}

markAsOurs(VirtualTable.prototype);
