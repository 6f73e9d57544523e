// The profiles of text and bytes.
import type { Data, Dictionary } from 'apache-arrow';
import { bytes } from '../../../codec/array-of';
import type { Codec } from '../../../codec/codec';
import { enumStoredAs, MAX_ENUM_VALUES } from '../../../codec/derived/enum-of';
import type { ScalarName } from '../../../codec/layout';
import { utf8 } from '../../../codec/utf8';
import { NULL, nullsOf, Spans } from '../read/buffers';
import { DictionaryIndex, keysOf, missingKey } from '../read/dictionaries';
import { isStorableText } from '../read/text';
import { isView, scalarOf } from '../types';
import { type Derivation, noCodecFor, type Profile, type TextSizes } from './profile';

/** Stands for the length of a dictionary's entry that is null. */
const NO_LENGTH = -1;

export function textProfile(path: string, { texts }: Derivation): Profile {
  const sizes = { path, longest: 0, total: 0, count: 0 };
  texts.push(sizes);
  return {
    needsValues: true,
    add(rows) {
      const { data, first, count, skip } = rows;
      const spans = new Spans(rows, path);
      // A null has offsets like any other row, but its view may be anything.
      const unread = isView(data.type) ? skip : undefined;
      for (let i = 0; i < count; i++) {
        if (unread?.[i]) continue;
        spans.find(first + i);
        note(sizes, spans.end - spans.begin);
      }
    },
    codec: (standIn) => textCodec(sizes, standIn),
  };
}

/** Bytes where all values have one length, and else text. */
export function binaryProfile(path: string, { texts }: Derivation): Profile {
  const sizes = { path, longest: 0, total: 0, count: 0 };
  let isText = true;
  texts.push(sizes);
  return {
    needsValues: true,
    add(rows) {
      const spans = new Spans(rows, path);
      for (let i = 0; i < rows.count; i++) {
        if (rows.skip?.[i]) continue;
        spans.find(rows.first + i);
        note(sizes, spans.end - spans.begin);
        isText &&= isStorableText(spans.view, spans.begin, spans.end);
      }
    },
    codec(standIn) {
      const { longest, total, count } = sizes;
      if (longest > 0 && total === longest * count) return bytes(longest);
      if (isText) return textCodec(sizes, standIn);
      throw noCodecFor(path, 'has Binary values of several lengths that are not text');
    },
  };
}

/** Every entry counts, used or not, so that files with the same dictionary get the same codec. */
export function textDictionaryProfile(
  type: Dictionary,
  path: string,
  { texts, makesEnums }: Derivation,
): Profile {
  const dictionary = new DictionaryIndex();
  const sizes = { path, longest: 0, total: 0, count: 0 };
  const values = new Set<string>();
  /** By key. */
  const lengths: number[] = [];
  let hasNulls = false;
  if (!makesEnums) texts.push(sizes);

  function addEntries(data: Data): void {
    const rows = { data, first: 0, count: data.length, skip: undefined };
    const nulls = nullsOf(rows, path);
    const spans = new Spans(rows, path);
    for (let row = 0; row < data.length; row++) {
      if (nulls?.[row] === NULL) {
        lengths.push(NO_LENGTH);
        continue;
      }
      spans.find(row);
      const { view, begin, end } = spans;
      lengths.push(end - begin);
      sizes.longest = Math.max(sizes.longest, end - begin);
      if (!makesEnums) continue;
      if (values.size === MAX_ENUM_VALUES) {
        throw noCodecFor(path, `has over ${MAX_ENUM_VALUES} values`, 'load it as text');
      }
      values.add(Buffer.from(view.buffer, view.byteOffset + begin, end - begin).toString());
    }
  }

  return {
    needsValues: true,
    add({ data, first, count, skip }) {
      const { added, firstKey } = dictionary.follow(data);
      lengths.length = firstKey;
      added.forEach(addEntries);
      const keys = keysOf(data, first, count, path);
      for (let i = 0; i < count; i++) {
        if (skip?.[i]) continue;
        const length = lengths[keys[i]];
        if (length === undefined) throw missingKey(path);
        if (length === NO_LENGTH) hasNulls = true;
        else note(sizes, length);
      }
    },
    hasHiddenNulls: () => hasNulls,
    codec(standIn) {
      if (!makesEnums) return textCodec(sizes, standIn);
      if (typeof standIn === 'string') values.add(standIn);
      const stored = { keys: scalarOf(type.indices) as ScalarName, isOrdered: type.isOrdered };
      return enumStoredAs(values.size > 0 ? [...values] : [''], stored);
    },
  };
}

function note(sizes: TextSizes, length: number): void {
  if (length > sizes.longest) sizes.longest = length;
  sizes.total += length;
  sizes.count++;
}

function textCodec({ longest }: TextSizes, standIn: unknown): Codec<string> {
  return utf8(Math.max(longest, typeof standIn === 'string' ? Buffer.byteLength(standIn) : 0, 1));
}
