// Checks groupBy's arguments against a codec, and works out the result's. It needs no card.
import { constants } from 'node:buffer';
import { checkBoolean, checkChoice, checkInteger, checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { nullable } from '../../codec/derived/nullable';
import { describeBriefly } from '../../codec/describe/describe';
import { requireLayout } from '../../codec/layout';
import { resolvePath } from '../../codec/path';
import { f64, i64, u64 } from '../../codec/scalars';
import { shapeOf } from '../../codec/shape';
import { type Struct, structOf } from '../../codec/struct/struct';
import { codedError, describe, invalidArgument, outOfRange } from '../../errors';
import { scalarAt, type ScalarField } from '../../job/fields';
import type { AggregateKind } from './types';

/** A field of the elements. Of a nullable, `codec` is the value's. */
export interface Operand {
  readonly codec: Codec<unknown>;
  readonly offset: number;
  readonly isNullable: boolean;
  /** Undefined for anything but a number or a bool. */
  readonly scalar: ScalarField | undefined;
}

export type Buckets =
  | { readonly kind: 'integer'; readonly width: bigint; readonly origin: bigint }
  | { readonly kind: 'float'; readonly width: number; readonly origin: number };

/** `codec` is that of its values, without null. */
export interface Column {
  readonly name: string;
  readonly codec: Codec<unknown>;
  readonly isNullable: boolean;
}

export interface KeyColumn extends Column {
  readonly operand: Operand;
  readonly buckets?: Buckets;
}

export interface AggregateColumn extends Column {
  readonly kind: AggregateKind;
  /** Undefined for a count of all elements. */
  readonly operand?: Operand;
}

export interface Grouping {
  readonly keys: readonly KeyColumn[];
  readonly aggregates: readonly AggregateColumn[];
  /** Of the result's rows. */
  readonly codec: Struct<unknown>;
  /** Without it, rows come in the order of all their keys. */
  readonly orderBy: KeyColumn | AggregateColumn | undefined;
  readonly descending: boolean;
  /** It may be Infinity. */
  readonly limit: number;
}

export interface Ordering {
  orderBy?: unknown;
  descending?: unknown;
  limit?: unknown;
}

export const ORDERING_KEYS = ['orderBy', 'descending', 'limit'] as const;

const KINDS: readonly AggregateKind[] = ['count', 'sum', 'mean', 'min', 'max', 'stddev'];
/** Every element passes through all the columns, and a kernel must not run for long. */
const MAX_COLUMNS = 256;
/** Up to this width, every bucket of a 32-bit integer is a safe integer. */
const MAX_NARROW_WIDTH = 2 ** 52;

export function groupingOf(
  element: Codec<unknown>,
  by: unknown,
  given: unknown,
  { orderBy, descending, limit = Infinity }: Ordering,
): Grouping {
  requireLayout(element);
  const keys = Array.isArray(by)
    ? Array.from(by, (key, n) => keyColumnOf(element, `by[${n}]`, key))
    : [keyColumnOf(element, 'by', by)];
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    throw invalidArgument('aggregates', "an object such as { n: 'count' }", given);
  }
  const aggregates = Object.entries(given).map(([name, aggregation]) =>
    aggregateColumnOf(element, name, aggregation, keys.length === 0),
  );

  const columns = [...keys, ...aggregates];
  const names = checkNames(columns);
  return {
    keys,
    aggregates,
    codec: rowCodecOf(columns),
    orderBy:
      orderBy === undefined
        ? undefined
        : columns[names.indexOf(checkChoice('orderBy', orderBy, names))],
    descending: checkBoolean('descending', descending, false),
    limit: limit === Infinity ? limit : checkInteger('limit', limit, 0, Number.MAX_SAFE_INTEGER),
  };
}

export function rowCodecOf(columns: readonly Column[]): Struct<unknown> {
  return structOf(
    columns.map(({ name, codec, isNullable }) => [name, isNullable ? nullable(codec) : codec]),
    false,
  );
}

/** The most rows that one `Records` holds. */
export function mostRowsOf({ codec }: Grouping): number {
  return Math.floor(constants.MAX_LENGTH / codec.size);
}

/** Refuses a result of at least so many groups, if it is too large. */
export function checkResultFits(grouping: Grouping, groups: number): void {
  if (Math.min(groups, grouping.limit) <= mostRowsOf(grouping)) return;
  const message =
    `There are too many groups for one Records, which holds ${mostRowsOf(grouping)} rows of ` +
    `${grouping.codec.size} bytes: give groupBy a limit, a where or wider buckets`;
  throw codedError('ERR_VMA_OUT_OF_RANGE', message);
}

/** The field that `path` names, or the element where it is undefined. It can be a key. */
export function keyOperandOf(element: Codec<unknown>, name: string, path: unknown): Operand {
  const operand = operandOf(element, name, path);
  const kind = shapeOf(operand.codec)?.kind;
  if (kind !== 'struct' && kind !== 'array') return operand;
  throw wrongField(name, 'a scalar, text or bytes', path, operand);
}

function operandOf(element: Codec<unknown>, name: string, path: unknown): Operand {
  const { codec: whole, offset } = resolvePath(element, path, name);
  const shape = shapeOf(whole);
  const codec = shape?.kind === 'nullable' ? shape.value : whole;
  return { codec, offset, isNullable: codec !== whole, scalar: scalarAt(codec, offset) };
}

function numberOperandOf(
  element: Codec<unknown>,
  name: string,
  path: unknown,
): Operand & { scalar: ScalarField } {
  const operand = operandOf(element, name, path);
  const { scalar } = operand;
  if (scalar && scalar.kind !== 'bool') return { ...operand, scalar };
  throw wrongField(name, 'a number', path, operand);
}

