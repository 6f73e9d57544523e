// Checks what a `transform` is given besides its code.
import { type ArrayCore, coreOf } from '../../array/core';
import { checkOptions, type Span } from '../../checks';
import { checkCodec } from '../../codec/codec';
import { requireLayout, type ScalarName } from '../../codec/layout';
import { copyOf } from '../../codec/memory';
import { within } from '../../codec/misfit';
import { isRecords, Records } from '../../codec/records';
import { f32, i64 } from '../../codec/scalars';
import { codedError, invalidArgument, outOfRange } from '../../errors';
import { scalarAt } from '../../job/fields';
import type { Operand } from './source';

export interface Input extends Operand {
  core: ArrayCore<unknown>;
}

/** A whole array, or a copy of some records. */
export type Table = Operand & { length: number } & (
    { core: ArrayCore<unknown>; bytes?: undefined } | { core?: undefined; bytes: Uint8Array }
  );

export interface Param {
  name: string;
  type: ScalarName;
  bytes: Uint8Array;
}

/** OpenCL promises a kernel 1,024 bytes of arguments. */
const MAX_OPERANDS = { inputs: 16, tables: 8, params: 48 };

let hasWarnedOfRounding = false;

export function entriesOf(
  key: keyof typeof MAX_OPERANDS,
  named: unknown = {},
): [string, unknown][] {
  if (typeof named !== 'object' || named === null || Symbol.iterator in named) {
    throw invalidArgument(key, 'an object of names', named);
  }
  const entries = Object.entries(named);
  if (entries.length <= MAX_OPERANDS[key]) return entries;
  throw outOfRange(key, `at most ${MAX_OPERANDS[key]} names`, entries.length);
}

export function checkInput(name: string, array: unknown, { start, count }: Span): Input {
  const core = coreOf(`inputs.${name}`, array);
  if (core.length < start + count) {
    throw outOfRange(`inputs.${name}.length`, `at least ${start + count}`, core.length);
  }
  return { name, layout: requireLayout(core.codec, `inputs.${name}`), core };
}

export function checkTable(name: string, table: unknown, targetId: number): Table {
  const label = `tables.${name}`;
  if (isRecords(table)) {
    const bytes = copyOf(table.bytes);
    return { name, layout: requireLayout(table.codec, label), length: table.length, bytes };
  }
  const core = coreOf(label, table);
  if (core.id === targetId) {
    const message = `${label} is the array that is being changed: give a copy of it`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  return { name, layout: requireLayout(core.codec, label), length: core.length, core };
}

export function checkParam(name: string, param: unknown): Param {
  const label = `params.${name}`;
  if (typeof param === 'bigint') return checkParam(name, { type: i64, value: param });
  if (typeof param === 'number') {
    warnOfRounding(label, param);
    return checkParam(name, { type: f32, value: param });
  }
  if (typeof param !== 'object') {
    throw invalidArgument(label, 'a number, a bigint or { type, value }', param);
  }
  const { type, value } = checkOptions(label, param as Record<string, unknown>, ['type', 'value']);
  const field = scalarAt(checkCodec(`${label}.type`, type), 0);
  if (!field) throw invalidArgument(`${label}.type`, 'a scalar codec', type);

  const records = new Records<unknown>(field.codec, 1);
  try {
    records.set(0, value);
  } catch (error) {
    throw within(error, '.value', label);
  }
  // Kernels take a half as the float that it stands for.
  const argument = field.name === 'f16' ? Records.from<unknown>(f32, records) : records;
  return { name, type: field.name, bytes: argument.bytes };
}

/** A timestamp or an id is meant exactly, and would silently become another. */
function warnOfRounding(label: string, value: number): void {
  if (hasWarnedOfRounding || !Number.isSafeInteger(value) || Math.fround(value) === value) return;
  hasWarnedOfRounding = true;
  const message =
    `${label} is a float, so ${value} reaches the kernel as ${BigInt(Math.fround(value))}. ` +
    `Pass ${value}n for a long, or { type, value } for any other type.`;
  process.emitWarning(message, { code: 'VMA_PARAM_ROUNDED' });
}
