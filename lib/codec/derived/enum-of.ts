import { codedError, describe, invalidArgument } from '../../errors';
import { type Codec, MAX_ELEMENT_BYTES } from '../codec';
import { decoderFrom, define, encoderFrom, type Storer } from '../definition';
import { within, wrongRange, wrongType } from '../misfit';
import { type Primitive, primitiveOf, u8, u16, u32 } from '../scalars';
import type { DictionaryType } from '../shape';
import { writerFrom } from '../store';
import { checkText } from '../utf8';

/** A Map holds no more. */
export const MAX_ENUM_VALUES = 2 ** 24;
/** How many of the values an error lists. */
const LISTED_VALUES = 8;
/** What a position past the list reads as. Only raw bytes and kernels can make one. */
const REPLACEMENT = '\ufffd';

/**
 * One of these strings, kept as its position in the list: in 1 byte for up to 256 of them, in 2 for
 * up to 65,536, and else in 4. Zero bytes are the first.
 *
 * @example
 * const event = struct({ id: u64, kind: enumOf(['view', 'click']) });
 */
export function enumOf<const V extends readonly string[]>(values: V): Codec<V[number]> {
  return enumStoredAs(values, undefined);
}

/** Like `enumOf`, with a note for the savers. */
export function enumStoredAs(
  given: readonly string[],
  dictionary: DictionaryType | undefined,
): Codec<string> {
  const positions = positionsOf(given);
  const values = Object.freeze([...positions.keys()]);
  const integer = values.length <= 2 ** 8 ? u8 : values.length <= 2 ** 16 ? u16 : u32;
  const { get, put } = primitiveOf(integer) as Primitive<number>;
  const { size } = integer;

  function read(view: DataView, offset: number): string {
    return values[get(view, offset)] ?? REPLACEMENT;
  }

  const store: Storer<string> = (view, locate, index, value) => {
    const position = positions.get(value);
    if (position === undefined) throw refusal(values, value);
    const offset = locate(index);
    put(view, offset, position);
    return offset;
  };

  const shape = { kind: 'enum', values, ...(dictionary && { dictionary }) } as const;
  return define(
    { size, alignment: size, decode: decoderFrom(size, read), encode: encoderFrom(size, store) },
    { shape, depth: 0, read, write: writerFrom(store), store },
  );
}

function positionsOf(values: readonly string[]): Map<string, number> {
  if (!Array.isArray(values) || values.length === 0 || values.length > MAX_ENUM_VALUES) {
    throw invalidArgument('values', `a list of 1 to ${MAX_ENUM_VALUES} strings`, values);
  }
  const positions = new Map<string, number>();
  for (const [position, value] of values.entries()) {
    try {
      checkText(value, MAX_ELEMENT_BYTES); // Files hold the text, and must give it back the same.
    } catch (error) {
      throw within(error, `[${position}]`, 'values');
    }
    if (positions.has(value)) {
      throw codedError('ERR_VMA_INVALID_ARG', `The value ${describe(value)} is in values twice`);
    }
    positions.set(value, position);
  }
  return positions;
}

function refusal(values: readonly string[], value: unknown): Error {
  const listed = values.slice(0, LISTED_VALUES).map(describe);
  if (values.length > LISTED_VALUES) listed.push('…');
  const expected = `one of ${listed.join(', ')}`;
  return typeof value === 'string' ? wrongRange(expected, value) : wrongType(expected, value);
}