function keyColumnOf(element: Codec<unknown>, name: string, key: unknown): KeyColumn {
  if (typeof key === 'string' || key === true) {
    const operand = keyOperandOf(element, name, key === true ? undefined : key);
    const { codec, isNullable } = operand;
    return { name: key === true ? 'value' : key, codec, isNullable, operand };
  }
  if (typeof key !== 'object' || key === null || Array.isArray(key)) {
    throw invalidArgument(name, "a field's name or { field, width }", key);
  }
  const known = ['field', 'width', 'origin', 'as'];
  const {
    field,
    width,
    origin = 0,
    as,
  } = checkOptions(name, key as Record<string, unknown>, known);
  const operand = numberOperandOf(element, `${name}.field`, field);
  if (as !== undefined && typeof as !== 'string') throw invalidArgument(`${name}.as`, 'a name', as);
  return {
    name: as ?? (field as string | undefined) ?? 'value',
    codec: isWideInteger(operand.scalar) ? operand.codec : f64,
    isNullable: operand.isNullable,
    operand,
    buckets: bucketsOf(name, operand.scalar, width, origin),
  };
}

function bucketsOf(name: string, field: ScalarField, given: unknown, start: unknown): Buckets {
  const width = checkNumeric(`${name}.width`, field, given);
  const origin = checkNumeric(`${name}.origin`, field, start);
  if (width <= 0 || (isWideInteger(field) && width >= 2 ** 64)) {
    throw outOfRange(`${name}.width`, width <= 0 ? 'more than 0' : 'less than 2^64', width);
  }
  const areIntegers = field.kind !== 'float' && isInteger(width) && isInteger(origin);
  return areIntegers && (isWideInteger(field) || width <= MAX_NARROW_WIDTH)
    ? { kind: 'integer', width: BigInt(width), origin: BigInt(origin) }
    : { kind: 'float', width: Number(width), origin: Number(origin) };
}

function checkNumeric(name: string, field: ScalarField, value: unknown): number | bigint {
  if (typeof value !== 'number' && typeof value !== 'bigint') {
    throw invalidArgument(name, 'a number', value);
  }
  if (!Number.isFinite(Number(value))) throw outOfRange(name, 'a finite number', value);
  if (isWideInteger(field) && !isInteger(value)) {
    throw outOfRange(name, `an integer, since the field is ${field.name},`, value);
  }
  return value;
}

function aggregateColumnOf(
  element: Codec<unknown>,
  name: string,
  aggregation: unknown,
  mayHaveNoRows: boolean,
): AggregateColumn {
  const count = { name, kind: 'count', codec: f64, isNullable: false } as const;
  if (aggregation === 'count') return count;
  const entries = typeof aggregation === 'object' ? Object.entries(aggregation ?? {}) : [];
  if (entries.length !== 1 || !KINDS.includes(entries[0][0] as AggregateKind)) {
    const expected = `'count', or an object with one of ${KINDS.join(', ')},`;
    throw invalidArgument(`aggregates.${name}`, expected, aggregation);
  }
  const [[kind, given]] = entries as [AggregateKind, unknown][];
  const argument = `aggregates.${name}.${kind}`;
  if (given !== true && typeof given !== 'string') {
    throw invalidArgument(argument, "a field's name, or true for the element,", given);
  }
  const path = given === true ? undefined : given;

  if (kind === 'count') return { ...count, operand: operandOf(element, argument, path) };
  if (kind === 'min' || kind === 'max') {
    const operand = operandOf(element, argument, path);
    if (!operand.scalar) throw wrongField(argument, 'a scalar', path, operand);
    const isNullable = mayHaveNoRows || operand.isNullable;
    return { name, kind, operand, codec: operand.codec, isNullable };
  }
  const operand = numberOperandOf(element, argument, path);
  if (kind === 'sum') {
    const wide = operand.scalar.kind === 'signed' ? i64 : u64;
    const codec = isWideInteger(operand.scalar) ? wide : f64;
    return { name, kind, operand, codec, isNullable: false };
  }
  return { name, kind, operand, codec: f64, isNullable: mayHaveNoRows || operand.isNullable };
}

function checkNames(columns: readonly Column[]): string[] {
  if (columns.length === 0 || columns.length > MAX_COLUMNS) {
    throw outOfRange('groupBy', `1 to ${MAX_COLUMNS} keys and aggregates`, columns.length);
  }
  const names = columns.map(({ name }) => name);
  const repeated = names.find((name, n) => names.indexOf(name) < n);
  if (repeated === undefined) return names;
  const message = `The name ${describe(repeated)} is used twice among groupBy's keys and aggregates`;
  throw codedError('ERR_VMA_INVALID_ARG', message);
}

/** For a column that has a value which its type can't hold. */
export function overflowOf(column: KeyColumn | AggregateColumn): Error {
  const what = 'kind' in column ? 'sum' : 'bucket';
  const type = column.codec === f64 ? 'a safe integer' : describeBriefly(column.codec);
  const message = `A ${what} in the column ${describe(column.name)} doesn't fit ${type}`;
  return codedError('ERR_VMA_OUT_OF_RANGE', message);
}

export function isWideInteger({ kind, native }: ScalarField): boolean {
  return kind !== 'float' && native.bytes === 8;
}

function isInteger(value: number | bigint): boolean {
  return typeof value === 'bigint' || Number.isInteger(value);
}

function wrongField(name: string, wanted: string, path: unknown, { codec }: Operand): Error {
  const subject = path === undefined ? "the element's type" : `the type of ${describe(path)}`;
  const message = `Expected ${wanted} for ${name}, but ${subject} is ${describeBriefly(codec)}`;
  return codedError('ERR_VMA_INVALID_ARG', message);
}
