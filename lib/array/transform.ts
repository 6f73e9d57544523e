// Checks the arguments of `transform`, and hands its kernel to the cards.
import { checkInteger, checkOptions } from '../checks';
import { checkCodec, type Codec } from '../codec/codec';
import { requireLayout, type ScalarName } from '../codec/layout';
import { within } from '../codec/misfit';
import { isRecords, Records } from '../codec/records';
import { f16, f32 } from '../codec/scalars';
import { computeAddon, type NativeTable, type Region } from '../compute/addon';
import { scalarAt } from '../compute/fields';
import {
  hasSmallElements,
  type Operand,
  transformSource,
  worksInPlace,
} from '../compute/transform-source';
import { codedError, invalidArgument, outOfRange } from '../errors';
import { type ArrayCore, coreOf } from './core';
import type { Range } from './options';
import { regionOf } from './queries';
import { runExclusively } from './recompute';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Records are invariant in T.
type AnyRecords = Records<any>;

/** `A` stands for any VirtualMultiArray. */
export interface TransformOptions<A> extends Range {
  /** The name of this array's element. Default: `x`. */
  as?: string;
  /** OpenCL C that goes before the kernel: functions, types and constants. */
  prelude?: string;
  /** Each gives its element at `i`, read-only, however it is placed. */
  inputs?: Record<string, A>;
  /** Each is read at any index, as `table(j)`. It is copied to every card that lacks it. */
  tables?: Record<string, A | AnyRecords>;
  /** A bare number is a float. */
  params?: Record<string, number | { type: Codec<unknown>; value: number | bigint | boolean }>;
  workGroupSize?: number;
}

const KEYS = [
  'start',
  'count',
  'as',
  'prelude',
  'inputs',
  'tables',
  'params',
  'workGroupSize',
] as const;

/** OpenCL promises a kernel 1,024 bytes of arguments. */
const MAX_OPERANDS = { inputs: 16, tables: 8, params: 48 };

export async function transform<T>(
  core: ArrayCore<T>,
  code: unknown,
  given: TransformOptions<unknown> | undefined,
): Promise<void> {
  const options = checkOptions('options', given, KEYS);
  const region = regionOf(core, options);
  const { as = 'x', prelude = '', workGroupSize } = options;
  const target = { name: checkText('as', as), layout: requireLayout(core.codec) };
  const inputs = entriesOf(options, 'inputs').map(([name, it]) => checkInput(name, it, region));
  const tables = entriesOf(options, 'tables').map(([name, it]) => checkTable(name, it, core.id));
  const params = entriesOf(options, 'params').map(([name, it]) => checkParam(name, it));
  const texts = { code: checkText('code', code), prelude: checkText('prelude', prelude) };

  const shape = { ...texts, target, inputs, tables, params };
  const job = {
    source: transformSource(shape),
    hasSmallElements: hasSmallElements(shape),
    worksInPlace: worksInPlace(target.layout),
    groupSize:
      workGroupSize === undefined ? 0 : checkInteger('workGroupSize', workGroupSize, 1, 2 ** 16),
    inputs: inputs.map((input) => input.core.handle),
    tables: tables.map((table) => table.native),
    parameters: params.map((param) => param.bytes),
  };
  if (!core.runsKernels) {
    const message = 'transform needs OpenCL, and the host card has none. Run `vma doctor`.';
    throw codedError('ERR_VMA_UNSUPPORTED', message);
  }
  const reads = [...inputs, ...tables].flatMap((operand) => operand.core?.order ?? []);
  return runExclusively(core, region, reads, (done) => computeAddon().transform(region, job, done));
}

function entriesOf(
  options: TransformOptions<unknown>,
  key: keyof typeof MAX_OPERANDS,
): [string, unknown][] {
  const { [key]: named = {} } = options;
  if (typeof named !== 'object' || named === null || Symbol.iterator in named) {
    throw invalidArgument(key, 'an object of names', named);
  }
  const entries = Object.entries(named);
  if (entries.length <= MAX_OPERANDS[key]) return entries;
  throw outOfRange(key, `at most ${MAX_OPERANDS[key]} names`, entries.length);
}

function checkText(name: string, text: unknown): string {
  if (typeof text === 'string' && !text.includes('\0')) return text;
  throw invalidArgument(name, 'a string without U+0000', text);
}

function checkInput(
  name: string,
  array: unknown,
  { start, count }: Region,
): Operand & { core: ArrayCore<unknown> } {
  const core = coreOf(`inputs.${name}`, array);
  if (core.length < start + count) {
    throw outOfRange(`inputs.${name}.length`, `at least ${start + count}`, core.length);
  }
  return { name, layout: requireLayout(core.codec, `inputs.${name}`), core };
}

function checkTable(
  name: string,
  table: unknown,
  targetId: number,
): Operand & { native: NativeTable; core?: ArrayCore<unknown> } {
  const label = `tables.${name}`;
  if (isRecords(table)) {
    const native = { name, records: table.bytes.slice(), elementBytes: table.codec.size };
    return { name, layout: requireLayout(table.codec, label), native };
  }
  const core = coreOf(label, table);
  if (core.id === targetId) {
    const message = `${label} is the array that is being changed: give a copy of it`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  const native = { name, array: core.handle };
  return { name, layout: requireLayout(core.codec, label), native, core };
}

function checkParam(
  name: string,
  param: unknown,
): { name: string; type: ScalarName; bytes: Uint8Array } {
  const label = `params.${name}`;
  if (typeof param === 'number') return checkParam(name, { type: f32, value: param });
  if (typeof param !== 'object') throw invalidArgument(label, 'a number or { type, value }', param);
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
  const argument = type === f16 ? Records.from<unknown>(f32, records) : records;
  return { name, type: field.name, bytes: argument.bytes };
}
