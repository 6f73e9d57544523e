// The arguments that the loaders and savers have in common.
import { ARRAY_OPTION_KEYS, type ArrayOptions } from '../array/options';
import { VirtualMultiArray } from '../virtual-multi-array';
import { checkFunction, checkInteger, checkSignal } from '../checks';
import { checkCodec, type Codec } from '../codec/codec';
import { requireLayout } from '../codec/layout';
import { invalidArgument } from '../errors';

export interface Progress {
  signal?: AbortSignal;
  /** Called as the work advances, and last with both figures equal. */
  onProgress?(doneBytes: number, totalBytes: number): void;
}

export interface ImportOptions<T> extends ArrayOptions {
  /** Default: derived from the data. Its fields are matched by name. */
  codec?: Codec<T>;
  /** Leaves room to grow: the elements past the data's are zero. */
  length?: number;
}

export const PROGRESS_OPTIONS = ['signal', 'onProgress'] as const;
export const IMPORT_OPTIONS = [...ARRAY_OPTION_KEYS, 'codec', 'length'] as const;

export function checkArray(array: unknown): void {
  if (!(array instanceof VirtualMultiArray)) {
    throw invalidArgument('array', 'a VirtualMultiArray', array);
  }
}

export function checkProgress({ signal, onProgress }: Progress): void {
  if (onProgress !== undefined) checkFunction('onProgress', onProgress);
  checkSignal(signal)?.throwIfAborted();
}

export function checkImport<T>({ codec, length }: ImportOptions<T>): void {
  if (codec !== undefined) requireLayout(checkCodec('codec', codec));
  if (length !== undefined) checkInteger('length', length, 0, Number.MAX_SAFE_INTEGER);
}

/** The array that will take `rows` imported elements. */
export function arrayFor<T>(
  codec: Codec<T>,
  rows: number,
  options: ImportOptions<T> & Progress,
): VirtualMultiArray<T> {
  options.signal?.throwIfAborted();
  const length = checkInteger('length', options.length ?? rows, rows, Number.MAX_SAFE_INTEGER);
  const given = ARRAY_OPTION_KEYS.filter((key) => options[key] !== undefined);
  const arrayOptions = Object.fromEntries(given.map((key) => [key, options[key]]));
  return new VirtualMultiArray(codec, length, arrayOptions);
}

/** Reports the start, and returns the function that reports each step or throws if aborted. */
export function tracker(
  { signal, onProgress }: Progress,
  totalBytes: number,
): (bytes: number) => void {
  let doneBytes = 0;
  function advance(bytes: number): void {
    signal?.throwIfAborted();
    doneBytes += bytes;
    onProgress?.(doneBytes, totalBytes);
    signal?.throwIfAborted();
  }
  advance(0);
  return advance;
}
