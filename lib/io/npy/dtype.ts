// NumPy's types: read from a header's `descr`, and turned into codecs.
import { arrayOf, bytes } from '../../codec/array-of';
import type { Codec } from '../../codec/codec';
import { structsFitting } from '../../codec/struct/fitting';
import type { ScalarName } from '../../codec/layout';
import { scalarNamed } from '../../codec/scalars';
import { structOf } from '../../codec/struct/struct';
import { utf8 } from '../../codec/utf8';
import { describe } from '../../errors';
import { joinPath, malformed, placeOf, representing, unsupported } from '../refusals';
import { type Literal, Tuple } from './literal';

export interface DtypeField {
  readonly name: string;
  readonly offset: number;
  readonly dtype: Dtype;
}

/** 'S' is a byte string, 'U' is UTF-32 and 'V' is raw bytes, as in NumPy. Only safetensors has 'bf16'. */
export type Dtype = { readonly size: number } & (
  | {
      readonly kind: 'scalar';
      readonly name: ScalarName;
      readonly bigEndian: boolean;
      /** Of a datetime64 or timedelta64. */
      readonly unit?: string;
    }
  | { readonly kind: 'bf16' }
  | { readonly kind: 'S' | 'U' | 'V'; readonly bigEndian: boolean }
  | { readonly kind: 'array'; readonly element: Dtype; readonly length: number }
  | { readonly kind: 'struct'; readonly fields: readonly DtypeField[] }
);

export const TYPE_CODES: Readonly<Record<ScalarName, string>> = {
  i8: 'i1',
  u8: 'u1',
  i16: 'i2',
  u16: 'u2',
  i32: 'i4',
  u32: 'u4',
  i64: 'i8',
  u64: 'u8',
  f16: 'f2',
  f32: 'f4',
  f64: 'f8',
  bool: 'b1',
};

const SCALAR_NAMES = new Map<string, ScalarName>([
  ...Object.entries(TYPE_CODES).map(([name, code]) => [code, name as ScalarName] as const),
  ['M8', 'i64'], // datetime64
  ['m8', 'i64'], // timedelta64
]);

/** NumPy's own limit. */
const MAX_DIMENSIONS = 64;

export function parseDtype(descr: Literal, path = ''): Dtype {
  if (typeof descr === 'string') return parseTypeString(descr, path);
  if (Array.isArray(descr)) return parseFields(descr, path);
  if (descr instanceof Tuple && descr.items.length === 2) {
    const [base, extra] = descr.items;
    const dtype = parseDtype(base, path);
    return extra instanceof Map ? dtype : shaped(dtype, parseShape(extra)); // A dict is metadata.
  }
  throw malformed(`the header gives no valid type for ${placeOf(path)}`);
}

export function parseShape(shape: Literal): number[] {
  const items = shape instanceof Tuple ? shape.items : [shape];
  const isLength = (item: Literal): item is number => Number.isSafeInteger(item) && !isSigned(item);
  if (items.length <= MAX_DIMENSIONS && items.every(isLength)) return [...items];
  throw malformed(`the header has the invalid shape ${describe(items)}`);
}

function isSigned(item: Literal): boolean {
  return (item as number) < 0 || Object.is(item, -0);
}

/** Nested arrays of `dtype`, with the first length outermost. */
export function shaped(dtype: Dtype, shape: readonly number[]): Dtype {
  return shape.reduceRight<Dtype>((element, length) => {
    const size = element.size * length;
    if (!Number.isSafeInteger(size)) throw malformed('the header describes over 2^53 bytes');
    return { kind: 'array', element, length, size };
  }, dtype);
}

