// The arguments that the loaders and savers have in common.
import { ARRAY_OPTION_KEYS, type ArrayOptions } from '../array/options';
import { VirtualMultiArray } from '../virtual-multi-array';
import { VirtualTable } from '../virtual-table';
import { checkBoolean, checkFunction, checkInteger, checkOptions, checkSignal } from '../checks';
import { checkCodec, type Codec } from '../codec/codec';
import { requireLayout } from '../codec/layout';
import { codedError, invalidArgument } from '../errors';
import { Defaults } from './convert/defaults';
import type { Rules } from './convert/rules';
import { checkInto, type Destination, refuseDefaultKey } from './into';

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
  /** Converts to `codec`'s number types. Floats round; what an integer can't hold is refused. */
  cast?: boolean;
  /** Values for fields of `codec` that the data lacks. With it, fields that `codec` lacks are skipped. */
  defaults?: Partial<T>;
}

/** What the checked options of every load have beside the user's own. */
export interface Checked {
  into?: Destination | undefined;
}

/** What a load would make of a file. */
export interface Contents {
  readonly rows: number;
  readonly codec: Codec<unknown>;
}

export const PROGRESS_OPTIONS = ['signal', 'onProgress'] as const;
const IMPORT_OPTIONS = [
  ...ARRAY_OPTION_KEYS,
  'codec',
  'length',
  'cast',
  'defaults',
  'into',
] as const;

export function checkArray(array: unknown): void {
  if (!(array instanceof VirtualMultiArray)) {
    throw invalidArgument('array', 'a VirtualMultiArray', array);
  }
}

export function checkSavable(array: unknown): void {
  if (!(array instanceof VirtualMultiArray || array instanceof VirtualTable)) {
    throw invalidArgument('array', 'a VirtualMultiArray or a VirtualTable', array);
  }
}

export function checkProgress({ signal, onProgress }: Progress): void {
  if (onProgress !== undefined) checkFunction('onProgress', onProgress);
  checkSignal(signal)?.throwIfAborted();
}

/** Checks the options of a load, and keeps them as they are now. */
export function checkImport<T, O extends ImportOptions<T> & Progress>(
  options: (O & ImportOptions<T>) | undefined,
  ownKeys: readonly (keyof O & string)[],
): Partial<O> & Checked & { rules: Rules } {
  const keys = [...IMPORT_OPTIONS, ...PROGRESS_OPTIONS, ...ownKeys];
  const given: Partial<O> & Checked = { ...checkOptions<O & Checked>('options', options, keys) };
  if (given.into !== undefined) given.codec = checkInto(given.into, given).codec;
  const { codec, length } = given;
  if (codec !== undefined) requireLayout(checkCodec('codec', codec));
  if (length !== undefined) checkInteger('length', length, 0, Number.MAX_SAFE_INTEGER);
  const cast = checkBoolean('cast', given.cast, false);
  const hasDefaults = given.defaults !== undefined;
  if (codec === undefined && (cast || hasDefaults)) {
    throw codedError(
      'ERR_VMA_INVALID_ARG',
      `The option ${cast ? 'cast' : 'defaults'} needs a codec`,
    );
  }
  const defaults = hasDefaults ? new Defaults(codec as Codec<unknown>, given.defaults) : undefined;
  if (defaults) refuseDefaultKey(given.into, defaults);
  checkProgress(given);
  return { ...given, rules: { cast, defaults } };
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
