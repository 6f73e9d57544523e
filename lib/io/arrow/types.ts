// What Arrow's types are, in the terms of the codecs.
import type { DataType, Field } from 'apache-arrow';
import type { Layout, ScalarName } from '../../codec/layout';
import type { TimeType } from '../../codec/shape';
import { describe } from '../../errors';
import { arrow } from './library';

const { DataType: Types, DateUnit, Precision } = arrow;

// By their numbers, since older versions of apache-arrow have no names for some.
const TEXT_IDS = [5, 20, 24];
const BINARY_IDS = [4, 19, 23];
const VIEW_IDS = [23, 24];
const LIST_IDS = [12, 21];

/** In the order of Arrow's TimeUnit. */
const TIME_UNITS: readonly TimeType['unit'][] = ['s', 'ms', 'us', 'ns'];

export function columnAt(path: string): string {
  return `the column ${describe(path)}`;
}

/** The type of the values: a dictionary is only a way to store them. */
export function plainType(type: DataType): DataType {
  return Types.isDictionary(type) ? plainType(type.dictionary) : type;
}

/** Equal for two types that are read in the same way. */
export function spellType(type: DataType): string {
  return Types.isDecimal(type)
    ? `Decimal${type.bitWidth}(${type.precision}, ${type.scale})`
    : `${type}`;
}

export function isText(type: DataType): boolean {
  return TEXT_IDS.includes(type.typeId);
}

/** Bytes whose length may vary. */
export function isBinary(type: DataType): boolean {
  return BINARY_IDS.includes(type.typeId);
}

export function isView(type: DataType): boolean {
  return VIEW_IDS.includes(type.typeId);
}

/** A list whose length may vary. */
export function isList(type: DataType): boolean {
  return LIST_IDS.includes(type.typeId);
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

export function timeOf(type: DataType): TimeType | undefined {
  if (Types.isDate(type)) return { type: 'date', unit: type.unit === DateUnit.DAY ? 'day' : 'ms' };
  if (Types.isTime(type)) return { type: 'time', unit: TIME_UNITS[type.unit] };
  if (Types.isDuration(type)) return { type: 'duration', unit: TIME_UNITS[type.unit] };
  if (!Types.isTimestamp(type)) return undefined;
  const zone = type.timezone || undefined;
  return { type: 'timestamp', unit: TIME_UNITS[type.unit], zone };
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

/** What the format that is written can hold. */
export interface Target {
  /** Whether a dictionary's values stay in their order. */
  readonly keepsOrder: boolean;
}

export function arrowFieldFor(name: string, layout: Layout, target: Target): Field {
  return new arrow.Field(name, arrowTypeFor(layout, target), layout.kind === 'nullable');
}

/** The type of an enum's keys: the one that it was loaded from, or the smallest that is signed. */
export function keyTypeOf({ values, dictionary }: Layout & { kind: 'enum' }): ScalarName {
  const count = (name: ScalarName): number =>
    2 ** (Number(name.slice(1)) - Number(name[0] === 'i'));
  const choices: ScalarName[] = [dictionary?.keys ?? 'i8', 'i8', 'i16'];
  return choices.find((name) => values.length <= count(name)) ?? 'i32';
}

function arrowTypeFor(layout: Layout, target: Target): DataType {
  switch (layout.kind) {
    case 'scalar':
      return layout.time
        ? arrowTimeFor(layout.time, layout.size)
        : new ARROW_SCALARS[layout.name]();
    case 'utf8':
      return new arrow.Utf8();
    case 'enum': {
      const keys = new ARROW_SCALARS[keyTypeOf(layout) as 'i32']();
      const isOrdered = target.keepsOrder && layout.dictionary?.isOrdered;
      return new arrow.Dictionary(new arrow.Utf8(), keys, null, isOrdered);
    }
    case 'bytes':
      return new arrow.FixedSizeBinary(layout.size);
    case 'nullable':
      return arrowTypeFor(layout.value, target);
    case 'array':
      return new arrow.FixedSizeList(layout.length, arrowFieldFor('item', layout.element, target));
    case 'struct':
      return new arrow.Struct(layout.fields.map((it) => arrowFieldFor(it.name, it.layout, target)));
  }
}

function arrowTimeFor({ type, unit, zone }: TimeType, size: number): DataType {
  const timeUnit = TIME_UNITS.indexOf(unit);
  switch (type) {
    case 'date':
      return unit === 'day' ? new arrow.DateDay() : new arrow.DateMillisecond();
    case 'time':
      return new arrow.Time(timeUnit, size === 4 ? 32 : 64);
    case 'duration':
      return new arrow.Duration(timeUnit);
    case 'timestamp':
      return new arrow.Timestamp(timeUnit, zone);
  }
}
