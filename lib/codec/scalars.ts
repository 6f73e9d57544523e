// The scalar codecs. Each has its own `fits`, `get` and `put`: small enough that V8 inlines them,
// and separate so that their type feedback doesn't mix.
import type { Codec, Scalar } from './codec';
import { decoderFrom, define, type Definition, definitionOf, encoderFrom } from './definition';
import { fromHalf, toHalf } from './half';
import { wrongRange, wrongType } from './misfit';
import { type ScalarName, scalarNameOf, type TimeType } from './shape';

/** The steps that read and write a scalar. A struct's generated code calls them too. */
export interface Primitive<V> {
  readonly type: 'number' | 'bigint' | 'boolean';
  readonly expected: string;
  readonly fits: (value: unknown) => boolean;
  readonly get: (view: DataView, offset: number) => V;
  readonly put: (view: DataView, offset: number, value: V) => void;
}

const primitives = new Map<ScalarName | undefined, unknown>();

/** Undefined for anything but a built-in scalar. */
export function primitiveOf<V>(codec: Codec<V>): Primitive<V> | undefined {
  return primitives.get(scalarNameOf(codec)) as Primitive<V> | undefined;
}

/** The error for a value that failed `fits`. */
function refusal<V>({ type, expected }: Primitive<V>, value: unknown): Error {
  return typeof value === type ? wrongRange(expected, value) : wrongType(expected, value);
}

export const i8: Scalar<number, Int8Array> = numeric('i8', Int8Array, {
  type: 'number',
  expected: 'an integer from -128 to 127',
  fits: (value) => typeof value === 'number' && (value << 24) >> 24 === value,
  get: (view, offset) => view.getInt8(offset),
  put: (view, offset, value) => view.setInt8(offset, value),
});

export const u8: Scalar<number, Uint8Array> = numeric('u8', Uint8Array, {
  type: 'number',
  expected: 'an integer from 0 to 255',
  fits: (value) => typeof value === 'number' && (value & 0xff) === value,
  get: (view, offset) => view.getUint8(offset),
  put: (view, offset, value) => view.setUint8(offset, value),
});

export const i16: Scalar<number, Int16Array> = numeric('i16', Int16Array, {
  type: 'number',
  expected: 'an integer from -32768 to 32767',
  fits: (value) => typeof value === 'number' && (value << 16) >> 16 === value,
  get: (view, offset) => view.getInt16(offset, true),
  put: (view, offset, value) => view.setInt16(offset, value, true),
});

export const u16: Scalar<number, Uint16Array> = numeric('u16', Uint16Array, {
  type: 'number',
  expected: 'an integer from 0 to 65535',
  fits: (value) => typeof value === 'number' && (value & 0xffff) === value,
  get: (view, offset) => view.getUint16(offset, true),
  put: (view, offset, value) => view.setUint16(offset, value, true),
});

export const i32: Scalar<number, Int32Array> = numeric('i32', Int32Array, {
  type: 'number',
  expected: 'an integer from -2147483648 to 2147483647',
  fits: (value) => typeof value === 'number' && (value | 0) === value,
  get: (view, offset) => view.getInt32(offset, true),
  put: (view, offset, value) => view.setInt32(offset, value, true),
});

export const u32: Scalar<number, Uint32Array> = numeric('u32', Uint32Array, {
  type: 'number',
  expected: 'an integer from 0 to 4294967295',
  fits: (value) => typeof value === 'number' && value >>> 0 === value,
  get: (view, offset) => view.getUint32(offset, true),
  put: (view, offset, value) => view.setUint32(offset, value, true),
});

export const i64: Scalar<bigint, BigInt64Array> = numeric('i64', BigInt64Array, {
  type: 'bigint',
  expected: 'a bigint from -(2n ** 63n) to 2n ** 63n - 1n',
  fits: (value) => typeof value === 'bigint' && BigInt.asIntN(64, value) === value,
  get: (view, offset) => view.getBigInt64(offset, true),
  put: (view, offset, value) => view.setBigInt64(offset, value, true),
});

export const u64: Scalar<bigint, BigUint64Array> = numeric('u64', BigUint64Array, {
  type: 'bigint',
  expected: 'a bigint from 0n to 2n ** 64n - 1n',
  fits: (value) => typeof value === 'bigint' && BigInt.asUintN(64, value) === value,
  get: (view, offset) => view.getBigUint64(offset, true),
  put: (view, offset, value) => view.setBigUint64(offset, value, true),
});

/** A half float. Takes and gives Float32Array, converted with round-to-nearest-even. */
export const f16: Scalar<number, Float32Array> = numeric('f16', Float32Array, {
  type: 'number',
  expected: 'a number',
  fits: (value) => typeof value === 'number',
  get: (view, offset) => fromHalf(view.getUint16(offset, true)),
  put: (view, offset, value) => view.setUint16(offset, toHalf(value), true),
});

export const f32: Scalar<number, Float32Array> = numeric('f32', Float32Array, {
  type: 'number',
  expected: 'a number',
  fits: (value) => typeof value === 'number',
  get: (view, offset) => view.getFloat32(offset, true),
  put: (view, offset, value) => view.setFloat32(offset, value, true),
});

export const f64: Scalar<number, Float64Array> = numeric('f64', Float64Array, {
  type: 'number',
  expected: 'a number',
  fits: (value) => typeof value === 'number',
  get: (view, offset) => view.getFloat64(offset, true),
  put: (view, offset, value) => view.setFloat64(offset, value, true),
});

/** One byte. Any byte but zero reads as true. */
export const bool: Codec<boolean> = scalar(
  'bool',
  { size: 1 },
  {
    type: 'boolean',
    expected: 'true or false',
    fits: (value) => typeof value === 'boolean',
    get: (view, offset) => view.getUint8(offset) !== 0,
    put: (view, offset, value) => view.setUint8(offset, value ? 1 : 0),
  },
);

const BY_NAME = { i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, bool };

export function scalarNamed(name: ScalarName): Codec<unknown> {
  return BY_NAME[name];
}

/** The integer `name`, with a note for the savers of what it counts. */
export function timeCodec(name: ScalarName, time: TimeType): Codec<unknown> {
  const integer = scalarNamed(name);
  const definition = definitionOf(integer) as Definition<unknown>;
  return define({ ...integer }, { ...definition, shape: { kind: 'scalar', name, time } });
}

function numeric<V, A>(
  name: ScalarName,
  TypedArray: new (length: number) => A,
  primitive: Primitive<V>,
): Scalar<V, A> {
  const bits = Number(name.slice(1));
  return scalar(name, { size: bits / 8, TypedArray }, primitive);
}

function scalar<V, P extends { size: number }>(
  name: ScalarName,
  properties: P,
  primitive: Primitive<V>,
): Codec<V> & P {
  const { fits, get, put } = primitive;
  const { size } = properties;

  function write(view: DataView, offset: number, value: V): void {
    if (!fits(value)) throw refusal(primitive, value);
    put(view, offset, value);
  }

  function store(view: DataView, locate: (i: number) => number, index: number, value: V): number {
    if (!fits(value)) throw refusal(primitive, value);
    const offset = locate(index);
    put(view, offset, value);
    return offset;
  }

  const decode = decoderFrom(size, get);
  const codec = { ...properties, alignment: size, decode, encode: encoderFrom(size, store) };
  primitives.set(name, primitive);
  return define(codec, { shape: { kind: 'scalar', name }, depth: 0, read: get, write, store });
}
