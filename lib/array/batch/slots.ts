import type { AsyncResource } from 'node:async_hooks';
import { allocateBytes, allocateItems, copyBytes, viewOf } from '../../codec/memory';

export interface Update<T> {
  readonly change: (value: T) => T;
  readonly context: AsyncResource;
  /** The new value, if the slot doesn't have its bytes. */
  result: { value: T } | undefined;
}

export type Step<T> = 'get' | 'set' | Update<T>;

/** A batch's memory. Its arrays are replaced as they grow. */
export class SlotMemory {
  indices = new Float64Array(0);
  bytes = allocateBytes(0);
  view = viewOf(this.bytes);

  reserveIndices(count: number): void {
    if (this.indices.length >= count) return;
    const larger = allocateItems(Float64Array, Math.max(count, 2 * this.indices.length, 16));
    larger.set(this.indices);
    this.indices = larger;
  }

  reserveBytes(size: number): void {
    if (this.bytes.length >= size) return;
    const larger = allocateBytes(Math.max(size, 2 * this.bytes.length));
    larger.set(this.bytes);
    this.bytes = larger;
    this.view = viewOf(larger);
  }
}

/**
 * What a batch does, in order: a step on one element in each slot. A slot's value is what a set
 * writes, what a get has read, or what an update has made. A group is a list of slots, which
 * has them in order if it has them all.
 */
export class Slots<T> {
  readonly elementBytes: number;
  /** By slot. */
  readonly failures = new Map<number, unknown>();
  count = 0;
  readonly #memory: SlotMemory;
  /** It ends with the last that is not a get. */
  readonly #steps: Step<T>[] = [];

  constructor(elementBytes: number, memory: SlotMemory) {
    this.elementBytes = elementBytes;
    this.#memory = memory;
  }

  // What these three give is valid until more slots are added.

  get indices(): Float64Array {
    return this.#memory.indices.subarray(0, this.count);
  }

  get bytes(): Uint8Array {
    this.#memory.reserveBytes(this.count * this.elementBytes);
    return this.#memory.bytes;
  }

  get view(): DataView {
    this.#memory.reserveBytes(this.count * this.elementBytes);
    return this.#memory.view;
  }

  indexAt(slot: number): number {
    return this.#memory.indices[slot];
  }

  stepAt(slot: number): Step<T> {
    return slot < this.#steps.length ? this.#steps[slot] : 'get';
  }

  /** Takes one index or several. If it throws, it has added nothing. */
  add(indices: number | Float64Array, step: Step<T>, values?: DataView): void {
    const { count: first, elementBytes } = this;
    const memory = this.#memory;
    const end = first + (typeof indices === 'number' ? 1 : indices.length);
    memory.reserveIndices(end);
    if (values) {
      memory.reserveBytes(end * elementBytes);
      copyBytes(values, memory.view, first * elementBytes, (end - first) * elementBytes);
    }
    if (typeof indices === 'number') memory.indices[first] = indices;
    else memory.indices.set(indices, first);
    this.count = end;
    if (step === 'get') return;
    while (this.#steps.length < end) this.#steps.push(this.#steps.length < first ? 'get' : step);
  }

  /** The group of all that have not failed. */
  live(): number[] {
    const group: number[] = [];
    const { count, failures } = this;
    for (let slot = 0; slot < count; slot++) {
      if (failures.size === 0 || !failures.has(slot)) group.push(slot);
    }
    return group;
  }

  fail(group: readonly number[], error: unknown): void {
    for (const slot of group) this.failures.set(slot, error);
  }

  indicesOf(group: readonly number[]): Float64Array {
    if (group.length === this.count) return this.indices;
    const indices = allocateItems(Float64Array, group.length);
    for (let n = 0; n < group.length; n++) indices[n] = this.indexAt(group[n]);
    return indices;
  }

  /** The bytes of `count` slots. `memory` has a value for each slot. */
  at(slot: number, count = 1, memory = this.bytes): Uint8Array {
    return memory.subarray(slot * this.elementBytes, (slot + count) * this.elementBytes);
  }

  /** A group's values, side by side. */
  pack(group: readonly number[], memory = this.bytes): Uint8Array {
    if (group.length === this.count) return this.at(0, this.count, memory);
    const packed = allocateBytes(group.length * this.elementBytes);
    // A run of neighbours is one copy, since a view of one slot costs more than its bytes do.
    for (let first = 0, end = 1; first < group.length; first = end++) {
      while (end < group.length && group[end] === group[end - 1] + 1) end++;
      packed.set(this.at(group[first], end - first, memory), first * this.elementBytes);
    }
    return packed;
  }

  /** The reverse of `pack`. */
  unpack(group: readonly number[], packed: Uint8Array): void {
    group.forEach((slot, n) => this.at(slot).set(this.at(n, 1, packed)));
  }
}
