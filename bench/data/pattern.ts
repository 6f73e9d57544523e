// Random contents for an array of any size, made and checked at the speed of a memory copy.
import { type Codec, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { MiB } from '../internals';
import { fillRandom } from './random';

const STEP_BYTES = 8 * MiB;

/** A pattern as it travels to a worker thread. */
export interface PatternData {
  bytes: Uint8Array;
  step: number;
}

/**
 * The array is cut into steps, and step k holds the elements of one random pool from position k on.
 * So every step differs from every other in every element, and nothing is generated as it goes.
 */
export class Pattern<T> {
  readonly pool: Records<T>;
  readonly #step: number;

  constructor(codec: Codec<T>, { bytes, step }: PatternData) {
    this.pool = new Records(codec, bytes);
    this.#step = step;
  }

  static random<T>(codec: Codec<T>, length: number): Pattern<T> {
    // Few large elements fit a step, which leaves more steps, and the pool grows by one for each.
    const step = Math.min(length, Math.ceil(Math.max(STEP_BYTES / codec.size, Math.sqrt(length))));
    const count = step + Math.ceil(length / step);
    const bytes = new Uint8Array(new SharedArrayBuffer(count * codec.size));
    fillRandom(bytes);
    return new Pattern(codec, { bytes, step });
  }

  get data(): PatternData {
    return { bytes: this.pool.bytes, step: this.#step };
  }

  /** Where in the pool the array's element `index` is. */
  position(index: number): number {
    return (index % this.#step) + Math.floor(index / this.#step);
  }

  get(index: number): T {
    return this.pool.get(this.position(index));
  }

  /** The elements from 0 up to `length`, piece by piece. */
  *pieces(length: number): Generator<{ start: number; records: Records<T> }> {
    for (let start = 0; start < length; start += this.#step) {
      yield { start, records: this.#piece(start, length - start) };
    }
  }

  /** Writes every element of `array`. `onStep` gets the fraction done. */
  writeTo(array: VirtualMultiArray<T>, onStep?: (fraction: number) => void): void {
    using pinned = array.allocate(this.pool.length);
    pinned.bytes.set(this.pool.bytes);
    for (const { start, records } of this.pieces(array.length)) {
      const from = this.position(start);
      array.write(start, pinned.subarray(from, from + records.length));
      onStep?.(start / array.length);
    }
    array.flush();
  }

  /** Reads every element of `array`, and throws at a wrong one. */
  verify(array: VirtualMultiArray<T>, onStep?: (fraction: number) => void): void {
    using pinned = array.allocate(this.#step);
    for (const { start, records } of this.pieces(array.length)) {
      const into = pinned.subarray(0, records.length);
      expectBytes(array.read(start, into.length, into).bytes, records.bytes, start);
      onStep?.(start / array.length);
    }
  }

  /** Throws unless `records` are the elements from `start` on. */
  verifyRange(start: number, records: Records<T>): void {
    for (let done = 0; done < records.length;) {
      const piece = this.#piece(start + done, records.length - done);
      expectBytes(records.subarray(done, done + piece.length).bytes, piece.bytes, start + done);
      done += piece.length;
    }
  }

  /** The elements at `indices`, in ordinary memory. */
  gather(indices: Uint32Array): Records<T> {
    const { codec, bytes: pool } = this.pool;
    const { size } = codec;
    const bytes = new Uint8Array(indices.length * size);
    for (let i = 0; i < indices.length; i++) {
      const from = this.position(indices[i]) * size;
      if (size > 64) bytes.set(pool.subarray(from, from + size), i * size);
      else for (let byte = 0; byte < size; byte++) bytes[i * size + byte] = pool[from + byte];
    }
    return new Records(codec, bytes);
  }

  #piece(start: number, maxLength: number): Records<T> {
    const from = this.position(start);
    return this.pool.subarray(from, from + Math.min(maxLength, this.#step - (start % this.#step)));
  }
}

/** `start` is the index of the first element compared, for the message. */
export function expectBytes(actual: Uint8Array, expected: Uint8Array, start = 0): void {
  if (Buffer.compare(actual, expected) === 0) return;
  const offset = expected.findIndex((byte, at) => byte !== actual[at]);
  throw new Error(`Wrong data came back, ${offset} bytes after the start of element ${start}`);
}

export function expectValue(actual: number, expected: number): void {
  if (actual !== expected)
    throw new Error(`Wrong data came back: ${actual} instead of ${expected}`);
}
