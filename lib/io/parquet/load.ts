import { join } from 'node:path';
import type { Data, Field } from 'apache-arrow';
import type { Infer } from '../../codec/codec';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { ahead } from '../ahead';
import type { Batch, Batches } from '../arrow/batches';
import { contentsOf, loadBatches } from '../arrow/fill';
import { parseMessage } from '../arrow/ipc/metadata';
import { checkSchema } from '../arrow/ipc/schema';
import { arrow } from '../arrow/library';
import { type ArrowOptions, checkArrowOptions } from '../arrow/options';
import { checkFormat } from '../formats';
import { InputFile } from '../input-file';
import type { Destination, Into } from '../into';
import type { Contents } from '../options';
import { checkPath } from '../paths';
import { blaming, damageOf, malformed } from '../refusals';
import { Thread } from '../thread';
import type { ParquetReader } from './read-thread';

const PARQUET_DATA = 'Parquet data';
const MAGIC = 'PAR1';
/** Enough for the thread never to wait while a batch is used. */
const BATCHES_AHEAD = 4;
/** Before a message's metadata in an IPC stream. */
const PREFIX_BYTES = 8;

/** Appends the rows to a resizable array, or sets them in a table, and resolves to that. */
export function loadParquet<D extends Destination>(
  path: string | URL,
  options: Into<D, ArrowOptions<Infer<D['codec']>>>,
): Promise<D>;
/**
 * Loads a Parquet file, row group by row group, and reads only the columns that it needs. An element
 * is one row, as a struct.
 *
 * @example
 * const trips = await loadParquet('trips.parquet', { columns: ['city', 'fare'] });
 */
export function loadParquet<T = unknown>(
  path: string | URL,
  options?: ArrowOptions<T>,
): Promise<VirtualMultiArray<T>>;
export async function loadParquet<T>(
  path: string | URL,
  options?: ArrowOptions<T>,
): Promise<Destination> {
  const name = checkPath(path);
  const given = checkArrowOptions(options);
  return InputFile.open(name, given.signal, async (file) => {
    await using batches = await batchesOfParquet(file, given.signal);
    return await loadBatches(batches, given);
  });
}

export async function contentsOfParquet(file: InputFile): Promise<Contents> {
  await using batches = await batchesOfParquet(file, undefined);
  return await contentsOf(batches);
}

async function batchesOfParquet(
  file: InputFile,
  signal: AbortSignal | undefined,
): Promise<Batches> {
  await checkEnds(file);
  const thread = new Thread<ParquetReader>(join(__dirname, 'read-thread.js'), signal);
  try {
    const { fields, rows } = await blaming(PARQUET_DATA, async () => {
      const opened = await thread.call('open', { fd: file.fd, size: file.size });
      return { fields: fieldsOf(opened.schema), rows: opened.rows };
    });
    return {
      fields,
      rows,
      read: (wanted) => read(thread, wanted),
      mayHaveNulls: isNullable,
      [Symbol.asyncDispose]: () => thread[Symbol.asyncDispose](),
    };
  } catch (error) {
    await thread[Symbol.asyncDispose]();
    throw error;
  }
}

async function checkEnds(file: InputFile): Promise<void> {
  if (!(await checkFormat(file, ['parquet']))) {
    throw malformed(`it is not a Parquet file: it does not begin with ${MAGIC}`);
  }
  const end = await file.read('the footer', file.size - MAGIC.length, MAGIC.length);
  if (end.toString('latin1') !== MAGIC) throw malformed('it is cut short: it has no footer');
}

function fieldsOf(stream: Uint8Array): Field[] {
  checkSchema(parseMessage(Buffer.from(stream.subarray(PREFIX_BYTES))).header);
  return arrow.RecordBatchReader.from(stream).open().schema.fields;
}

function isNullable({ nullable, type }: Field): boolean {
  return nullable || (type.children ?? []).some(isNullable);
}

async function* read(
  thread: Thread<ParquetReader>,
  wanted: readonly Field[],
): AsyncGenerator<Batch> {
  const used: Uint8Array[] = [];

  function* tasks(): Generator<() => Promise<Uint8Array | undefined>> {
    for (;;) yield () => thread.call('next', used.pop());
  }

  try {
    const names = wanted.map(({ name }) => name);
    await thread.call('start', names);
    for await (const stream of ahead(tasks(), BATCHES_AHEAD)) {
      if (!stream) return;
      for (const { schema, data } of arrow.RecordBatchReader.from(stream)) {
        // The columns come in the file's order, and 'a' brings a column called 'a.b' with it.
        const byName = new Map(schema.fields.map(({ name }, i) => [name, data.children[i]]));
        yield { length: data.length, children: names.map((name) => byName.get(name) as Data) };
      }
      used.push(stream);
    }
  } catch (error) {
    throw damageOf(PARQUET_DATA, error);
  }
}
