// Lets an array's queries work on a table's rows. Only the addon knows how many rows each shard has,
// and a removal moves rows about. So a query runs under a hold: see native/table/holds.h.
import type { ArrayCore, TableRows } from '../array/core';
import type { Call, CallRoutine } from '../array/schedule/call';
import { resultOf, type Routine } from '../array/schedule/task';
import { readerOf } from '../codec/definition';
import { allocateBytes, viewOf } from '../codec/memory';
import { blockLengthFor, shardsOf } from '../job/shards';
import type { TableInstant } from '../native-table';
import type { KeyField } from './key';

/** How long other threads' writes wait for a query at first. */
export const patience = { firstMillis: 250 };

export class RowsAtRest<T> implements TableRows {
  lengths: readonly number[] = [];
  readonly #rows: ArrayCore<T>;
  readonly #key: KeyField;
  readonly #holds = new Map<Call, number>();
  #newestHold = 0;

  constructor(rows: ArrayCore<T>, key: KeyField) {
    this.#rows = rows;
    this.#key = key;
  }

  /** It may run the routine more than once. Call `release` once the call has ended. */
  *hold<R>(call: Call, routine: CallRoutine<R>): Routine<R | Promise<R>> {
    // A thread's own writes wait in its queue.
    let patienceMillis = this.#rows.shared ? patience.firstMillis : 0;
    for (;;) {
      yield* this.#take(call, patienceMillis);
      const began = performance.now();
      try {
        const result = yield* routine(call);
        if (this.release(call)) return result;
        Promise.resolve(result).catch(() => {}); // It is of no use.
      } catch (error) {
        if (this.release(call)) throw error;
      }
      patienceMillis = Math.ceil(2 * Math.max(patienceMillis, performance.now() - began));
    }
  }

  /** False if a write has broken the call's hold. */
  release(call: Call): boolean {
    const { addon, handle, schedule } = this.#rows;
    const hold = this.#holds.get(call);
    this.#holds.delete(call);
    return hold === undefined || schedule.isClosed || addon.releaseTable(handle, hold);
  }

  /** Spares writes the wait for stopped queries. To a call that goes on, its hold counts as broken. */
  releaseAll(): void {
    const { addon, handle } = this.#rows;
    for (const hold of this.#holds.values()) addon.releaseTable(handle, hold);
  }

  *addKeys(call: Call, results: { index: number; key?: unknown }[]): Routine<void> {
    const { elementBytes } = this.#rows;
    const read = readerOf(this.#key.codec);
    const most = blockLengthFor(elementBytes);
    for (let first = 0; first < results.length; first += most) {
      const block = results.slice(first, first + most);
      const indices = block.map(({ index }) => index);
      const view = viewOf(yield* this.gather(call, indices));
      block.forEach((it, n) => (it.key = read(view, n * elementBytes + this.#key.offset)));
    }
  }

  /** The rows at these indices of their array. */
  *gather(call: Call, indices: readonly number[]): Routine<Uint8Array> {
    const { addon, handle, elementBytes, length } = this.#rows;
    const list = Float64Array.from(indices);
    const rows = allocateBytes(list.length * elementBytes);
    yield* resultOf(call.submit((done) => addon.gather(handle, list, length, rows, done)));
    return rows;
  }

  *#take(call: Call, patienceMillis: number): Routine<void> {
    const { addon, handle, schedule } = this.#rows;
    const instant =
      addon.holdTable(handle, patienceMillis) ??
      (yield* resultOf(
        call.submit<TableInstant | undefined>((done) =>
          addon.holdTable(handle, patienceMillis, done),
        ),
      ));
    const { lengths, hold } = instant as TableInstant;
    this.#holds.set(call, hold);
    // An older hold may be delivered later. Either it has the same lengths, or a write has broken it.
    if (hold < this.#newestHold) return;
    this.#newestHold = hold;
    this.lengths = lengths;
    schedule.setLength(Math.max(schedule.length, reachOf(this.#rows, lengths)));
  }
}

/** The array's index past the last row. */
export function reachOf<T>(rows: ArrayCore<T>, lengths: readonly number[]): number {
  const ends = shardsOf(rows).map((shard, n) =>
    lengths[n] > 0 ? shard.arrayIndexOf(lengths[n] - 1) + 1 : 0,
  );
  return Math.max(...ends);
}
