// The part of saving that all formats share.
import { AsyncResource } from 'node:async_hooks';
import { type SnapshotSettings, withSnapshot } from '../array/transfer/snapshot';
import type { VirtualMultiArray } from '../virtual-multi-array';
import { checkRange, type Span } from '../checks';
import type { Path } from '../codec/path';
import type { Records } from '../codec/records';
import { tableCoreOf } from '../table/core';
import { refuseRange } from '../table/queries';
import { withTableSnapshot } from '../table/snapshot';
import type { VirtualTable } from '../virtual-table';
import { withOwnSignal } from './abort';
import { checkProgress, type Progress, PROGRESS_OPTIONS, tracker } from './options';
import { findDestination } from './replace/destination';
import { type Append, replaceFile } from './replace/replace-file';
import { temporaryPathBeside } from './replace/temporary-files';
import { withTurn } from './replace/turns';
import { itemsIn } from './strided';

export const SAVE_OPTIONS = ['start', 'count', ...PROGRESS_OPTIONS] as const;

/** A file format: what comes before, for and after the elements. */
export interface Encoder {
  readonly chunkBytes: number;
  head(count: number): Pieces;
  body(records: Records<unknown>): Pieces | Promise<Pieces>;
  tail?(): Pieces | Promise<Pieces>;
}

type Pieces = readonly Uint8Array[];
type Chunks<T> = AsyncIterable<Records<T>>;
type SnapshotTaker<T> = (
  settings: Omit<SnapshotSettings, keyof Span>,
  read: (chunks: Chunks<T>, count: number) => Promise<void>,
) => Promise<void>;

/** Before it returns, the save has its place among the array's calls and among the file's saves. */
export function save<T, K extends Path<T>>(
  array: VirtualMultiArray<T> | VirtualTable<T, K>,
  path: string,
  options: Partial<Span> & Progress,
  makeEncoder: () => Encoder,
): Promise<void> {
  const withInstant = snapshotTakerFor<T>(array, options);
  checkProgress(options);
  const encoder = makeEncoder();
  const chunkSize = itemsIn(encoder.chunkBytes, array.codec.size);
  const destination = findDestination(path);
  // A save that has to wait is started by whichever call ends before it, in that call's context.
  const onProgress = options.onProgress && AsyncResource.bind(options.onProgress);

  async function write(
    chunks: Chunks<T>,
    count: number,
    append: Append,
    signal: AbortSignal,
  ): Promise<void> {
    const advance = tracker({ signal, onProgress }, count * array.codec.size);
    await append(encoder.head(count));
    for await (const records of chunks) {
      await append(await encoder.body(records as Records<unknown>));
      advance(records.bytes.length);
    }
    if (encoder.tail) await append(await encoder.tail());
  }

  return withOwnSignal(options.signal, (signal) =>
    withTurn(destination.key, (earlierSaves) => {
      const replace = (chunks: Chunks<T>, count: number): Promise<void> =>
        replaceFile({ destination, earlierSaves, signal }, (append) =>
          write(chunks, count, append, signal),
        );
      const spillPath = temporaryPathBeside(destination.path);
      return withInstant({ chunkSize, spillPath, signal }, replace);
    }),
  );
}

/** Checks the range. A table has none, and knows its count only at its instant. */
function snapshotTakerFor<T>(saved: object, range: Partial<Span>): SnapshotTaker<T> {
  const table = tableCoreOf<T>(saved);
  if (table) {
    refuseRange(range);
    return (settings, read) => withTableSnapshot(table, settings, read);
  }
  const array = saved as VirtualMultiArray<T>;
  const span = checkRange(range, array.length);
  return (settings, read) =>
    withSnapshot(array, { ...settings, ...span }, (chunks) => read(chunks, span.count));
}
