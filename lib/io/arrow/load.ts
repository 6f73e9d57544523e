import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Data, Field, Table } from 'apache-arrow';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { shapeOf } from '../../codec/definition';
import { codedError, describe, invalidArgument } from '../../errors';
import { InputFile } from '../input-file';
import * as common from '../options';
import { checkPath } from '../paths';
import { malformed } from '../refusals';
import { inSlices, itemsIn, runsOf, shifted, strided } from '../strided';
import { type Batches, batchesOfFile, batchesOfTable } from './batches';
import { type ColumnReader, membersReader } from './columns';
import { blamingData } from './damage';
import { type NullAs, Nulls } from './nulls';
import { measurerOfFields } from './text-widths';
import { hasText, structFor, type TextWidths } from './types';

export interface ArrowOptions<T> extends common.ImportOptions<T>, common.Progress {
  /** The columns that become fields, in this order. Default: those of `codec`, or else all. */
  columns?: readonly string[];
  /** Without a value for its column, a null is refused. */
  nullAs?: NullAs;
}

/** The options as they were at the call. */
type Settings<T> = ArrowOptions<T> & { nulls: Nulls };

const KEYS = [...common.IMPORT_OPTIONS, ...common.PROGRESS_OPTIONS, 'columns', 'nullAs'] as const;
const BLOCK_BYTES = 8 * 2 ** 20;

/**
 * Loads an Arrow IPC file or stream, one batch at a time. An element is one row, as a struct.
 *
 * @example
 * const trips = await loadArrow('trips.arrow', { columns: ['fare', 'tip'], nullAs: { tip: 0 } });
 */
export async function loadArrow<T = unknown>(
  path: string | URL,
  options?: ArrowOptions<T>,
): Promise<VirtualMultiArray<T>> {
  const name = checkPath(path);
  const given = checkArrowOptions(options);
  return InputFile.open(name, given.signal, async (file) => load(await batchesOfFile(file), given));
}

/** Like `loadArrow`, for a table in memory. */
export async function fromArrow<T = unknown>(
  table: Table,
  options?: ArrowOptions<T>,
): Promise<VirtualMultiArray<T>> {
  return load(batchesOfTable(table), checkArrowOptions(options));
}

function checkArrowOptions<T>(options: ArrowOptions<T> | undefined): Settings<T> {
  const given = { ...checkOptions('options', options, KEYS) };
  common.checkImport(given);
  common.checkProgress(given);
  const { columns = [] } = given;
  if (!Array.isArray(columns) || !columns.every((name) => typeof name === 'string')) {
    throw invalidArgument('columns', 'a list of names', columns);
  }
  return { ...given, columns: given.columns?.slice(), nulls: new Nulls(given.nullAs) };
}

async function load<T>(batches: Batches, options: Settings<T>): Promise<VirtualMultiArray<T>> {
  const { columns, nulls } = options;
  const { fields } = batches.schema;
  const chosen = blamingData(() => chooseColumns(fields, columns));
  const codec = options.codec ?? ((await deriveCodec(batches, chosen, options)) as Codec<T>);
  const read = blamingData(() => rowReader(fields, chosen, codec, nulls, columns !== undefined));
  nulls.checkNames();

  const array = common.arrayFor(codec, batches.rows, options);
  try {
    await fill(array, batches, read, options);
    return array;
  } catch (error) {
    array.close();
    throw error;
  }
}

function chooseColumns(fields: readonly Field[], names: readonly string[] | undefined): Field[] {
  if (!names) return [...fields];
  const byName = new Map(fields.map((field) => [field.name, field] as const).reverse());
  return names.map((name) => {
    const field = byName.get(name);
    if (field) return field;
    throw codedError('ERR_VMA_INVALID_ARG', `Unknown column ${describe(name)} in columns`);
  });
}

/** Text gets the width of its longest value, which takes a pass of its own. */
async function deriveCodec(
  batches: Batches,
  chosen: readonly Field[],
  { signal }: common.Progress,
): Promise<Codec<unknown>> {
  const widths: TextWidths = new Map();
  // This refuses a column that no codec holds, before the pass is made.
  const codec = blamingData(() => structFor(chosen, widths));
  if (!chosen.some(({ type }) => hasText(type))) return codec;
  const measure = measurerOfFields(batches.schema.fields, new Set(chosen), '', widths);
  for await (const data of batches.read()) {
    blamingData(() => measure(data));
    await nextTurn();
    signal?.throwIfAborted();
  }
  return structFor(chosen, widths);
}

/** A codec that is no struct takes a lone column. */
function rowReader(
  fields: readonly Field[],
  chosen: readonly Field[],
  codec: Codec<unknown>,
  nulls: Nulls,
  areNamed: boolean,
): ColumnReader {
  const shape = shapeOf(codec);
  if (shape?.kind === 'struct') {
    const names = (list: readonly { name: string }[]): string =>
      JSON.stringify(list.map(({ name }) => name).sort());
    if (areNamed && names(chosen) !== names(shape.members)) {
      throw invalidArgument(
        'columns',
        `the codec's fields, ${names(shape.members)},`,
        names(chosen),
      );
    }
    return membersReader(fields, shape.members, '', nulls);
  }
  if (chosen.length !== 1) {
    throw invalidArgument('columns', 'one name, since the codec is no struct,', chosen.length);
  }
  const member = { name: chosen[0].name, offset: 0, codec };
  return membersReader(fields, [member], '', nulls);
}

async function fill<T>(
  array: VirtualMultiArray<T>,
  batches: Batches,
  read: ColumnReader,
  progress: common.Progress,
): Promise<void> {
  const { size } = array.codec;
  const advance = common.tracker(progress, batches.rows * size);
  using block = array.allocate(Math.min(itemsIn(BLOCK_BYTES, size), batches.rows));
  const elements = strided(block.bytes, size);
  let done = 0;

  async function take(data: Data, start: number, total: number): Promise<void> {
    await inSlices(total, size, progress.signal, (first, count) => {
      const target = shifted(elements, first * size);
      blamingData(() =>
        read({ data, first: start + first, count, target, isCovered: () => false }),
      );
    });
    await array.writeAsync(done, block.subarray(0, total));
    done += total;
    advance(total * size);
  }

  for await (const data of batches.read()) {
    if (done + data.length > batches.rows) throw malformed('it has more rows than its index says');
    for (const [start, total] of runsOf(data.length, block.length)) await take(data, start, total);
  }
  if (done < batches.rows) throw malformed('it has fewer rows than its index says');
}
