// The refusal of one value in a file. The loop that finds it knows only where it was to be written,
// so the caller that knows which rows lie there adds the row.
import { malformed } from '../refusals';
import type { Strided } from '../strided';

const offsets = new WeakMap<object, number>();

/** For the value that belongs in item `index` of `target`. */
export function badValue(target: Strided, index: number, cause: string): Error {
  const error = malformed(cause);
  offsets.set(error, target.offset + index * target.stride);
  return error;
}

/** Runs `convert`, which fills `elements` with the rows from `firstRow` on. */
export function namingRow(elements: Strided, firstRow: number, convert: () => void): void {
  try {
    convert();
  } catch (error) {
    const offset = offsets.get(error as object);
    if (offset === undefined) throw error;
    const row = firstRow + Math.floor((offset - elements.offset) / elements.stride);
    throw malformed(`in row ${row}, ${(error as Error).message}`);
  }
}
