import { inspect, type InspectOptions } from 'node:util';
import { SmallCalls } from './array/batch/small-calls';
import { Elements } from './array/cache/elements';
import { ArrayCore, coreOf, isArray } from './array/core';
import { reportQuery } from './array/diagnostics';
import { Growth } from './array/growth';
import type { ArrayOptions, Cancel, Range } from './array/options';
import { attach, share, type SharedHandle } from './array/sharing';
import { type Stats, statsOf } from './array/stats';
import { summaryOf } from './array/summary';
import { allocatePinned } from './array/transfer/allocate';
import { checkChunks, type Chunk, type ChunkOptions, streamChunks } from './array/transfer/chunks';
import type { Indices } from './array/transfer/indices';
import { map, mapAsync, mappingOf } from './array/transfer/mapping';
import * as transfers from './array/transfer/transfers';
import type { MapOptions } from './array/transfer/view';
import type { Card } from './cards/card';
import { checkFunction, checkIndex, checkRange, resolveIndex } from './checks';
import { checkCodec, type Codec } from './codec/codec';
import type { At, Field, Path } from './codec/path';
import type { Records } from './codec/records';
import { collectSource, type Source } from './codec/source';
import { markAsOurs } from './copies';
import type { Ranked, Where } from './job/conditions/types';
import type { Aggregate } from './job/query';
import { addMany } from './ops/add-many/add-many';
import { cellOffsets as findCellOffsets } from './ops/cell-offsets/cell-offsets';
import { appendArray } from './ops/copy/append';
import { copyFrom } from './ops/copy/copy';
import { count } from './ops/count/count';
import { extreme } from './ops/extreme/extreme';
import { filter, type FilterOptions } from './ops/filter/filter';
import { find } from './ops/find/find';
import { countDistinct, groupBy } from './ops/group-by/group-by';
import type { Aggregation, Group, GroupColumn, GroupKey, GroupOptions } from './ops/group-by/types';
import { nearest, nearestMany, type NearestOptions } from './ops/nearest/nearest';
import { quantiles } from './ops/quantiles/quantiles';
import { scan } from './ops/scan/scan';
import { type Page, select, type SelectOptions } from './ops/select/select';
import { sort } from './ops/sort/sort';
import { sum } from './ops/sum/sum';
import { topK } from './ops/top-k/top-k';
import { transform, type TransformOptions } from './ops/transform/transform';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- An array is invariant in T.
type AnyArray = VirtualMultiArray<any>;

/**
 * An array whose elements live in the memory of graphics cards, with a small cache in RAM.
 *
 * @example
 * const particles = new VirtualMultiArray(struct({ x: f32, id: u32 }), 1e9);
 * particles.set(7, { x: 1.5, id: 7 });
 * particles.get(7).x; // 1.5
 * particles.close();
 */
export class VirtualMultiArray<T> implements Iterable<T> {
  readonly #core: ArrayCore<T>;
  readonly #elements: Elements<T>;
  readonly #smallCalls: SmallCalls<T>;
  readonly #growth: Growth<T>;

