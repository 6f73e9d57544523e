import { checkIndex } from '../../checks';
import { allocateItems, bytesOf, copyOf, detached, kindOf } from '../../codec/memory';
import { type CodedError, invalidArgument } from '../../errors';
import type { NativeIndices } from '../../native';

export type Indices =
  readonly number[] | Int32Array | Uint32Array | Float64Array | BigInt64Array | BigUint64Array;

const INDEX_TYPES = { Int32Array, Uint32Array, Float64Array, BigInt64Array, BigUint64Array };

/** A batch call's indices. The engine copies them and checks their range, on several cores. */
export class IndexList {
  readonly length: number;
  /** The array's length at the call. */
  readonly limit: number;
  #values: NativeIndices;
  #isBorrowed: boolean;

  constructor(indices: unknown, array: { readonly length: number }) {
    this.#isBorrowed = !Array.isArray(indices);
    this.#values = Array.isArray(indices) ? packNumbers(indices) : viewOfTyped(indices);
    this.limit = array.length; // The list's getters have run.
    this.length = this.#values.length;
  }

  /** Hands the indices to the engine. If it refuses one, the error says which. */
  submit<R>(send: (values: NativeIndices) => R): R {
    this.#isBorrowed = false;
    try {
      return send(this.#values);
    } catch (error) {
      const isOutOfRange = (error as CodedError).code === 'ERR_VMA_OUT_OF_RANGE';
      if (isOutOfRange) this.copyChecked(allocateItems(Float64Array, this.length));
      throw error;
    }
  }

  /** They may be unchecked, and a user's. */
  get values(): NativeIndices {
    return this.#values;
  }

  /** Copies the indices to the beginning of `room`, and returns that part of it. */
  copyChecked(room: Float64Array): Float64Array {
    const values = this.#values;
    const copy = room.subarray(0, this.length);
    if (values.length !== this.length) throw detached('indices');
    if (typeof values[0] === 'number') copy.set(values as Float64Array);
    else for (let i = 0; i < copy.length; i++) copy[i] = Number(values[i]);

    const { limit } = this;
    for (let i = 0; i < copy.length; i++) {
      const index = copy[i];
      const isValid = index >= 0 && index < limit && Math.floor(index) === index;
      if (!isValid) checkIndex(`indices[${i}]`, index, limit);
    }
    return copy;
  }

  /** Takes a copy. Call it before the user's code gets a chance to change the list. */
  detach(): void {
    if (this.#isBorrowed) this.#values = copyOf(this.#values);
    this.#isBorrowed = false;
  }
}

function packNumbers(indices: readonly unknown[]): Float64Array {
  const values = allocateItems(Float64Array, indices.length);
  for (let i = 0; i < values.length; i++) {
    const index = indices[i];
    if (typeof index !== 'number') throw invalidArgument(`indices[${i}]`, 'an integer', index);
    values[i] = index;
  }
  return values;
}

/** A view of our own, whose length can't lie and can't grow. */
function viewOfTyped(indices: unknown): NativeIndices {
  const kind = kindOf(indices);
  if (kind === undefined || !(kind in INDEX_TYPES)) {
    const expected = `an array of numbers, or one of ${Object.keys(INDEX_TYPES).join(', ')}`;
    throw invalidArgument('indices', expected, indices);
  }
  const Type = INDEX_TYPES[kind as keyof typeof INDEX_TYPES];
  const { buffer, byteOffset, length } = bytesOf('indices', indices as ArrayBufferView);
  return new Type(buffer as ArrayBuffer, byteOffset, length / Type.BYTES_PER_ELEMENT);
}
