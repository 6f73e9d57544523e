import { join } from 'node:path';
import type { Range } from '../../array/options';
import { checkChoice, checkOptions } from '../../checks';
import { Records } from '../../codec/records';
import { codedError, isCodedError } from '../../errors';
import type { Path } from '../../codec/path';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import type { VirtualTable } from '../../virtual-table';
import { allocating, batchOf, schemaFor } from '../arrow/encode';
import { arrow } from '../arrow/library';
import { checkSavable, checkProgress, type Progress } from '../options';
import { checkPath } from '../paths';
import { save, SAVE_OPTIONS } from '../save';
import { Thread } from '../thread';
import type { ParquetWriter } from './write-thread';

/** With the library's names for them. */
const COMPRESSIONS = {
  snappy: 'SNAPPY',
  zstd: 'ZSTD',
  gzip: 'GZIP',
  brotli: 'BROTLI',
  lz4: 'LZ4_RAW',
  none: 'UNCOMPRESSED',
} as const;

export type ParquetCompression = 'snappy' | 'zstd' | 'gzip' | 'brotli' | 'lz4' | 'none';

/** A batch is put together in one turn of the event loop. */
const BATCH_BYTES = 2 ** 20;

/**
 * Saves an array, a range of it or a table as a Parquet file, by default compressed with Snappy. It has
 * the columns of `saveArrow`, and makes the same promises as `saveNpy`.
 *
 * @example
 * await saveParquet(trips, 'trips.parquet', { compression: 'zstd' });
 */
export async function saveParquet<T, K extends Path<T> = Path<T>>(
  array: VirtualMultiArray<T> | VirtualTable<T, K>,
  path: string | URL,
  options?: Range & Progress & { compression?: ParquetCompression },
): Promise<void> {
  checkSavable(array);
  const given = { ...checkOptions('options', options, [...SAVE_OPTIONS, 'compression']) };
  const choices = Object.keys(COMPRESSIONS) as ParquetCompression[];
  const compression = checkChoice('compression', given.compression ?? 'snappy', choices);
  checkProgress(given);
  // The library lists a dictionary's values as they first occur, so it must not claim an order.
  const schema = schemaFor(array.codec, { keepsOrder: false });
  await using thread = new Thread<ParquetWriter>(join(__dirname, 'write-thread.js'), given.signal);
  let isStarted = false;

  async function add(records: Records<unknown>): Promise<ArrayBuffer> {
    const stream = allocating(() => {
      const batch = batchOf(schema, records);
      return arrow.RecordBatchStreamWriter.writeAll([batch]).toUint8Array(true);
    });
    if (!isStarted) await thread.call('start', COMPRESSIONS[compression]);
    isStarted = true;
    return thread.call('add', stream);
  }

  async function end(): Promise<Uint8Array[]> {
    // The library takes its schema from the first batch.
    const head = isStarted ? [] : [await add(new Records<unknown>(array.codec, 0))];
    return [...head, await thread.call('end', undefined)].map((bytes) => new Uint8Array(bytes));
  }

  function refuse(cause: unknown): never {
    given.signal?.throwIfAborted();
    if (isCodedError(cause)) throw cause;
    const message = `Cannot save this as Parquet: ${(cause as Error).message}`;
    throw codedError('ERR_VMA_UNSUPPORTED', message, { cause });
  }

  await save(array, checkPath(path), given, () => ({
    chunkBytes: BATCH_BYTES,
    head: () => [],
    body: async (records) => [new Uint8Array(await add(records).catch(refuse))],
    tail: () => end().catch(refuse),
  }));
}
