import { checkIndex } from '../../checks';
import { allocateItems, bytesOf, copyOf, kindOf } from '../../codec/memory';
import { type CodedError, invalidArgument } from '../../errors';
import type { NativeIndices } from '../../native';

export type Indices =
  readonly number[] | Int32Array | Uint32Array | Float64Array | BigInt64Array | BigUint64Array;

const INDEX_TYPES = { Int32Array, Uint32Array, Float64Array, BigInt64Array, BigUint64Array };

/** A batch call's indices. The engine copies them and checks their range, on several cores. */
export class IndexList {
  readonly length: number;
  readonly #arrayLength: number;
  #values: NativeIndices;
  #isBorrowed: boolean;

  constructor(indices: unknown, arrayLength: number) {
    this.#isBorrowed = !Array.isArray(indices);
    this.#values = Array.isArray(indices) ? packNumbers(indices) : viewOfTyped(indices);
    this.#arrayLength = arrayLength;
    this.length = this.#values.length;
  }

  /** Hands the indices to the engine. If it refuses one, the error says which. */
  submit<R>(send: (values: NativeIndices) => R): R {
    this.#isBorrowed = false;
    try {
      return send(this.#values);
    } catch (error) {
      if ((error as CodedError).code === 'ERR_VMA_OUT_OF_RANGE') this.toNumbers();
      throw error;
    }
  }

  /** They may be unchecked, and a user's. */
  get values(): NativeIndices {
    return this.#values;
  }

  /** A checked copy. */
  toNumbers(): number[] {
    const numbers: number[] = [];
    for (let i = 0; i < this.length; i++) {
      const index = Number(this.#values[i]);
      if (!(Number.isInteger(index) && index >= 0 && index < this.#arrayLength)) {
        checkIndex(`indices[${i}]`, index, this.#arrayLength);
      }
      numbers.push(index);
    }
    return numbers;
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
