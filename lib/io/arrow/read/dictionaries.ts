// An Arrow dictionary can grow from batch to batch, by one part each time. Whatever is done for a
// batch must not look at all the earlier parts again, or a long stream takes quadratic time.
import type { Data, Vector } from 'apache-arrow';
import { malformed } from '../../refusals';
import { arrow } from '../library';
import { columnAt } from '../types';
import { tooShort } from './buffers';

export function missingKey(path: string): Error {
  return malformed(`${columnAt(path)} has a key that is not in its dictionary`);
}

/** The keys of some rows, as one type whatever the column's. A key that it can't hold is negative. */
export function keysOf(column: Data, first: number, count: number, path: string): Int32Array {
  const keys: Int32Array | BigInt64Array = column.values.subarray(first, first + count);
  if (keys.length < count) throw tooShort(path);
  if (keys.BYTES_PER_ELEMENT < 8) return new Int32Array(keys as Int32Array);
  return Int32Array.from(keys as BigInt64Array, (key) =>
    key >= 0 && key < 2 ** 31 ? Number(key) : -1,
  );
}

/** How many parts at the beginning of two dictionaries are the same objects. */
export function sharedPrefixLength(a: readonly Data[], b: readonly Data[]): number {
  const most = Math.min(a.length, b.length);
  let length = 0;
  while (length < most && a[length] === b[length]) length++;
  return length;
}

/** The dictionary of one column, followed through its batches. */
export class DictionaryIndex {
  #parts: readonly Data[] = [];
  /** For each part, the key after its last. */
  readonly #ends: number[] = [];

  /** Moves on to the dictionary of `column`, and says what is new: the parts from `firstKey` on. */
  follow(column: Data): { added: readonly Data[]; firstKey: number } {
    const parts = column.dictionary?.data ?? [];
    const ends = this.#ends;
    // A list that has grown in place is the same list, and needs no comparing.
    const known = parts === this.#parts ? ends.length : sharedPrefixLength(parts, this.#parts);
    this.#parts = parts;
    ends.length = known;
    const firstKey = this.length;
    const added = parts.slice(known);
    for (const part of added) ends.push(this.length + part.length);
    return { added, firstKey };
  }

  /** How many keys it has. */
  get length(): number {
    return this.#ends.at(-1) ?? 0;
  }

  /** Undefined for a key that is not in the dictionary. */
  find(key: number): { part: Data; row: number } | undefined {
    const ends = this.#ends;
    let low = 0;
    let high = ends.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (key < ends[middle]) high = middle;
      else low = middle + 1;
    }
    if (key < 0 || low === ends.length) return undefined;
    return { part: this.#parts[low], row: key - (low > 0 ? ends[low - 1] : 0) };
  }
}

/** A list of parts that `concat` adds to, where a plain Vector copies it. Only `data` is kept up. */
class GrowingVector extends arrow.Vector {
  override concat(...others: Vector[]): Vector {
    (this.data as Data[]).push(...others.flatMap((other) => other.data));
    return this;
  }

  override memoize(): ReturnType<Vector['memoize']> {
    return this as unknown as ReturnType<Vector['memoize']>;
  }
}

/**
 * Makes a reader of apache-arrow add each part to its dictionary in place. By itself it builds a new
 * Vector of all the parts so far, for the sake of earlier batches, which a load doesn't keep.
 */
export function growInPlace(dictionaries: Map<number, Vector>): void {
  const set = dictionaries.set.bind(dictionaries);
  const growing = new WeakSet<Vector>();
  dictionaries.set = (id, vector) => {
    const kept = growing.has(vector) ? vector : new GrowingVector([...vector.data]);
    growing.add(kept);
    return set(id, kept);
  };
}
