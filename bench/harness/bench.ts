// What every row of the benchmark is given: the card, sizes that fit it, the driver's ceilings, and
// arrays and folders that are cleaned up after the row.
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ArrayOptions, type Card, type Codec, VirtualMultiArray } from 'virtual-multi-array';
import { Ceiling } from '../ceiling/ceiling';
import { Pattern } from '../data/pattern';
import { MiB, type Output, roomOn } from '../internals';

const QUICK_CACHE_BYTES = MiB;
const QUICK_MAX_BYTES = 8 * MiB;

export class Bench {
  readonly card: Card;
  /** Tiny sizes and few samples, for tests. */
  readonly quick: boolean;
  readonly ceiling: Ceiling;
  /** What every array gets: the card, and under `quick` a cache as tiny as the sizes. */
  readonly arrayOptions: ArrayOptions;

  readonly #output: Output;
  readonly #room: number;
  readonly #remembered = new Map<unknown, unknown>();
  #cleanups: (() => unknown)[] = [];
  #activity = '';

  constructor(card: Card, quick: boolean, output: Output) {
    this.card = card;
    this.quick = quick;
    this.arrayOptions = quick
      ? { cards: [card], cacheBytes: QUICK_CACHE_BYTES }
      : { cards: [card] };
    this.#output = output;
    this.#room = quick ? QUICK_MAX_BYTES : roomOn(card);
    this.ceiling = new Ceiling(card, {
      bulkBytes: this.fit(256 * MiB, 4),
      stepBytes: this.fit(64 * MiB, 16),
      copyBytes: this.fit(1024 * MiB, 4),
      tableBytes: this.fit(8192 * MiB, 2),
    });
  }

  /** `bytes`, halved until the card has room for `copies` of that size. */
  fit(bytes: number, copies = 1): number {
    let fitting = bytes;
    while (fitting * copies > this.#room) fitting /= 2;
    return Math.floor(fitting);
  }

  /** A number of operations or samples: `full`, or under `quick` a 64th of it. */
  count(full: number): number {
    return this.quick ? Math.ceil(full / 64) : full;
  }

  /** A zeroed array on the card. It is closed when the row ends. */
  array<T>(codec: Codec<T>, length: number, options?: ArrayOptions): VirtualMultiArray<T> {
    return this.own(new VirtualMultiArray(codec, length, { ...this.arrayOptions, ...options }));
  }

  /** An array of `bytes` full of random data, and the pattern that says what each element holds. */
  filled<T>(
    codec: Codec<T>,
    bytes: number,
    options?: ArrayOptions,
  ): { array: VirtualMultiArray<T>; pattern: Pattern<T> } {
    const array = this.array(codec, Math.floor(bytes / codec.size), options);
    const pattern = Pattern.random(codec, array.length);
    pattern.writeTo(array);
    return { array, pattern };
  }

  /** An empty folder, removed when the row ends. */
  temporaryFolder(): string {
    const path = mkdtempSync(join(tmpdir(), 'vma-bench-'));
    // An aborted save closes its file a little later, and until then Windows keeps it in the folder.
    this.defer(() => rm(path, { recursive: true, force: true, maxRetries: 10 }));
    return path;
  }

  /** Disposes of `resource` when the row ends. */
  own<R extends Disposable>(resource: R): R {
    this.defer(() => resource[Symbol.dispose]());
    return resource;
  }

  /** Runs `cleanup` when the row ends, the latest first. */
  defer(cleanup: () => unknown): void {
    this.#cleanups.unshift(cleanup);
  }

  /** Runs `experiment` once in each suite, and gives later rows the same result. */
  once<R>(experiment: (bench: Bench) => R): R {
    if (!this.#remembered.has(experiment)) this.#remembered.set(experiment, experiment(this));
    return this.#remembered.get(experiment) as R;
  }

  progress(fraction?: number): void {
    this.#output.progress(this.#activity, fraction);
  }

  /** For the harness: runs one row, and cleans up after it. */
  async run<R>(activity: string, row: (bench: Bench) => R | Promise<R>): Promise<R> {
    this.#activity = activity;
    this.progress();
    try {
      return await row(this);
    } finally {
      for (const cleanup of this.#cleanups.splice(0)) await cleanup();
    }
  }

  /** For the harness: drops what `once` remembered. */
  forget(): void {
    this.#remembered.clear();
  }
}
