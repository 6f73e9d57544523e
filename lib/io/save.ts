// The part of saving that all formats share.
import { AsyncResource } from 'node:async_hooks';
import { withSnapshot } from '../array/transfer/snapshot';
import type { VirtualMultiArray } from '../virtual-multi-array';
import { checkRange, type Span } from '../checks';
import type { Records } from '../codec/records';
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
  readonly head: readonly Uint8Array[];
  body(records: Records<unknown>): Pieces | Promise<Pieces>;
  tail?(): Pieces | Promise<Pieces>;
}

type Pieces = readonly Uint8Array[];

/** Before it returns, the save has its place among the array's calls and among the file's saves. */
export function save<T>(
  array: VirtualMultiArray<T>,
  path: string,
  options: Partial<Span> & Progress,
  encoderFor: (count: number) => Encoder,
): Promise<void> {
  const { start, count } = checkRange(options, array.length);
  checkProgress(options);
  const encoder = encoderFor(count);
  const chunkSize = itemsIn(encoder.chunkBytes, array.codec.size);
  const destination = findDestination(path);
  // A save that has to wait is started by whichever call ends before it, in that call's context.
  const onProgress = options.onProgress && AsyncResource.bind(options.onProgress);

  type Chunks = AsyncIterable<Records<T>>;
  async function write(chunks: Chunks, append: Append, signal: AbortSignal): Promise<void> {
    const advance = tracker({ signal, onProgress }, count * array.codec.size);
    await append(encoder.head);
    for await (const records of chunks) {
      await append(await encoder.body(records as Records<unknown>));
      advance(records.bytes.length);
    }
    if (encoder.tail) await append(await encoder.tail());
  }

  return withOwnSignal(options.signal, (signal) =>
    withTurn(destination.key, (earlierSaves) => {
      const replace = (chunks: Chunks): Promise<void> =>
        replaceFile({ destination, earlierSaves, signal }, (append) =>
          write(chunks, append, signal),
        );
      const spillPath = temporaryPathBeside(destination.path);
      return withSnapshot(array, { start, count, chunkSize, spillPath, signal }, replace);
    }),
  );
}
