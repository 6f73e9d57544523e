// The keys of a batch of small calls, each with its step and room for its row.
import type { AsyncResource } from 'node:async_hooks';
import { allocateBytes, viewOf } from '../../codec/memory';

export interface Update<T> {
  readonly change: (row: T | undefined) => T | undefined;
  /** The caller's async context. */
  readonly context: AsyncResource;
}

export type Step<T> = 'get' | 'set' | 'delete' | Update<T>;

const FIRST_BYTES = 1024;

export class Slots<T> {
  readonly keyBytes: number;
  readonly rowBytes: number;
  readonly steps: Step<T>[] = [];
  readonly failures = new Map<number, unknown>();
  /** These have room for more slots than there are. A 'set' has its key in its row alone. */
  keys!: Uint8Array;
  keyView!: DataView;
  rows!: Uint8Array;
  rowView!: DataView;
  /** Whether the key had a row before a 'get' or 'delete', or has one after an update. */
  found!: Uint8Array;

  constructor(keyBytes: number, rowBytes: number) {
    this.keyBytes = keyBytes;
    this.rowBytes = rowBytes;
    this.#makeRoom(Math.ceil(FIRST_BYTES / rowBytes));
  }

  get count(): number {
    return this.steps.length;
  }

  /** Returns the first of the new slots. */
  add(step: Step<T>, count: number): number {
    const first = this.count;
    if (first + count > this.found.length) this.#makeRoom(4 * (first + count));
    for (let n = 0; n < count; n++) this.steps.push(step);
    return first;
  }

  clear(): void {
    this.steps.length = 0;
    this.failures.clear();
  }

  keysAt(first: number, count = 1): Uint8Array {
    return this.keys.subarray(first * this.keyBytes, (first + count) * this.keyBytes);
  }

  rowsAt(first: number, count = 1): Uint8Array {
    return this.rows.subarray(first * this.rowBytes, (first + count) * this.rowBytes);
  }

  fail(slots: Iterable<number>, error: unknown): void {
    for (const slot of slots) this.failures.set(slot, error);
  }

  #makeRoom(count: number): void {
    const [keys, rows] = [this.keyBytes, this.rowBytes].map((size) => allocateBytes(count * size));
    if (this.count > 0) {
      keys.set(this.keys);
      rows.set(this.rows);
    }
    [this.keys, this.keyView, this.rows, this.rowView] = [keys, viewOf(keys), rows, viewOf(rows)];
    this.found = allocateBytes(count);
  }
}
