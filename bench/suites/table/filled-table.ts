// A table full of known rows, and the ways in which the table's suites time one.
import { profile, type Records, type TableOptions, VirtualTable } from 'virtual-multi-array';
import type { KeyedRow, KeyedRows, Numbers } from '../../data/keyed-rows';
import { expectBytes, expectValue } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import { median, medianOfAsync, secondsOf, secondsOfAsync, warmUpCall } from '../../harness/timing';

type Options = Omit<TableOptions<'id'>, 'key'>;

export const MILLION = 2 ** 20;
const QUICK_ROWS = 2048;
const SAMPLES = 7;
/** Short calls are timed in runs of so many rows. */
const ROWS_IN_RUN = 16_384;
const MAX_CALLS_IN_RUN = 64;

/** The rows of 64 B for a table: `full`, or fewer where the card lacks room for `copies` of those. */
export function rowsFitting(bench: Bench, full: number, copies = 3): number {
  return bench.quick ? QUICK_ROWS : Math.floor(bench.fit(64 * full, copies) / 64);
}

/** The µs of one call, which gets the start of its `size` keys among `4 * size + ROWS_IN_RUN`. */
export async function timeBatches(size: number, call: (start: number) => unknown): Promise<number> {
  const calls = Math.min(Math.ceil(ROWS_IN_RUN / size), MAX_CALLS_IN_RUN);
  let start = 0;
  const run = async (): Promise<void> => {
    for (let n = 0; n < calls; n++) call((start = (start + size) % (3 * size + ROWS_IN_RUN)));
  };
  await warmUpCall(run);
  return ((await medianOfAsync(SAMPLES, () => secondsOfAsync(run))) * 1e6) / calls;
}

export function drawsFor(size: number, length: number): Uint32Array {
  return randomIndices(4 * size + ROWS_IN_RUN, length);
}

/** It holds the rows from `first` up to `end`. */
export class FilledTable implements Disposable {
  readonly table: VirtualTable<KeyedRow, 'id'>;
  readonly data: KeyedRows;
  /** The rows of a long batch. */
  readonly batch: number;
  first = 0;
  end = 0;
  readonly #source: Records<KeyedRow> & Disposable;
  readonly #target: Records<KeyedRow> & Disposable;

  constructor(data: KeyedRows, batch: number, options: Options) {
    this.table = new VirtualTable(data.codec, { ...options, key: 'id' });
    this.data = data;
    this.batch = batch;
    this.#source = data.prepare(this.table.allocate(batch));
    this.#target = this.table.allocate(batch);
  }

  /** Full to its `capacity`, at which its index is at its fullest. */
  static of(bench: Bench, data: KeyedRows, rows: number, more?: Options): FilledTable {
    const options = { cards: [bench.card], capacity: rows, ...more };
    const filled = new FilledTable(data, Math.min(MILLION, Math.ceil(rows / 16)), options);
    filled.add(rows, (done) => bench.progress(done));
    return filled;
  }

  /** These two return the seconds that each call took. */
  add(count: number, onProgress?: (fraction: number) => void): number[] {
    const seconds = this.#batchesOf(this.end, count).map((numbers) => {
      const rows = this.data.writeRows(numbers, this.#source);
      onProgress?.((numbers.first - this.end) / count);
      return secondsOf(() => this.table.setMany(rows));
    });
    this.end += count;
    expectValue(this.table.size, this.end - this.first);
    return seconds;
  }

  removeOldest(count: number): number[] {
    const seconds = this.#batchesOf(this.first, count).map((numbers) => {
      const keys = this.data.keys(numbers);
      return secondsOf(() => expectValue(this.table.deleteMany(keys), keys.length));
    });
    this.first += count;
    return seconds;
  }

  /** Of rows that it has, or of rows that it has never had. */
  draw(size: number, areFound = true): Uint32Array {
    const offset = areFound ? this.first : this.end;
    return drawsFor(size, this.end - this.first).map((n) => offset + n);
  }

  /** The µs of a `getMany` into pinned memory. */
  async timeLookups(size: number, areFound = true): Promise<number> {
    const numbers = this.draw(size, areFound);
    const keys = this.data.keys(numbers);
    const into = this.#target.subarray(0, size);
    // Cutting a typed array is what the array's caller pays for, so cutting Records is not timed.
    const lists = new Map<number, Records<unknown>>();
    const micros = await timeBatches(size, (start) => {
      if (!lists.has(start)) lists.set(start, keys.subarray(start, start + size));
      this.table.getMany(lists.get(start) as Records<unknown>, into);
    });
    this.verify(numbers.subarray(0, size), areFound);
    return micros;
  }

  /** The µs of a `setMany` from pinned memory, of rows that it has. Short calls vary their keys. */
  async timeRewrites(size: number): Promise<number> {
    const numbers = this.draw(this.batch).subarray(0, this.batch);
    const rows = this.data.writeRows(numbers, this.#source);
    const micros = await timeBatches(size, (start) => {
      const first = start % (this.batch - size + 1);
      this.table.setMany(rows.subarray(first, first + size));
    });
    this.verify(numbers);
    expectValue(this.table.size, this.end - this.first);
    return micros;
  }

  /** In G keys a second, by the card's own clock. Undefined on the host card. */
  async kernelRate(areFound = true): Promise<number | undefined> {
    const numbers = this.draw(this.batch, areFound);
    const rates: number[] = [];
    for (let start = 0; start < 4 * this.batch; start += this.batch) {
      const some = numbers.subarray(start, start + this.batch);
      const { kernels } = await profile(() => this.verify(some, areFound));
      if (kernels.length === 0) return undefined;
      rates.push(this.batch / kernels.reduce((sum, it) => sum + it.totalMicros, 0) / 1e3);
    }
    return median(rates);
  }

  verify(numbers: Numbers, areFound = true): void {
    const { found, records } = this.table.getMany(this.data.keys(numbers), this.#target);
    expectValue(found.indexOf(Number(!areFound)), -1);
    const expected = areFound
      ? this.data.writeRows(numbers, this.#source).bytes
      : new Uint8Array(records.bytes.length);
    expectBytes(records.bytes, expected);
  }

  verifyAll(onProgress?: (fraction: number) => void): void {
    const count = this.end - this.first;
    for (const numbers of this.#batchesOf(this.first, count)) {
      this.verify(numbers);
      onProgress?.((numbers.first - this.first) / count);
    }
  }

  [Symbol.dispose](): void {
    this.#source[Symbol.dispose]();
    this.#target[Symbol.dispose]();
    this.table.close();
  }

  #batchesOf(first: number, count: number): { first: number; length: number }[] {
    return Array.from({ length: Math.ceil(count / this.batch) }, (_, n) => ({
      first: first + n * this.batch,
      length: Math.min(this.batch, count - n * this.batch),
    }));
  }
}
