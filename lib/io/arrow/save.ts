import type { Table } from 'apache-arrow';
import type { Range } from '../../array/options';
import type { Path } from '../../codec/path';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import type { VirtualTable } from '../../virtual-table';
import { checkChoice, checkOptions } from '../../checks';
import { joinBytes } from '../../codec/memory';
import { isRecords, type Records } from '../../codec/records';
import { invalidArgument } from '../../errors';
import { checkSavable, type Progress } from '../options';
import { checkPath } from '../paths';
import { save, SAVE_OPTIONS } from '../save';
import { itemsIn, runsOf } from '../strided';
import { allocating, batchOf, schemaFor } from './encode';
import { arrow } from './library';

/** A batch is put together in one turn of the event loop. */
const SAVED_BATCH_BYTES = 2 ** 20;
/** A column of text counts its bytes in 31 bits. */
const TABLE_BATCH_BYTES = 2 ** 30;

/**
 * A copy of the records as a table. A struct's fields are its columns; any other element is the one
 * column `value`.
 */
export function toArrow<T>(records: Records<T>): Table {
  if (!isRecords(records)) throw invalidArgument('records', 'Records', records);
  const schema = schemaFor(records.codec);
  const runs = [...runsOf(records.length, itemsIn(TABLE_BATCH_BYTES, records.codec.size))];
  const batches = runs.map(([start, count]) =>
    allocating(() => batchOf(schema, records.subarray(start, start + count))),
  );
  return new arrow.Table(schema, batches);
}

/**
 * Saves an array, a range of it or a table in Arrow's IPC format: by default as a file, which can be read
 * at random. It makes the same promises as `saveNpy`.
 */
export async function saveArrow<T, K extends Path<T> = Path<T>>(
  array: VirtualMultiArray<T> | VirtualTable<T, K>,
  path: string | URL,
  options?: Range & Progress & { format?: 'file' | 'stream' },
): Promise<void> {
  checkSavable(array);
  const given = { ...checkOptions('options', options, [...SAVE_OPTIONS, 'format']) };
  const format = checkChoice('format', given.format ?? 'file', ['file', 'stream']);
  const schema = schemaFor(array.codec);

  const pieces: Uint8Array[] = [];
  const sink = new arrow.AsyncByteQueue();
  sink.write = (bytes) => void pieces.push(bytes as Uint8Array);
  const Writer = format === 'file' ? arrow.RecordBatchFileWriter : arrow.RecordBatchStreamWriter;
  const writer = new Writer();
  const written = (write: () => unknown): Uint8Array[] => {
    allocating(write);
    return [joinBytes(pieces.splice(0))];
  };

  return save(array, checkPath(path), given, () => ({
    chunkBytes: SAVED_BATCH_BYTES,
    head: () => written(() => writer.reset(sink, schema)),
    body: (records) => written(() => writer.write(batchOf(schema, records))),
    tail: () => written(() => writer.finish()),
  }));
}
