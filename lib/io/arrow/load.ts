import type { FileHandle } from 'node:fs/promises';
import type { Data, Field, RecordBatch, Schema, Table } from 'apache-arrow';
import type { VirtualMultiArray } from '../../array/virtual-multi-array';
import { checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { shapeOf } from '../../codec/definition';
import { codedError, describe, invalidArgument } from '../../errors';
import { InputFile } from '../input-file';
import * as common from '../options';
import { codeOf, malformed } from '../refusals';
import { inSlices, itemsIn, runsOf, shifted, strided } from '../strided';
import { type ColumnReader, membersReader } from './columns';
import { arrow } from './library';
import { type NullAs, Nulls } from './nulls';
import { countRows } from './metadata';
import { hasText, measureText, structFor, type TextWidths } from './types';

export interface ArrowOptions<T> extends common.ImportOptions<T>, common.Progress {
  /** The columns that become fields, in this order. Default: those of `codec`, or else all. */
  columns?: readonly string[];
  /** Without a value for its column, a null is refused. */
  nullAs?: NullAs;
}

/** Data that can be read batch by batch, more than once. */
interface Batches {
  schema: Schema;
  rows: number;
  read(): AsyncIterable<RecordBatch> | Iterable<RecordBatch>;
}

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
  const name = common.checkPath(path);
  const given = checkArrowOptions(options);
  return InputFile.open(name, async (file) => {
    const rows = await countRows(file);
    const { schema } = await openReader(file).catch(refuseDamage);
    return load({ schema, rows, read: () => batchesOf(file) }, given);
  });
}

/** Like `loadArrow`, for a table in memory. */
export async function fromArrow<T = unknown>(
  table: Table,
  options?: ArrowOptions<T>,
): Promise<VirtualMultiArray<T>> {
  // Not `instanceof`: apache-arrow has one class for `require` and another for `import`.
  if (!Array.isArray(table?.batches) || !Array.isArray(table.schema?.fields)) {
    throw invalidArgument('table', 'an Arrow Table', table);
  }
  const batches = { schema: table.schema, rows: table.numRows, read: () => table.batches };
  return load(batches, checkArrowOptions(options));
}

function checkArrowOptions<T>(options: ArrowOptions<T> | undefined): ArrowOptions<T> {
  const given = { ...checkOptions('options', options, KEYS) };
  common.checkImport(given);
  common.checkProgress(given);
  const { columns = [] } = given;
  if (!Array.isArray(columns) || !columns.every((name) => typeof name === 'string')) {
    throw invalidArgument('columns', 'a list of names', columns);
  }
  return given;
}

/** The reader gets a handle that it cannot close, so that every pass reads the same file. */
async function openReader(
  file: InputFile,
): Promise<AsyncIterable<RecordBatch> & { schema: Schema }> {
  const handle = {
    fd: -1,
    stat: async () => ({ size: file.size }),
    close: async () => {},
    async read(buffer: Uint8Array, offset: number, wanted: number, position: number) {
      const bytesRead = Math.max(0, Math.min(wanted, file.size - position));
      await file.readInto(buffer.subarray(offset, offset + bytesRead), position);
      return { buffer, bytesRead };
    },
  };
  return (await arrow.RecordBatchReader.from(handle as unknown as FileHandle)).open();
}

async function* batchesOf(file: InputFile): AsyncGenerator<RecordBatch> {
  try {
    yield* await openReader(file);
  } catch (error) {
    refuseDamage(error);
  }
}

function refuseDamage(cause: unknown): never {
  if (codeOf(cause) !== undefined) throw cause;
  const message = `apache-arrow cannot read it: ${(cause as Error).message}`;
  throw codedError('ERR_VMA_FILE_FORMAT', message, { cause });
}

async function load<T>(batches: Batches, options: ArrowOptions<T>): Promise<VirtualMultiArray<T>> {
  const { fields } = batches.schema;
  const chosen = chooseColumns(fields, options.columns);
  const codec = options.codec ?? ((await deriveCodec(batches, chosen, options)) as Codec<T>);
  const nulls = new Nulls(options.nullAs);
  const read = rowReader(fields, chosen, codec, nulls, options.columns !== undefined);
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
  return (
    names?.map((name) => {
      const field = fields.find((it) => it.name === name);
      if (field) return field;
      throw codedError('ERR_VMA_INVALID_ARG', `Unknown column ${describe(name)} in columns`);
    }) ?? [...fields]
  );
}

/** Text gets the width of its longest value, which takes a pass of its own. */
async function deriveCodec(
  batches: Batches,
  chosen: readonly Field[],
  { signal }: common.Progress,
): Promise<Codec<unknown>> {
  const widths: TextWidths = new Map();
  const codec = structFor(chosen, widths);
  const texts = chosen.filter(({ type }) => hasText(type));
  if (texts.length === 0) return codec;
  const positions = texts.map((field) => batches.schema.fields.indexOf(field));
  for await (const { data } of batches.read()) {
    signal?.throwIfAborted();
    texts.forEach(({ name }, i) => measureText(data.children[positions[i]], name, widths));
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
    await inSlices(total, size, (first, count) => {
      const target = shifted(elements, first * size);
      read({ data, first: start + first, count, target, isCovered: () => false });
    });
    await array.writeAsync(done, block.subarray(0, total));
    done += total;
    advance(total * size);
  }

  for await (const { data } of batches.read()) {
    if (done + data.length > batches.rows) throw malformed('it has more rows than its index says');
    for (const [start, total] of runsOf(data.length, block.length)) await take(data, start, total);
  }
  if (done < batches.rows) throw malformed('it has fewer rows than its index says');
}