  /** Zero-filled. Takes all its VRAM now, or throws ERR_VMA_OUT_OF_MEMORY and holds nothing. */
  constructor(codec: Codec<T>, length: number, options?: ArrayOptions);
  /** @internal */
  constructor(core: ArrayCore<T>);
  constructor(codec: Codec<T> | ArrayCore<T>, length?: number, options?: ArrayOptions) {
    const core =
      codec instanceof ArrayCore
        ? codec
        : ArrayCore.create(checkCodec('codec', codec), length, options);
    this.#core = core.belongTo(this);
    this.#elements = new Elements(core);
    this.#smallCalls = new SmallCalls(core, this.#elements);
    this.#growth = new Growth(core);

    // A caller that finds this array's own hit path inlines it. The methods below serve all arrays.
    const hitPaths = { ...this.#elements.cached, push: this.#growth.push };
    for (const name of ['get', 'set', 'push'] as const) {
      if (this[name] !== VirtualMultiArray.prototype[name]) continue;
      const value = hitPaths[name];
      Object.defineProperty(this, name, { value, writable: true, configurable: true });
    }
  }

  /** The values are encoded in RAM first. A typed array must be of the codec's own kind. */
  static from<T>(
    codec: Codec<T>,
    source: Source<T> | Iterable<T>,
    options?: ArrayOptions,
  ): VirtualMultiArray<T> {
    const records = collectSource('source', checkCodec('codec', codec), source);
    const array = new VirtualMultiArray(codec, records.length, options);
    try {
      array.write(0, records);
      return array;
    } catch (error) {
      array.close();
      throw error;
    }
  }

  /** Opens another thread's shared array. Refuses a codec whose layout differs from the creator's. */
  static attach<T>(codec: Codec<T>, handle: SharedHandle<T>): VirtualMultiArray<T> {
    return new VirtualMultiArray(attach(checkCodec('codec', codec), handle));
  }

  get codec(): Codec<T> {
    return this.#core.codec;
  }

  get length(): number {
    return this.#core.length;
  }

  /** The option of that name. For an array that is not resizable, its length. */
  get maxLength(): number {
    return this.#core.maxLength;
  }

  get byteLength(): number {
    return this.#core.length * this.#core.elementBytes;
  }

  get cards(): readonly Card[] {
    return this.#core.cards;
  }

  get memMult(): readonly number[] {
    return this.#core.memMult;
  }

  get pageSize(): number {
    return this.#core.pageSize;
  }

  /** True from the call of `close` or `closeAsync` on. */
  get closed(): boolean {
    return !this.#core.schedule.isOpen;
  }

  /** A copy of the element. */
  get(index: number): T {
    return this.#elements.cached.get(index);
  }

  /** As an Array's: a negative index counts from the end, and one out of range gives undefined. */
  at(index: number): T | undefined {
    this.#core.schedule.checkOpen();
    const resolved = resolveIndex(index, this.length);
    return resolved === undefined ? undefined : this.get(resolved);
  }

  set(index: number, value: T): void {
    this.#elements.cached.set(index, value);
  }

  /** For a resizable array, as are the next three. Returns the new length. */
  push(value: T): number;
  push(value: T, ...more: unknown[]): number {
    return this.#growth.push(value, ...more);
  }

  /**
   * Returns the index of the first new element. Where VRAM or `maxLength` runs out, nothing changes.
   *
   * @example
   * const log = new VirtualMultiArray(f64, 0, { maxLength: Infinity });
   * log.append([0.5, 1.5]); // 0
   */
  append(source: Source<T>): number {
    return this.#growth.append(source);
  }

  /** `length` counts the new elements from the call on. */
  appendAsync(source: Source<T> | VirtualMultiArray<T>): Promise<number> {
    if (isArray(source)) return appendArray(this.#core, this.#growth, source);
    return this.#growth.appendAsync(source);
  }

  /**
   * New elements are zero. Shrinking gives VRAM back, and is ERR_VMA_BUSY under a lent view. A shared
   * array only grows.
   */
  resize(length: number): void {
    this.#growth.resize(length);
  }

  /** Moves one element and not its page. It stays coherent with the cache. */
  getUncached(index: number): T {
    return this.#elements.uncached.get(index);
  }

  setUncached(index: number, value: T): void {
    this.#elements.uncached.set(index, value);
  }

  /** One field of every element: `array.field('pos.x').get(7)`. */
  field<P extends Path<T>>(path: P): Field<At<T, P>> {
    return this.#elements.field(path) as Field<At<T, P>>;
  }

  /**
   * Atomic against every other write, from any thread. `change` may run more than once. Returns the
   * new value.
   */
  update(index: number, change: (value: T) => T): T {
    checkFunction('change', change);
    return this.#elements.update(index, change);
  }

  [Symbol.iterator](): IterableIterator<T> {
    return this.#elements.iterate();
  }

  /** Where `into` is longer than `count`, the result is a view of its beginning. */
  read(start: number, count: number, into?: Records<T>): Records<T> {
    return transfers.download(this.#core, transfers.rangeRead(this.#core, start, count, into));
  }

  write(start: number, source: Source<T>): void {
    transfers.upload(this.#core, transfers.rangeWrite(this.#core, start, source));
  }

  getMany(indices: Indices, into?: Records<T>): Records<T> {
    return transfers.download(this.#core, transfers.batchRead(this.#core, indices, into));
  }

  /** The last of two equal indices wins. */
  setMany(indices: Indices, source: Source<T>): void {
    transfers.upload(this.#core, transfers.batchWrite(this.#core, indices, source));
  }

  fill(value: T, range?: Range): void {
    transfers.fill(this.#core, value, range);
  }

  /**
   * Lends `visit` a zero-based copy of the range, and then writes it back. If `visit` throws or
   * returns a promise, nothing is written. Calls may nest, but a write from inside `visit` into the
   * range that it will write back throws ERR_VMA_BUSY, since it would be lost.
   *
   * @example
   * array.mappedReadWrite(0, 1024, (view) => view.as(Float32Array).fill(1));
   */
  mappedReadWrite<R>(
    start: number,
    count: number,
    visit: (view: Records<T>) => R extends PromiseLike<unknown> ? never : R,
    options?: MapOptions,
  ): R {
    return map(this.#core, mappingOf(this.#core, start, count, visit, options));
  }

  /** Pinned host memory: as `into` or `source` it moves at the link's full rate. */
  allocate(count: number): Records<T> & Disposable {
    return allocatePinned(this.#core, count);
  }

  /** Calls made in one turn of the event loop travel as one batch; a bad one fails alone. */
  getAsync(index: number): Promise<T> {
    return this.#smallCalls.get(index);
  }

  setAsync(index: number, value: T): Promise<void> {
    return this.#smallCalls.set(index, value);
  }

  updateAsync(index: number, change: (value: T) => T): Promise<T> {
    return this.#smallCalls.update(index, change);
  }

  async readAsync(start: number, count: number, into?: Records<T>): Promise<Records<T>> {
    return transfers.downloadAsync(this.#core, transfers.rangeRead(this.#core, start, count, into));
  }

  async writeAsync(start: number, source: Source<T>): Promise<void> {
    return transfers.uploadAsync(this.#core, transfers.rangeWrite(this.#core, start, source));
  }

  /** Short lists travel together with the turn's other small calls, as in `getAsync`. */
  getManyAsync(indices: Indices, into?: Records<T>): Promise<Records<T>> {
    return this.#smallCalls.getMany(indices, into);
  }

  setManyAsync(indices: Indices, source: Source<T>): Promise<void> {
    return this.#smallCalls.setMany(indices, source);
  }

  async mappedReadWriteAsync<R>(
    start: number,
    count: number,
    visit: (view: Records<T>) => R | Promise<R>,
    options?: MapOptions,
  ): Promise<R> {
    return mapAsync(this.#core, mappingOf(this.#core, start, count, visit, options));
  }

  /**
   * Streams the range, fetching ahead and writing behind. The default mode is 'read'. A chunk lives
   * until the next is asked for. In a writing mode every chunk handed out is written, also when the
   * loop is left early.
   *
   * @example
   * for await (const { records } of array.chunks()) hash.update(records.bytes);
   */
  chunks(options?: ChunkOptions): AsyncIterable<Chunk<T>> {
    return streamChunks(this.#core, checkChunks(this.#core, options));
  }

  /**
   * The ascending indices of the first `limit` matches, or a RangeError past 2^24. Comparisons follow
   * JavaScript's: NaN equals nothing, and -0 equals 0.
   *
   * @example
   * await particles.find({ 'pos.x': { gt: 0 }, kind: { in: [1, 4] } }, { limit: 100 });
   */
  find(where: Where<T>, options?: Range & Cancel & { limit?: number }): Promise<number[]> {
    return reportQuery(this.#core, 'find', () => find(this.#core, where, options));
  }

  /** The number of matches, or without a condition, of all the elements in the range. */
  count(where?: Where<T>, options?: Range & Cancel): Promise<number> {
    return reportQuery(this.#core, 'count', () => count(this.#core, where, options));
  }

  /**
   * Floats add up in f64. Integers add up exactly and come back as the nearest number, or as a bigint
   * for 64-bit fields or on request.
   */
  sum<P extends Path<T>>(options: Aggregate<T, P> & { bigint: true }): Promise<bigint>;
  sum<P extends Path<T>>(
    options?: Aggregate<T, P> & { bigint?: false },
  ): Promise<Exclude<At<T, P>, null>>;
  sum(options?: Aggregate<T, unknown> & { bigint?: boolean }): Promise<unknown> {
    return reportQuery(this.#core, 'sum', () => sum(this.#core, options));
  }

  /** The lowest index among equals. A NaN wins, as in Math.min and Math.max. */
  min<P extends Path<T>>(
    options?: Aggregate<T, P>,
  ): Promise<Ranked<Exclude<At<T, P>, null>> | undefined> {
    return reportQuery(this.#core, 'min', () => extreme(this.#core, false, options));
  }

  max<P extends Path<T>>(
    options?: Aggregate<T, P>,
  ): Promise<Ranked<Exclude<At<T, P>, null>> | undefined> {
    return reportQuery(this.#core, 'max', () => extreme(this.#core, true, options));
  }

  /** Best first, lower index first among equals, NaN left out. */
  topK<P extends Path<T>>(
    k: number,
    options?: Aggregate<T, P> & { smallest?: boolean },
  ): Promise<Ranked<Exclude<At<T, P>, null>>[]> {
    return reportQuery(this.#core, 'topK', () => topK(this.#core, k, options));
  }

  /**
   * Exact, and interpolated as NumPy does by default, without NaN and null. With no values, NaN.
   *
   * @example
   * const [median, p99] = await requests.quantiles([0.5, 0.99], { field: 'millis' });
   */
  quantiles(fractions: readonly number[], options?: Aggregate<T, Path<T>>): Promise<number[]> {
    return reportQuery(this.#core, 'quantiles', () => quantiles(this.#core, fractions, options));
  }

  /**
   * A page of whole elements, all of one instant, in index order or stably by a number field.
   *
   * @example
   * await trips.select({ where: { city: 'Oslo' }, orderBy: 'fare', descending: true, limit: 20 });
   */
  select(options?: SelectOptions<T>): Promise<Page<T>> {
    return reportQuery(this.#core, 'select', () => select(this.#core, options));
  }

  /**
   * One row for each group: its keys, each named by `as` or its path, and then the aggregates. Rows come
   * in the order of their keys, unless `orderBy` names a column. `by: []` gives one row.
   *
   * @example
   * await trips.groupBy(['city', { field: 'at', width: 3600 }], { n: 'count', total: { sum: 'fare' } });
   */
  groupBy<
    const B extends GroupKey<T> | readonly GroupKey<T>[],
    const A extends Record<string, Aggregation<T>>,
  >(
    by: B,
    aggregates: A,
    options?: GroupOptions<T, GroupColumn<B, A>>,
  ): Promise<Records<Group<T, B, A>>> {
    return reportQuery(this.#core, 'groupBy', () => groupBy(this.#core, by, aggregates, options));
  }

  /** Exact, for a scalar, text or bytes. Nulls are left out; all NaN are one value, and so are 0 and -0. */
  countDistinct(options?: Aggregate<T, Path<T>>): Promise<number> {
    return reportQuery(this.#core, 'countDistinct', () => countDistinct(this.#core, options));
  }

  /**
   * The `k` vectors nearest to `query`, exactly, best first. `value` is the distance or similarity.
   * Calls that wait together, and differ only in `query` and `k`, share a pass over the array.
   *
   * @example
   * await documents.nearest(query, { field: 'vector', metric: 'cosine', where: { tenant: 7 } });
   */
  nearest(
    query: Float32Array | Int8Array | Uint8Array | readonly number[],
    options?: NearestOptions<T>,
  ): Promise<Ranked<number>[]> {
    return reportQuery(this.#core, 'nearest', () => nearest(this.#core, query, options));
  }

  /** What `nearest` gives for each query, in one pass. A Float32Array holds them all in a row. */
  nearestMany(
    queries:
      | Source<Float32Array>
      | Source<Int8Array>
      | Source<Uint8Array>
      | readonly (readonly number[])[],
    options?: NearestOptions<T>,
  ): Promise<Ranked<number>[][]> {
    return reportQuery(this.#core, 'nearestMany', () => nearestMany(this.#core, queries, options));
  }

  /** The matches, in order, as a new array, which may be empty. By default it is on the same cards. */
  filter(where: Where<T>, options?: FilterOptions): Promise<VirtualMultiArray<T>> {
    return reportQuery(this.#core, 'filter', () =>
      filter(this.#core, where, options, (core) => new VirtualMultiArray(core)),
    );
  }

  /** Prefix sum in place, exclusive by default. Integers wrap, as in a typed array. */
  scan(options?: Range & { field?: Path<T>; inclusive?: boolean }): Promise<void> {
    return reportQuery(this.#core, 'scan', () => scan(this.#core, options));
  }

  /**
   * Stable; NaN and then null last in both directions. It reserves its scratch VRAM first, or rejects
   * and changes nothing.
   */
  sort(options?: Range & { by?: Path<T>; descending?: boolean }): Promise<void> {
    return reportQuery(this.#core, 'sort', () => sort(this.#core, options));
  }

  /** Adds to 32- and 64-bit integers atomically, wrapping; equal indices accumulate. */
  addMany(
    indices: Indices,
    deltas: number | bigint | ArrayBufferView,
    options?: { field?: Path<T> },
  ): Promise<void> {
    return addMany(this.#core, indices, deltas, options);
  }

  /**
   * Copies the source's range to position `to` (default 0), without the host where both lie on one
   * card. Overlap is safe.
   */
  copyFrom(source: VirtualMultiArray<T>, options?: Range & { to?: number }): Promise<void> {
    return reportQuery(this.#core, 'copyFrom', () => copyFrom(this.#core, source, options));
  }

  /**
   * Runs OpenCL C statements once per element, in one fused pass. `i` is the element's index, a
   * `long`. A struct's C type is its name plus `_t`, and f16 reads and writes as float.
   *
   * @example
   * await e.transform('e = d + (a + b) * c;', { as: 'e', inputs: { a, b, c, d } });
   */
  transform(code: string, options?: TransformOptions<AnyArray>): Promise<void> {
    return reportQuery(this.#core, 'transform', () =>
      transform(this.#core as ArrayCore<unknown>, code, options),
    );
  }

  /** Begins to fetch these elements' pages, as far as the cache has room. `count` defaults to 1. */
  prefetch(start: number, count?: number): void {
    const { addon, handle, schedule, length } = this.#core;
    schedule.checkOpen();
    const span = checkRange({ start, count }, length);
    schedule.admit(false);
    addon.prefetch(handle, span.start, count === undefined ? Math.min(span.count, 1) : span.count);
  }

  /**
   * Waits until every write is on its card, and throws if one failed. It is never needed for
   * coherence, and it is not durability.
   */
  flush(): void {
    this.#core.schedule.admit(false);
    this.#core.addon.flush(this.#core.handle);
  }

  /** `card` is a position in `cards`. */
  locate(index: number): { card: number; channel: number; page: number } {
    const core = this.#core;
    core.schedule.checkOpen();
    const checked = checkIndex('index', index, core.length);
    const channel = core.channelOf(checked);
    return { card: core.cycle[channel], channel, page: core.pageOf(checked) };
  }

  /** Counters only grow. Hits are this thread's; the rest cover all threads. */
  stats(): Stats {
    return statsOf(this.#core);
  }

  /** For `attach` in another thread. The array must have been made with `shared: true`. */
  share(): SharedHandle<T> {
    return share(this.#core);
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
}

markAsOurs(VirtualMultiArray.prototype);

/**
 * For an array sorted by an integer cell id: cell c holds the elements from `offsets[c]` up to
 * `offsets[c + 1]`. The result is `into`, or a new array of `cells + 1` u32 on the same cards.
 *
 * @example
 * await boids.sort({ by: 'cell' });
 * const offsets = await cellOffsets(boids, { by: 'cell', cells: 4096 });
 */
export async function cellOffsets<T>(
  sorted: VirtualMultiArray<T>,
  options: { by?: Path<T>; cells: number; into?: VirtualMultiArray<number> },
): Promise<VirtualMultiArray<number>> {
  const into = options?.into;
  const core = coreOf('sorted', sorted);
  const made = await reportQuery(core, 'cellOffsets', () => findCellOffsets(core, options));
  return made ? new VirtualMultiArray(made) : (into as VirtualMultiArray<number>);
}
