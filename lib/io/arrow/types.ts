// Converts between Arrow's types and codecs.
import type { DataType, Field } from 'apache-arrow';
import { arrayOf, bytes } from '../../codec/array-of';
import type { Codec } from '../../codec/codec';
import type { Layout, ScalarName } from '../../codec/layout';
import { scalarNamed } from '../../codec/scalars';
import { structOf } from '../../codec/struct/struct';
import { utf8 } from '../../codec/utf8';
import { describe } from '../../errors';
import { joinPath, malformed, representing, unsupported } from '../refusals';
import { arrow } from './library';

/** For each column of text, by its path, the bytes of its longest value. */
export type TextWidths = Map<string, number>;

const { DataType: Types, DateUnit, Precision } = arrow;

export function columnAt(path: string): string {
  return `the column ${describe(path)}`;
}

/** The type of the values: a dictionary is only a way to store them. */
export function plainType(type: DataType): DataType {
  return Types.isDictionary(type) ? plainType(type.dictionary) : type;
}

export function isText(type: DataType): boolean {
  return Types.isUtf8(type) || Types.isLargeUtf8(type);
}

/** Dates and times are their integers. */
export function scalarOf(type: DataType): ScalarName | undefined {
  if (Types.isInt(type)) return `${type.isSigned ? 'i' : 'u'}${type.bitWidth}`;
  if (Types.isFloat(type)) {
    if (type.precision === Precision.HALF) return 'f16';
    return type.precision === Precision.SINGLE ? 'f32' : 'f64';
  }
  if (Types.isBool(type)) return 'bool';
  if (Types.isDate(type)) return type.unit === DateUnit.DAY ? 'i32' : 'i64';
  if (Types.isTime(type)) return `i${type.bitWidth}`;
  return Types.isTimestamp(type) || Types.isDuration(type) ? 'i64' : undefined;
}

export function hasText(type: DataType): boolean {
  const plain = plainType(type);
  return isText(plain) || (plain.children ?? []).some((child) => hasText(child.type));
}

export function structFor(fields: readonly Field[], widths: TextWidths, path = ''): Codec<unknown> {
  if (fields.some(({ name }) => typeof name !== 'string')) throw malformed('a column has no name');
  const members = fields.map(
    ({ name, type }) => [name, codecFor(type, widths, joinPath(path, name))] as const,
  );
  return representing(path ? columnAt(path) : 'these columns', () => structOf(members, false));
}

function codecFor(stored: DataType, widths: TextWidths, path: string): Codec<unknown> {
  const type = plainType(stored);
  const scalar = scalarOf(type);
  if (scalar) return scalarNamed(scalar);
  if (Types.isStruct(type)) return structFor(type.children, widths, path);
  return representing(columnAt(path), () => {
    if (isText(type)) return utf8(widths.get(path) || 1);
    if (Types.isFixedSizeBinary(type)) return bytes(type.byteWidth);
    if (Types.isFixedSizeList(type)) {
      return arrayOf(codecFor(type.valueType, widths, path), type.listSize);
    }
    const advice = 'leave it out with `columns`';
    throw unsupported(`${columnAt(path)} has the type ${type}, which no codec holds: ${advice}`);
  });
}

const ARROW_SCALARS = {
  i8: arrow.Int8,
  u8: arrow.Uint8,
  i16: arrow.Int16,
  u16: arrow.Uint16,
  i32: arrow.Int32,
  u32: arrow.Uint32,
  i64: arrow.Int64,
  u64: arrow.Uint64,
  f16: arrow.Float16,
  f32: arrow.Float32,
  f64: arrow.Float64,
  bool: arrow.Bool,
};

export function arrowFieldFor(name: string, layout: Layout): Field {
  return new arrow.Field(name, arrowTypeFor(layout), false);
}

function arrowTypeFor(layout: Layout): DataType {
  switch (layout.kind) {
    case 'scalar':
      return new ARROW_SCALARS[layout.name]();
    case 'utf8':
      return new arrow.Utf8();
    case 'bytes':
      return new arrow.FixedSizeBinary(layout.size);
    case 'array':
      return new arrow.FixedSizeList(layout.length, arrowFieldFor('item', layout.element));
    case 'struct':
      return new arrow.Struct(layout.fields.map((it) => arrowFieldFor(it.name, it.layout)));
  }
}
