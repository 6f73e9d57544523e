import type { RecordBatch, Table } from 'apache-arrow';
import type { Codec, Infer } from '../../codec/codec';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { fillDestination } from '../destination';
import { checkFormat } from '../formats';
import { InputFile } from '../input-file';
import type { Destination, Into } from '../into';
import { type Contents, tracker } from '../options';
import { checkPath } from '../paths';
import { contentsOf, loadBatches } from './fill';
import { batchesOfFile } from './ipc/file';
import { type ArrowOptions, checkArrowOptions } from './options';
import {
  batchesOfIterable,
  batchesOfTable,
  type BatchSource,
  checkBatchSource,
  isTable,
} from './tables';

/** Appends the rows to a resizable array, or sets them in a table, and resolves to that. */
export function loadArrow<D extends Destination>(
  path: string | URL,
  options: Into<D, ArrowOptions<Infer<D['codec']>>>,
): Promise<D>;
/**
 * Loads an Arrow IPC file or stream, such as a Feather file, batch by batch. An element is one row,
 * as a struct.
 *
 * @example
 * const trips = await loadArrow('trips.arrow', { columns: ['fare', 'tip'], nullAs: { tip: 0 } });
 */
export function loadArrow<T = unknown>(
  path: string | URL,
  options?: ArrowOptions<T>,
): Promise<VirtualMultiArray<T>>;
export async function loadArrow<T>(
  path: string | URL,
  options?: ArrowOptions<T>,
): Promise<Destination> {
  const name = checkPath(path);
  const given = checkArrowOptions(options);
  return InputFile.open(name, given.signal, async (file) => {
    await checkFormat(file, ['arrow']);
    await using batches = await batchesOfFile(file, given.signal);
    return await loadBatches(batches, given);
  });
}

/** Like `loadArrow` with `into`, for a table in memory or any iterable of batches. */
export function fromArrow<D extends Destination>(
  batches: Table | Iterable<RecordBatch> | AsyncIterable<RecordBatch>,
  options: Into<D, ArrowOptions<Infer<D['codec']>>>,
): Promise<D>;
/** Like `loadArrow`, for a table in memory. */
export function fromArrow<T = unknown>(
  table: Table,
  options?: ArrowOptions<T>,
): Promise<VirtualMultiArray<T>>;
/**
 * Like `loadArrow`, for any iterable of batches. Unless it is an array or `length` is given, the
 * rows are in VRAM twice for a moment.
 *
 * @example
 * const reader = await RecordBatchReader.from(process.stdin);
 * const trips = await fromArrow(reader, { codec: Trip });
 */
export function fromArrow<T>(
  batches: Table | Iterable<RecordBatch> | AsyncIterable<RecordBatch>,
  options: ArrowOptions<T> & { codec: Codec<T> },
): Promise<VirtualMultiArray<T>>;
export async function fromArrow<T>(
  source: Table | BatchSource,
  options?: ArrowOptions<T>,
): Promise<Destination> {
  const given = checkArrowOptions(options);
  if (isTable(source)) return loadBatches(batchesOfTable(source), given);
  checkBatchSource(source, given.codec !== undefined);
  await using batches = await batchesOfIterable(source);
  if (batches) return await loadBatches(batches, given);
  return await fillDestination(
    given.codec as Codec<T>,
    0,
    given,
    async () => void tracker(given, 0),
  );
}

export async function contentsOfArrow(file: InputFile): Promise<Contents> {
  await using batches = await batchesOfFile(file, undefined);
  return await contentsOf(batches);
}
