// NumPy's two kinds of string, as `utf8`. Both are padded with zeros.
import { isUtf8 } from 'node:buffer';
import { allocateBytes, bytesAt, zeroBytes } from '../../codec/memory';
import { badValue } from '../convert/bad-value';
import type { TextWriter } from '../convert/enums';
import { malformed, placeOf, joinPath } from '../refusals';
import { type Converter, copyItems, shifted, type Strided, strided, textLength } from '../strided';
import type { Dtype } from './dtype';

export type TextCheck = (rows: Strided, count: number) => void;

/** The high bits of a UTF-8 sequence's first byte, by the sequence's length. */
const LEAD_BITS = [0, 0, 0xc0, 0xe0, 0xf0];

/** Between byte strings of two widths. The target is zeroed to begin with. */
export function byteStringConverter(fromSize: number, toSize: number, path: string): Converter {
  return (source, target, count, skip) => {
    for (let i = 0; i < count && fromSize > toSize; i++) {
      if (skip?.[i]) continue;
      const length = textLength(source.view, source.offset + i * source.stride, fromSize);
      if (length > toSize) throw badValue(target, i, tooLong(path, toSize));
    }
    copyItems(source, target, count, Math.min(fromSize, toSize));
  };
}

export function utf32Converter(
  characters: number,
  bigEndian: boolean,
  size: number,
  path: string,
): Converter {
  return ({ view: from, offset, stride }, target, count, skip) => {
    const to = target.view;
    for (let i = 0; i < count; i++) {
      if (skip?.[i]) continue;
      let read = offset + i * stride;
      let write = target.offset + i * target.stride;
      const readEnd = read + textLength(from, read, 4 * characters);
      const writeEnd = write + size;
      for (; read < readEnd; read += 4) {
        const code = from.getUint32(read, !bigEndian);
        if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) throw notUnicode(path, code);
        const length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
        if (write + length > writeEnd) throw badValue(target, i, tooLong(path, size));
        let shift = 6 * (length - 1);
        to.setUint8(write++, LEAD_BITS[length] | (code >> shift));
        while ((shift -= 6) >= 0) to.setUint8(write++, 0x80 | ((code >> shift) & 0x3f));
      }
      zeroBytes(to, write, writeEnd - write);
    }
  };
}

/** Hands each string to `write` as UTF-8. */
export function textConverter(
  dtype: Dtype & { kind: 'S' | 'U' | 'V' },
  write: TextWriter,
  path: string,
): Converter {
  const { size } = dtype;
  const writeBytes: Converter = ({ view, offset, stride }, target, count, skip) => {
    for (let i = 0, at = offset; i < count; i++, at += stride) {
      if (!skip?.[i]) write(target, i, view, at, at + textLength(view, at, size));
    }
  };
  if (dtype.kind !== 'U') return writeBytes;
  const toUtf8 = utf32Converter(size / 4, dtype.bigEndian, size, path);
  return (source, target, count, skip) => {
    const text = strided(allocateBytes(count * size), size);
    toUtf8(source, text, count, skip);
    writeBytes(text, target, count, skip);
  };
}

/**
 * A byte string may hold anything, such as a hash, and `utf8` would read that as U+FFFD. So where
 * the caller gave no codec, the rows are checked. Undefined if they have no byte strings.
 */
export function textCheckFor(dtype: Dtype, path = ''): TextCheck | undefined {
  if (dtype.kind === 'S') return utf8Check(dtype.size, path);
  if (dtype.kind === 'array') {
    const { element, length } = dtype;
    const check = textCheckFor(element, path);
    if (!check) return undefined;
    return (rows, count) => {
      for (let i = 0; i < length; i++) check(shifted(rows, i * element.size), count);
    };
  }
  if (dtype.kind !== 'struct') return undefined;
  const parts = dtype.fields.flatMap(({ name, offset, dtype: member }) => {
    const check = textCheckFor(member, joinPath(path, name));
    return check ? [{ offset, check }] : [];
  });
  if (parts.length === 0) return undefined;
  return (rows, count) => parts.forEach(({ offset, check }) => check(shifted(rows, offset), count));
}

function utf8Check(size: number, path: string): TextCheck {
  return ({ view, offset, stride }, count) => {
    for (let i = 0, at = offset; i < count; i++, at += stride) {
      if (isAsciiAt(view, at, size) || isUtf8(bytesAt(view, at, size))) continue;
      throw malformed(
        `${placeOf(path)} holds bytes that are not UTF-8; pass a codec that has bytes(${size}) there`,
      );
    }
  };
}

function isAsciiAt(view: DataView, offset: number, size: number): boolean {
  let bits = 0;
  let done = 0;
  for (; done + 4 <= size; done += 4) bits |= view.getInt32(offset + done, true);
  for (; done < size; done++) bits |= view.getUint8(offset + done);
  return (bits & 0x80808080) === 0;
}

function tooLong(path: string, size: number): string {
  return `${placeOf(path)} holds text that is too long for the codec's utf8(${size}): widen it`;
}

function notUnicode(path: string, code: number): Error {
  const name = `U+${code.toString(16).toUpperCase()}`;
  return malformed(`${placeOf(path)} holds ${name}, which UTF-8 cannot express`);
}
