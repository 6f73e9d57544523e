import { checkInteger } from '../checks';
import { type Codec, MAX_ELEMENT_BYTES } from './codec';
import { define, encoderFrom, type Storer } from './definition';
import { checkWindow, zeroBytes } from './memory';
import { wrongRange, wrongType } from './misfit';
import { writerFrom } from './store';

/** Up to this length, ASCII text is quicker by a loop than by a call into Node. */
const SHORT_TEXT = 24;
const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * Text of at most `maxBytes` bytes of UTF-8, padded with zero bytes. It refuses a string that would
 * not come back the same: one that is too long, ends in U+0000 or has a lone surrogate.
 *
 * @example
 * const user = struct({ id: u32, name: utf8(28) });
 */
export function utf8(maxBytes: number): Codec<string> {
  const size = checkInteger('maxBytes', maxBytes, 1, MAX_ELEMENT_BYTES);

  function decode(view: DataView, offset: number): string {
    checkWindow(view, offset, size);
    let length = size;
    while (length > 0 && view.getUint8(offset + length - 1) === 0) length--;
    return readShortAscii(view, offset, length) ?? bufferAt(view, offset, length).toString();
  }

  const store: Storer<string> = (view, locate, index, value) => {
    const length = checkText(value, size);
    const offset = locate(index);
    if (length === value.length && length <= SHORT_TEXT) {
      for (let i = 0; i < length; i++) view.setUint8(offset + i, value.charCodeAt(i));
    } else {
      bufferAt(view, offset, length).write(value);
    }
    zeroBytes(view, offset + length, size - length);
    return offset;
  };

  return define(
    { size, alignment: 1, decode, encode: encoderFrom(size, store) },
    { shape: { kind: 'utf8' }, depth: 0, read: decode, write: writerFrom(store), store },
  );
}

/** Returns the text's length in bytes. */
export function checkText(value: unknown, size: number): number {
  if (typeof value !== 'string') throw wrongType('a string', value);
  const length = Buffer.byteLength(value);
  if (length > size) throw wrongRange(`at most ${size} bytes of UTF-8, not ${length},`, value);
  if (value.endsWith('\0')) throw wrongRange('a string that does not end in U+0000', value);
  if (length !== value.length && LONE_SURROGATE.test(value)) {
    throw wrongRange('a string without lone surrogates', value);
  }
  return length;
}

function readShortAscii(view: DataView, offset: number, length: number): string | undefined {
  if (length > SHORT_TEXT / 2) return undefined; // V8 joins longer strings lazily, which costs more.
  let text = '';
  for (let i = 0; i < length; i++) {
    const code = view.getUint8(offset + i);
    if (code > 0x7f) return undefined;
    text += String.fromCharCode(code);
  }
  return text;
}

function bufferAt(view: DataView, offset: number, length: number): Buffer {
  return Buffer.from(view.buffer, view.byteOffset + offset, length);
}
