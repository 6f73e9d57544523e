// Applies writes to a holder's table, with the results that they would have one at a time. Neighbours
// of one kind go in one call, so how the log happens to arrive changes the speed, and nothing else.
import { joinBytes } from '../../codec/memory';
import { Records } from '../../codec/records';
import { copyItems, shifted, strided } from '../../io/strided';
import type { VirtualTable } from '../../virtual-table';
import { bareKeys, type KeyList, textAt } from '../format/hash';
import { decodeValue } from '../format/values';
import { counterOf, keysOf, PAST_CAPACITY, ROW_DIFFERS } from '../format/writes';
import type { Write, WriteOf } from '../format/writes';
import type { Schema } from '../schema';

export type AnyTable = VirtualTable<unknown, string>;

type Insertion = WriteOf<'set' | 'add'>;

/** A write of more keys is not worth copying to save a call. */
const MAX_JOINED_KEYS = 512;

/** Gives each write's result. If it throws, the table no longer follows the log. */
export function applyWrites(
  table: AnyTable,
  schema: Schema,
  capacity: number,
  writes: readonly Write[],
): Promise<number[]> {
  return new Promise((resolve, reject) => {
    // The first failure is passed on at once, before a read can see what later writes made of it.
    new Applier(table, schema, capacity, reject)
      .applyAll(runsOf(writes, schema))
      .then(resolve, reject);
  });
}

/** Whether every result will be 0, whichever of the keys the table has. */
export function areSureToFit(
  table: AnyTable,
  schema: Schema,
  capacity: number,
  writes: readonly Write[],
): boolean {
  let mostRows = table.size;
  for (const write of writes) {
    if (write.kind !== 'set' && write.kind !== 'add') return false;
    mostRows += (keysOf(write, schema) as KeyList).count;
  }
  return mostRows <= capacity;
}

function runsOf(writes: readonly Write[], schema: Schema): Write[][] {
  const isSmall = (write: Write): boolean =>
    (keysOf(write, schema)?.count ?? Infinity) <= MAX_JOINED_KEYS;
  const fieldOf = (write: Write): string => (write.kind === 'add' ? write.field : '');
  const runs: Write[][] = [];
  for (const write of writes) {
    const run = runs.at(-1);
    const isLike = run?.[0].kind === write.kind && fieldOf(run[0]) === fieldOf(write);
    if (isLike && isSmall(run[0]) && isSmall(write)) run.push(write);
    else runs.push([write]);
  }
  return runs;
}

/** The table keeps its calls in order, so this waits for them only where it needs the size. */
class Applier {
  readonly #table: AnyTable;
  readonly #schema: Schema;
  readonly #capacity: number;
  readonly #fail: (error: unknown) => void;
  readonly #results: Promise<number[]>[] = [];
  /** How many of those are known to have ended. */
  #ended = 0;
  /** The size once all calls so far have ended, at most. */
  #mostRows: number;

  constructor(table: AnyTable, schema: Schema, capacity: number, fail: (error: unknown) => void) {
    this.#fail = fail;
    this.#table = table;
    this.#schema = schema;
    this.#capacity = capacity;
    this.#mostRows = table.size;
  }

