// What saving means, whatever the format.
import { holdForReading } from '../array/hold';
import type { VirtualMultiArray } from '../array/virtual-multi-array';
import { checkRange, type Span } from '../checks';
import type { Records } from '../codec/records';
import { checkProgress, type Progress, PROGRESS_OPTIONS, tracker } from './options';
import { replaceFile } from './replace-file';
import { itemsIn } from './strided';

export const SAVE_OPTIONS = ['start', 'count', ...PROGRESS_OPTIONS] as const;

/** A file format: what comes before, for and after the elements. */
export interface Encoder {
  readonly chunkBytes: number;
  readonly head: readonly Uint8Array[];
  body(records: Records<unknown>): readonly Uint8Array[];
  tail?(): readonly Uint8Array[];
}

/** Takes its place in the array's order before it returns. */
export function save<T>(
  array: VirtualMultiArray<T>,
  path: string,
  options: Partial<Span> & Progress,
  encoderFor: (count: number) => Encoder,
): Promise<void> {
  const { start, count } = checkRange(options, array.length);
  checkProgress(options);
  const { signal } = options;
  const encoder = encoderFor(count);
  const chunkSize = itemsIn(encoder.chunkBytes, array.codec.size);
  return holdForReading(array, (held) =>
    replaceFile(path, signal, async (append) => {
      const advance = tracker(options, count * array.codec.size);
      await append(encoder.head);
      for await (const { records } of held.chunks({ start, count, chunkSize, signal })) {
        await append(encoder.body(records as Records<unknown>));
        advance(records.bytes.length);
      }
      if (encoder.tail) await append(encoder.tail());
    }),
  );
}