function parseTypeString(text: string, path: string): Dtype {
  const [, order, letter, digits, unit] =
    /^([<>|=]?)([A-Za-z])(\d{0,10})(?:\[(\w+)\])?$/.exec(text) ?? [];
  if (letter === 'O') {
    const cure = 'save it with a type of fixed size, such as with astype(str)';
    throw malformed(`${placeOf(path)} holds pickled Python objects: ${cure}`);
  }
  if (!digits) throw malformed(`${placeOf(path)} has the unknown type ${describe(text)}`);
  const size = Number(digits);
  const bigEndian = order === '>' && size > 1;
  const name = SCALAR_NAMES.get(letter + digits);
  if (name) return { kind: 'scalar', name, size, bigEndian, unit };
  if (letter === 'S' || letter === 'V') return { kind: letter, size, bigEndian: false };
  if (letter === 'U') return { kind: letter, size: 4 * size, bigEndian: order === '>' };
  if (letter === 'c' && (size === 8 || size === 16)) {
    const part = `${order}f${size / 2}`;
    return parseFields([new Tuple(['re', part]), new Tuple(['im', part])], path);
  }
  throw unsupported(
    `${placeOf(path)} has the type ${describe(text)}, which no codec holds: convert it with astype`,
  );
}

function parseFields(entries: readonly Literal[], path: string): Dtype {
  const fields: DtypeField[] = [];
  let size = 0;
  for (const entry of entries) {
    const [label, descr, shape, surplus] = entry instanceof Tuple ? entry.items : [];
    const name = label instanceof Tuple ? label.items[1] : label; // A title comes before its name.
    if (typeof name !== 'string' || descr === undefined || surplus !== undefined) {
      throw malformed(`the header has an invalid field in ${placeOf(path)}`);
    }
    const base = parseDtype(descr, joinPath(path, name));
    const dtype = shape === undefined ? base : shaped(base, parseShape(shape));
    const isPadding = name === '' && base.kind === 'V';
    if (!isPadding) fields.push({ name, offset: size, dtype });
    size += dtype.size;
  }
  return { kind: 'struct', fields, size };
}

/** The codec with the dtype's own layout; where none has it, with C's layout of the same fields. */
export function codecFor(dtype: Dtype): Codec<unknown> {
  return choicesFor(dtype, '')[0];
}

function choicesFor(dtype: Dtype, path: string): Codec<unknown>[] {
  if (dtype.size === 0) throw unsupported(`${placeOf(path)} takes no bytes`);
  const cure = 'save the array with another type or shape';
  return representing(placeOf(path), () => choicesOfKind(dtype, path), cure);
}

function choicesOfKind(dtype: Dtype, path: string): Codec<unknown>[] {
  switch (dtype.kind) {
    case 'scalar':
      return [scalarNamed(dtype.name)];
    case 'bf16':
      return [scalarNamed('f32')];
    case 'V':
      return [bytes(dtype.size)];
    case 'array':
      return choicesFor(dtype.element, path).map((element) => arrayOf(element, dtype.length));
    case 'struct': {
      const fields = dtype.fields.map(({ name, offset, dtype: type }) => {
        return { name, offset, size: type.size, choices: choicesFor(type, joinPath(path, name)) };
      });
      const exact = structsFitting(fields, dtype.size);
      const plain = fields.map(({ name, choices }) => [name, choices[0]] as const);
      return exact.length > 0 ? exact : [structOf(plain, false)];
    }
    default:
      return [utf8(dtype.size)]; // No character is longer in UTF-8 than in UTF-32.
  }
}

/** A dtype for a message, in the words of the codecs. */
export function spellDtype(dtype: Dtype): string {
  switch (dtype.kind) {
    case 'scalar':
      return dtype.name;
    case 'bf16':
      return dtype.kind;
    case 'array':
      return `arrayOf(${spellDtype(dtype.element)}, ${dtype.length})`;
    case 'struct':
      return 'a struct';
    case 'V':
      return `bytes(${dtype.size})`;
    default:
      return `text (${dtype.kind}${dtype.kind === 'U' ? dtype.size / 4 : dtype.size})`;
  }
}
