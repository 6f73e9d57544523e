// The scalars that kernels work on.
import type { Codec } from '../codec/codec';
import { describeBriefly } from '../codec/describe/describe';
import { layoutOf, requireLayout, type ScalarName } from '../codec/layout';
import { resolvePath } from '../codec/path';
import { bool, scalarNamed } from '../codec/scalars';
import { shapeOf } from '../codec/shape';
import { codedError, describe } from '../errors';
import type { NativeField } from '../native-job';

/** native/algorithms/field.h and kernels/field.cl have the same order. */
const KINDS = ['unsigned', 'signed', 'float', 'bool'] as const;

export type Kind = (typeof KINDS)[number];
export type ScalarValue = number | bigint | boolean;

export interface ScalarField {
  readonly codec: Codec<ScalarValue>;
  readonly name: ScalarName;
  readonly kind: Kind;
  readonly native: NativeField;
}

export interface NullableField extends ScalarField {
  /** The flag that is false for a null. Undefined where the field has no nulls. */
  readonly validity?: ScalarField;
}

export const ANY_SCALAR = KINDS;
export const NUMBERS: readonly Kind[] = ['unsigned', 'signed', 'float'];
export const INTEGERS: readonly Kind[] = ['unsigned', 'signed'];

const KIND_OF_PREFIX: Record<string, Kind> = { u: 'unsigned', i: 'signed', f: 'float', b: 'bool' };

const scratch = new DataView(new ArrayBuffer(8));

export function scalarAt(codec: Codec<unknown>, offset: number): ScalarField | undefined {
  const layout = layoutOf(codec);
  if (layout?.kind !== 'scalar') return undefined;
  const kind = KIND_OF_PREFIX[layout.name[0]];
  const native = { offset, bytes: layout.size, kind: KINDS.indexOf(kind) };
  return { codec: codec as Codec<ScalarValue>, name: layout.name, kind, native };
}

/** The field that the option `name` chooses, or the whole element where it is undefined. */
export function chooseField(
  element: Codec<unknown>,
  name: string,
  path: unknown,
  kinds: readonly Kind[],
): ScalarField {
  requireLayout(element);
  const { codec, offset } = resolvePath(element, path, name);
  const field = scalarAt(codec, offset);
  if (field && kinds.includes(field.kind)) return field;

  const wanted = kinds === INTEGERS ? 'an integer' : kinds === NUMBERS ? 'a number' : 'a scalar';
  const found = describeBriefly(codec);
  const message =
    path === undefined
      ? `Expected ${name} to name ${wanted} field, since the element's type is ${found}`
      : `Expected ${wanted} field for ${name}, but the type of ${describe(path)} is ${found}`;
  throw codedError('ERR_VMA_INVALID_ARG', message);
}

/** Like `chooseField`, but also takes a nullable. The caller must then heed `validity`. */
export function chooseNullableField(
  element: Codec<unknown>,
  name: string,
  path: unknown,
  kinds: readonly Kind[],
): NullableField {
  requireLayout(element);
  const { codec, offset } = resolvePath(element, path, name);
  const shape = shapeOf(codec);
  const value = shape?.kind === 'nullable' ? scalarAt(shape.value, offset) : undefined;
  if (!value || !kinds.includes(value.kind)) return chooseField(element, name, path, kinds);
  return { ...value, validity: validityAfter(value.codec, offset) };
}

/** The flag of a nullable whose value lies at `offset`. */
export function validityAfter(value: Codec<unknown>, offset: number): ScalarField {
  return scalarAt(bool, offset + value.size) as ScalarField;
}

/** `bytes` is 1, 2, 4 or 8. */
export function unsignedTypeOf(bytes: number): string {
  return ['uchar', 'ushort', 'uint', 'ulong'][Math.log2(bytes)];
}

/** A field as plain data, to tell one program from another. */
export type FieldKey = readonly [name: ScalarName, offset: number];

export function keyOfField({ name, native }: ScalarField): FieldKey {
  return [name, native.offset];
}

export function fieldOfKey([name, offset]: FieldKey): ScalarField {
  return scalarAt(scalarNamed(name), offset) as ScalarField;
}

export function valueAt(
  { codec, native }: ScalarField,
  view: DataView,
  element: number,
): ScalarValue {
  return codec.decode(view, element + native.offset);
}

export function valueOfBits(field: ScalarField, bits: bigint): ScalarValue {
  scratch.setBigUint64(0, bits, true);
  return field.codec.decode(scratch, 0);
}

/** Throws unless the value fits. */
export function bitsOfValue(field: ScalarField, value: ScalarValue): bigint {
  scratch.setBigUint64(0, 0n, true);
  field.codec.encode(scratch, 0, value);
  return scratch.getBigUint64(0, true);
}