  async applyAll(runs: Write[][]): Promise<number[]> {
    for (const run of runs) await this.#apply(run);
    return (await Promise.all(this.#results)).flat();
  }

  async #apply(run: Write[]): Promise<void> {
    if (run[0].kind === 'exchange') return this.#exchange(run as WriteOf<'exchange'>[]);
    if (run[0].kind === 'set' || run[0].kind === 'add') return this.#insert(run as Insertion[]);
    this.#note(
      Promise.all(run.map((write) => this.#delete(write as WriteOf<'delete' | 'deleteWhere'>))),
    );
  }

  #note(results: Promise<number[]>): void {
    results.catch(this.#fail);
    this.#results.push(results);
  }

  async #learnSize(): Promise<void> {
    await Promise.all(this.#results.slice(this.#ended));
    this.#ended = this.#results.length;
    this.#mostRows = this.#table.size;
  }

  #delete(write: WriteOf<'delete' | 'deleteWhere'>): Promise<number> {
    if (write.kind === 'delete') return this.#table.deleteManyAsync(this.#keys(write.keys));
    return this.#table.deleteWhere(decodeValue(write.where) as object);
  }

  async #insert(run: Insertion[]): Promise<void> {
    const write = joined(run);
    const keys = keysOf(write, this.#schema) as KeyList;
    let added = keys.count;
    if (this.#mostRows + added > this.#capacity) {
      await this.#learnSize();
      added = await this.#countNew(keys, this.#capacity - this.#mostRows);
    }
    if (this.#mostRows + added <= this.#capacity) {
      this.#mostRows += added;
      this.#note(this.#store(write).then(() => run.map(() => 0)));
    } else if (run.length === 1) {
      this.#note(Promise.resolve([PAST_CAPACITY]));
    } else {
      await this.#insert(run.slice(0, run.length >> 1));
      await this.#insert(run.slice(run.length >> 1));
    }
  }

  /** How many rows these keys would add. Where that is at most `room`, it may give more, up to `room`. */
  async #countNew(keys: KeyList, room: number): Promise<number> {
    if (keys.count <= room) return keys.count;
    const { found } = await this.#table.getManyAsync(this.#keys(packed(keys)));
    const missing = new Set<string>();
    for (let i = 0; i < keys.count; i++) if (!found[i]) missing.add(textAt(keys, i));
    return missing.size;
  }

  #store(write: Insertion): Promise<void> {
    if (write.kind === 'set') return this.#table.setManyAsync(this.#rows(write.rows));
    const { buffer } = joinBytes([write.deltas]); // A copy is aligned.
    const isWide = counterOf(this.#schema, write.field).codec.size === 8;
    const deltas = isWide ? new BigInt64Array(buffer) : new Int32Array(buffer);
    return this.#table.addMany(this.#keys(write.keys), deltas, { field: write.field });
  }

  async #exchange(run: WriteOf<'exchange'>[]): Promise<void> {
    await this.#learnSize();
    const keys = bareKeys(this.#schema, joinBytes(run.map((write) => write.keys)));
    const { found, records } = await this.#table.getManyAsync(this.#keys(keys.bytes));
    const { size } = this.#schema.codec;
    const stored = new Map<string, WriteOf<'exchange'>>();
    const results = run.map((write, i) => {
      const key = textAt(keys, i);
      const row = stored.get(key)?.next ?? records.bytes.subarray(i * size, (i + found[i]) * size);
      if (Buffer.compare(row, write.old) !== 0) return ROW_DIFFERS;
      const added = (write.next.length - row.length) / size;
      if (this.#mostRows + added > this.#capacity) return PAST_CAPACITY;
      this.#mostRows += added;
      stored.set(key, write);
      return 0;
    });

    const last = [...stored.values()];
    const gone = last.filter(({ next }) => next.length === 0).map((write) => write.keys);
    const rows = joinBytes(last.map(({ next }) => next));
    const deleting = gone.length > 0 && this.#table.deleteManyAsync(this.#keys(joinBytes(gone)));
    const setting = rows.length > 0 && this.#table.setManyAsync(this.#rows(rows));
    this.#note(Promise.all([deleting, setting]).then(() => results));
  }

  #keys(bytes: Uint8Array): Records<unknown> {
    return new Records(this.#schema.keyCodec, bytes);
  }

  #rows(bytes: Uint8Array): Records<unknown> {
    return new Records(this.#schema.codec, bytes);
  }
}

function joined(run: Insertion[]): Insertion {
  const [first] = run;
  if (run.length === 1) return first;
  if (first.kind === 'set') {
    return { ...first, rows: joinBytes((run as WriteOf<'set'>[]).map(({ rows }) => rows)) };
  }
  const adds = run as WriteOf<'add'>[];
  const keys = joinBytes(adds.map((write) => write.keys));
  return { ...first, keys, deltas: joinBytes(adds.map(({ deltas }) => deltas)) };
}

function packed({ bytes, offset, stride, size, count }: KeyList): Uint8Array {
  if (stride === size) return bytes;
  const keys = new Uint8Array(count * size);
  copyItems(shifted(strided(bytes, stride), offset), strided(keys, size), count, size);
  return keys;
}
