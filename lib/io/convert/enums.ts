// Files hold an enum's text, and elements its position.
import { readerOf } from '../../codec/definition';
import { positionOfEnum } from '../../codec/layout';
import { scalarNamed } from '../../codec/scalars';
import { codedError, describe } from '../../errors';
import { memoized } from '../../util/memoized';
import type { Strided } from '../strided';
import { badValue } from './bad-value';
import { numberWriter } from './cast';

interface Enum {
  readonly size: number;
  readonly values: readonly string[];
}

/** Takes the UTF-8 from `begin` up to `end` of `text`, for item `index` of `target`. */
export type TextWriter = (
  target: Strided,
  index: number,
  text: DataView,
  begin: number,
  end: number,
) => void;

const bufferOf = memoized((view: DataView) =>
  Buffer.from(view.buffer, view.byteOffset, view.byteLength),
);

/** Writes the position of a text, or refuses one that is not listed. */
export function positionWriter(layout: Enum, place: string): TextWriter {
  // Keyed by their bytes: decoding would make invalid UTF-8 equal to a listed U+FFFD.
  const positions = new Map(layout.values.map((it, n) => [Buffer.from(it).toString('latin1'), n]));
  const write = numberWriter(positionOfEnum(layout).name, place);
  return (target, index, text, begin, end) => {
    const buffer = bufferOf(text);
    const position = positions.get(buffer.toString('latin1', begin, end));
    if (position !== undefined) return write(target, index, position);
    const value = describe(buffer.toString('utf8', begin, end));
    throw badValue(target, index, `${place} has ${value}: add that to the codec's enumOf`);
  };
}

/** Reads a position for a saver, and refuses one past the list, which a kernel may have written. */
export function positionReader(
  layout: Enum,
  place: string,
): (view: DataView, offset: number) => number {
  const read = readerOf(scalarNamed(positionOfEnum(layout).name));
  const { length } = layout.values;
  return (view, offset) => {
    const position = read(view, offset) as number;
    if (position < length) return position;
    const cause = `${place} holds the position ${position}, and its enumOf has ${length} values`;
    throw codedError('ERR_VMA_OUT_OF_RANGE', `Cannot save: ${cause}`);
  };
}
