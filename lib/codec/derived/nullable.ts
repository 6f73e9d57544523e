import { codedError } from '../../errors';
import { checkCodec, type Codec } from '../codec';
import {
  checkElementSize,
  decoderFrom,
  define,
  encoderFrom,
  readerOf,
  shapeOf,
  type Storer,
  type Writer,
} from '../definition';
import { describeBriefly } from '../describe/describe';
import { zeroBytes } from '../memory';
import { storerOf, throughScratch, writerOf } from '../store';

const KINDS: readonly unknown[] = ['scalar', 'utf8', 'enum', 'bytes'];

/**
 * A scalar, text, an enum or bytes that may be null: the value, then a byte that says whether there
 * is one, padded like a C struct. All zero bytes are null.
 *
 * @example
 * const reading = struct({ sensor: u32, celsius: nullable(f32) });
 */
export function nullable<T>(codec: Codec<T>): Codec<T | null> {
  const kind = shapeOf(checkCodec('codec', codec))?.kind;
  if (!KINDS.includes(kind)) {
    const expected = 'a scalar, utf8, enumOf or bytes';
    const message = `Expected ${expected} for codec, received ${describeBriefly(codec)}`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  const { size: flagAt, alignment } = codec;
  const size = checkElementSize('nullable', flagAt + alignment);
  const readValue = readerOf(codec);
  const writeValue = writerOf(codec);
  const storeValue = storerOf(codec);

  function read(view: DataView, offset: number): T | null {
    return view.getUint8(offset + flagAt) === 0 ? null : readValue(view, offset);
  }

  function markValid(view: DataView, offset: number): void {
    view.setUint8(offset + flagAt, 1);
    zeroBytes(view, offset + flagAt + 1, alignment - 1);
  }

  const write: Writer<T | null> = (view, offset, value) => {
    if (value === null) return zeroBytes(view, offset, size);
    writeValue(view, offset, value);
    markValid(view, offset);
  };

  const storeInPlace: Storer<T | null> = (view, locate, index, value) => {
    const offset = value === null ? locate(index) : storeValue(view, locate, index, value);
    if (value === null) zeroBytes(view, offset, size);
    else markValid(view, offset);
    return offset;
  };

  // The storer of bytes reads the caller's memory after `locate`, which may have changed it.
  const store = kind === 'bytes' ? throughScratch(size, write) : storeInPlace;
  return define(
    { size, alignment, decode: decoderFrom(size, read), encode: encoderFrom(size, store) },
    { shape: { kind: 'nullable', value: codec }, depth: 0, read, write, store },
  );
}
