import type { AsyncResource } from 'node:async_hooks';
import { allocateBytes, allocateItems, copyBytes, viewOf } from '../../codec/memory';

export interface Update<T> {
  readonly change: (value: T) => T;
  readonly context: AsyncResource;
  /** The new value, if the slot doesn't have its bytes. */
  result: { value: T } | undefined;
}

export type Step<T> = 'get' | 'set' | Update<T>;

const NO_BYTES = allocateBytes(0);
const NO_VIEW = viewOf(NO_BYTES);

/**
 * What a batch does, in order: a step on one element in each slot. A slot's value is what a set
 * writes, what a get has read, or what an update has made. A group is a list of slots.
 */
export class Slots<T> {
  readonly elementBytes: number;
  readonly indices: number[] = [];
  readonly steps: Step<T>[] = [];
  /** By slot. */
  readonly failures = new Map<number, unknown>();
  #bytes = NO_BYTES;
  #view = NO_VIEW;

  constructor(elementBytes: number) {
    this.elementBytes = elementBytes;
  }

  get count(): number {
    return this.indices.length;
  }

  /** The values so far. Once more slots are added, they may be elsewhere. */
  get bytes(): Uint8Array {
    this.#reserve(this.count);
    return this.#bytes;
  }

  get view(): DataView {
    this.#reserve(this.count);
    return this.#view;
  }

  add(index: number, step: Step<T>): void {
    this.indices.push(index);
    this.steps.push(step);
  }

  /** `values` begins with an element for each index. If it throws, it has added nothing. */
  addSets(indices: readonly number[], values: DataView): void {
    const { count, elementBytes } = this;
    this.#reserve(count + indices.length);
    copyBytes(values, this.#view, count * elementBytes, indices.length * elementBytes);
    for (const index of indices) this.add(index, 'set');
  }

  /** The group of all that have not failed. */
  live(): number[] {
    const all = this.indices.map((_, slot) => slot);
    return this.failures.size === 0 ? all : all.filter((slot) => !this.failures.has(slot));
  }

  fail(group: readonly number[], error: unknown): void {
    for (const slot of group) this.failures.set(slot, error);
  }

  indicesOf(group: readonly number[]): Float64Array {
    const indices = allocateItems(Float64Array, group.length);
    for (let n = 0; n < group.length; n++) indices[n] = this.indices[group[n]];
    return indices;
  }

  /** The bytes of `count` slots. `memory` has a value for each slot. */
  at(slot: number, count = 1, memory = this.bytes): Uint8Array {
    return memory.subarray(slot * this.elementBytes, (slot + count) * this.elementBytes);
  }

  /** A group's values, side by side. A group that has every slot has them in order. */
  pack(group: readonly number[], memory = this.bytes): Uint8Array {
    if (group.length === this.count) return this.at(0, this.count, memory);
    const packed = allocateBytes(group.length * this.elementBytes);
    group.forEach((slot, n) => packed.set(this.at(slot, 1, memory), n * this.elementBytes));
    return packed;
  }

  /** The reverse of `pack`. */
  unpack(group: readonly number[], packed: Uint8Array): void {
    if (group.length === this.count) return;
    group.forEach((slot, n) => this.at(slot).set(this.at(n, 1, packed)));
  }

  #reserve(slots: number): void {
    const needed = slots * this.elementBytes;
    if (this.#bytes.length >= needed) return;
    const larger = allocateBytes(Math.max(needed, 2 * this.#bytes.length));
    larger.set(this.#bytes);
    this.#bytes = larger;
    this.#view = viewOf(larger);
  }
}
