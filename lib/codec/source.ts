import { invalidArgument, outOfRange } from '../errors';
import { type AnyScalar, isNumeric } from './array-of';
import type { Codec } from './codec';
import { scalarNameOf, shapeOf } from './definition';
import { allocateBytes, bytesOf, kindOf, lengthOf } from './memory';
import { toHalf } from './half';
import { checkRecords, encodeAll, encodeEach, isRecords, Records } from './records';
import { u8 } from './scalars';

type NumberArray =
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | Float32Array
  | Float64Array;

/** The typed arrays that can hold many values of type T in a row. */
type Flat<T> = unknown extends T
  ? ArrayBufferView
  : T extends number
    ? NumberArray
    : T extends bigint
      ? BigInt64Array | BigUint64Array
      : T extends ArrayBufferView
        ? T
        : T extends readonly (infer Item)[]
          ? Flat<Item>
          : never;

/**
 * Elements to write. A typed array must be the codec's own kind (flat, for `arrayOf`). Raw bytes go
 * through `new Records(codec, bytes)`.
 */
export type Source<T> = Records<T> | readonly T[] | Flat<T>;

export interface PackedSource {
  bytes: Uint8Array;
  /** In elements. */
  length: number;
  /** Whether `bytes` is the caller's own memory, which the caller can still change. */
  borrowed: boolean;
}

/** The bytes of a source, checked in full, and copied only where they must be encoded. */
export function packSource<T>(name: string, codec: Codec<T>, source: unknown): PackedSource {
  const packed = (bytes: Uint8Array, borrowed: boolean): PackedSource => ({
    bytes,
    length: bytes.length / codec.size,
    borrowed,
  });
  if (isRecords(source)) return packed(checkRecords(name, source, codec).bytes, true);
  if (Array.isArray(source)) return packed(encodeAll(name, codec, source), false);

  const scalar = scalarOf(codec);
  if (!scalar || kindOf(source) !== scalar.TypedArray.name) {
    const kinds = scalar ? `Records, an array or ${scalar.TypedArray.name}` : 'Records or an array';
    const hint = ArrayBuffer.isView(source) ? ' (raw bytes go in new Records(codec, bytes))' : '';
    throw invalidArgument(name, kinds + hint, source);
  }
  const numbers = lengthOf(source as ArrayBufferView);
  const perElement = codec.size / scalar.size;
  if (numbers % perElement !== 0) {
    throw outOfRange(`${name}.length`, `a multiple of ${perElement}`, numbers);
  }
  const bytes = bytesOf(name, source as ArrayBufferView);
  return scalarNameOf(scalar) === 'f16'
    ? packed(packHalves(source as Float32Array, numbers), false)
    : packed(bytes, true);
}

/** Also takes any other iterable object. A typed array of another kind is still refused. */
export function collectSource<T>(name: string, codec: Codec<T>, source: unknown): Records<T> {
  const isPackable = isRecords(source) || Array.isArray(source) || ArrayBuffer.isView(source);
  const bytes =
    isIterableObject<T>(source) && !isPackable
      ? encodeEach(name, codec, source)
      : packSource(name, codec, source).bytes;
  return new Records(codec, bytes);
}

function isIterableObject<T>(value: unknown): value is Iterable<T> {
  return (
    typeof value === 'object' && typeof (value as Iterable<T>)?.[Symbol.iterator] === 'function'
  );
}

/** The number type of a codec that is a number, or arrays of numbers at any depth. */
function scalarOf(codec: Codec<unknown>): AnyScalar | undefined {
  const shape = shapeOf(codec);
  if (shape?.kind === 'array') return scalarOf(shape.element);
  if (shape?.kind === 'bytes') return u8 as AnyScalar;
  return isNumeric(codec) ? codec : undefined;
}

function packHalves(floats: Float32Array, count: number): Uint8Array {
  const bytes = allocateBytes(count * 2);
  const halves = new Uint16Array(bytes.buffer);
  for (let i = 0; i < count; i++) halves[i] = toHalf(floats[i]);
  return bytes;
}
