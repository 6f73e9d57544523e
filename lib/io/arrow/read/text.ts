// Reads columns of text and of bytes whose lengths may vary.
import { isUtf8 } from 'node:buffer';
import { bytesAt, zeroBytes } from '../../../codec/memory';
import { badValue } from '../../convert/bad-value';
import type { TextWriter } from '../../convert/enums';
import { copyItem } from '../../strided';
import { columnAt } from '../types';
import { type ColumnReader, Spans } from './buffers';

/** Fields of this size are filled a word at a time, with the same steps for text of any length. */
const SHORT_FIELD = { min: 4, max: 64 };

/** At SHORT_FIELD.max + n, the bits of a word's first n bytes. */
const MASKS = Int32Array.from({ length: 2 * SHORT_FIELD.max + 1 }, (_, index) => {
  const kept = Math.min(Math.max(index - SHORT_FIELD.max, 0), 4);
  return 2 ** (8 * kept) - 1;
});

export function stringReader(write: TextWriter, path: string): ColumnReader {
  return (rows, target) => {
    const { first, count, skip } = rows;
    const spans = new Spans(rows, path);
    for (let i = 0; i < count; i++) {
      if (skip?.[i]) continue;
      spans.find(first + i);
      write(target, i, spans.view, spans.begin, spans.end);
    }
  };
}

export function textReader(size: number, mayBeBinary: boolean, path: string): ColumnReader {
  const write = textWriter(size, mayBeBinary, columnAt(path));
  if (mayBeBinary || size < SHORT_FIELD.min || size > SHORT_FIELD.max) {
    return stringReader(write, path);
  }
  const lastWord = size - 4;
  return (rows, target) => {
    const { first, count, skip } = rows;
    const { view: to, stride } = target;
    const spans = new Spans(rows, path);
    for (let i = 0, at = target.offset; i < count; i++, at += stride) {
      if (skip?.[i]) continue;
      spans.find(first + i);
      const { view: from, begin, end } = spans;
      const length = end - begin;
      if (length > size || begin + size > spans.limit || endsInZero(from, begin, end)) {
        write(target, i, from, begin, end);
        continue;
      }
      // The last word overlaps the one before it where the size is no multiple of four.
      const masks = SHORT_FIELD.max + length;
      for (let done = 0; done < lastWord; done += 4) {
        to.setInt32(at + done, from.getInt32(begin + done, true) & MASKS[masks - done], true);
      }
      const word = from.getInt32(begin + lastWord, true) & MASKS[masks - lastWord];
      to.setInt32(at + lastWord, word, true);
    }
  };
}

/** Whether `utf8` gives these bytes back. */
export function isStorableText(view: DataView, begin: number, end: number): boolean {
  if (endsInZero(view, begin, end)) return false;
  let bits = 0;
  for (let at = begin; at < end; at++) bits |= view.getUint8(at);
  return bits < 0x80 || isUtf8(bytesAt(view, begin, end - begin));
}

function endsInZero(view: DataView, begin: number, end: number): boolean {
  return end > begin && view.getUint8(end - 1) === 0;
}

function textWriter(size: number, mayBeBinary: boolean, place: string): TextWriter {
  return (target, index, text, begin, end) => {
    const length = end - begin;
    if (length > size) {
      const cause = `${place} has ${length} bytes of text, which utf8(${size}) cannot hold`;
      throw badValue(target, index, `${cause}: widen it`);
    }
    if (mayBeBinary ? !isStorableText(text, begin, end) : endsInZero(text, begin, end)) {
      const cause = `${place} has a value that ends in U+0000 or is not UTF-8`;
      const cure = 'leave it out with `columns`';
      throw badValue(target, index, `${cause}, which utf8(${size}) cannot hold: ${cure}`);
    }
    const at = target.offset + index * target.stride;
    zeroBytes(target.view, at, size);
    copyItem(text, begin, target.view, at, length);
  };
}

export function bytesWriter(size: number, place: string): TextWriter {
  return (target, index, bytes, begin, end) => {
    if (end - begin !== size) {
      const cause = `${place} has ${end - begin} bytes, but is bytes(${size}) in the codec`;
      throw badValue(target, index, `${cause}: all values must have that length`);
    }
    copyItem(bytes, begin, target.view, target.offset + index * target.stride, size);
  };
}
