// Runs a user's OpenCL C once for each element. It compiles for all cards, and takes its scratch
// memory, before it changes anything: a copy of each table on each card that lacks it, and a block
// for each input that lies elsewhere.
import type { ArrayCore } from '../../array/core';
import type { Range } from '../../array/options';
import { checkInteger, checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { requireLayout } from '../../codec/layout';
import type { Records } from '../../codec/records';
import { codedError, describe, invalidArgument } from '../../errors';
import { rewrite } from '../../job/rewrite';
import { planTransform } from './launches';
import { checkInput, checkParam, checkTable, entriesOf } from './operands';
import { transformSource } from './source';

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
  /** A bare number is a `float`, and a bigint is a `long`. */
  params?: Record<
    string,
    number | bigint | { type: Codec<unknown>; value: number | bigint | boolean }
  >;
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

export async function transform(
  core: ArrayCore<unknown>,
  code: unknown,
  given: TransformOptions<unknown> | undefined,
): Promise<void> {
  const options = checkOptions('options', given, KEYS);
  const span = core.spanOf(options);
  const { as = 'x', prelude = '', workGroupSize } = options;
  const target = { name: checkText('as', as), layout: requireLayout(core.codec) };
  const inputs = entriesOf('inputs', options.inputs).map(([name, it]) =>
    checkInput(name, it, span),
  );
  const tables = entriesOf('tables', options.tables).map(([name, it]) =>
    checkTable(name, it, core.id),
  );
  const params = entriesOf('params', options.params).map(([name, it]) => checkParam(name, it));
  const source = transformSource({
    code: checkText('code', code),
    prelude: checkText('prelude', prelude),
    target,
    inputs,
    tables,
    params,
  });
  const groupSize =
    workGroupSize === undefined
      ? undefined
      : checkInteger('workGroupSize', workGroupSize, 1, 2 ** 16);
  if (!core.runsKernels) {
    const message = 'transform needs OpenCL, and the host card has none. Run `vma doctor`.';
    throw codedError('ERR_VMA_UNSUPPORTED', message);
  }

  const flags: Uint8Array[] = [];
  const alsoReads = [...inputs, ...tables].flatMap((operand) => operand.core ?? []);
  const name = "transform's tables and inputs";
  // A table may be a user's Records, which the next call can't be given in the same memory.
  const reuse =
    tables.length > 0
      ? undefined
      : { key: `${source.id} ${groupSize}`, values: params.map((param) => param.bytes) };
  await rewrite({ name, core, span, alsoReads, reuse }, (job) =>
    planTransform(job, { core, span, source, groupSize, inputs, tables, params }, flags),
  );

  const stray = flags.find(([flag]) => flag !== 0);
  if (!stray) return;
  const table = tables[stray[0] - 1];
  const message =
    `The code read outside the table ${describe(table.name)}, whose length is ${table.length}; ` +
    'those reads gave zero';
  throw codedError('ERR_VMA_OUT_OF_RANGE', message);
}

function checkText(name: string, text: unknown): string {
  if (typeof text === 'string' && !text.includes('\0')) return text;
  throw invalidArgument(name, 'a string without U+0000', text);
}
