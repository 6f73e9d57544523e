import { checkInteger } from '../checks';
import { checkCodec, type Codec, MAX_ELEMENT_BYTES, type Scalar } from './codec';
import {
  checkElementSize,
  decoderFrom,
  define,
  depthAround,
  encoderFrom,
  readerOf,
  scalarNameOf,
  type Shape,
  shapeOf,
  type Storer,
  type Writer,
} from './definition';
import {
  allocateItems,
  allocateUnfilled,
  bytesAt,
  bytesOf,
  checkWindow,
  kindOf,
  lengthOf,
} from './memory';
import { within, wrongRange, wrongType } from './misfit';
import { primitiveOf, u8 } from './scalars';
import { throughScratch, writerFrom, writerOf } from './store';

/** A scalar, whichever it is, seen through what all typed arrays have in common. */
export type AnyScalar = Scalar<unknown, ArrayBufferView & { [index: number]: unknown }>;

/** Up to this many numbers, a loop beats making the views for a block copy. */
const SHORT_ARRAY = 16;
/** V8 keeps so small a typed array in its heap. Asking for its buffer moves it out, at ten times the cost. */
const MAX_BYTES_IN_HEAP = 64;

/**
 * `length` elements in a row, like a C array. Numbers come as their typed array, and all else as a
 * plain array.
 *
 * @example
 * const embedding = arrayOf(f16, 768); // Codec<Float32Array>
 * const triangle = arrayOf(struct({ x: f32, y: f32 }), 3); // Codec<{ x: number; y: number }[]>
 */
export function arrayOf<V, A>(element: Scalar<V, A>, length: number): Codec<A>;
export function arrayOf<T>(element: Codec<T>, length: number): Codec<T[]>;
export function arrayOf(element: Codec<unknown>, length: number): Codec<unknown> {
  checkCodec('element', element);
  checkInteger('length', length, 1, MAX_ELEMENT_BYTES);
  const size = checkElementSize('array', element.size * length);
  const depth = depthAround([element]);
  const access = isNumeric(element) ? typedAccess(element, length) : plainAccess(element, length);
  return assemble(size, element.alignment, { kind: 'array', element, length }, depth, access);
}

/**
 * Exactly `length` raw bytes.
 *
 * @example
 * const entry = struct({ sha256: bytes(32), size: u64 });
 */
export function bytes(length: number): Codec<Uint8Array> {
  checkInteger('length', length, 1, MAX_ELEMENT_BYTES);
  const access = typedAccess(u8 as AnyScalar, length);
  return assemble(length, 1, { kind: 'bytes' }, 0, access) as Codec<Uint8Array>;
}

/** Whether a codec is a built-in scalar with a typed array: any but `bool`. */
export function isNumeric(codec: Codec<unknown>): codec is AnyScalar {
  return primitiveOf(codec) !== undefined && 'TypedArray' in codec;
}

/** For a codec whose value is a typed array with just the element's bytes: makes one, of any content. */
export function blankMakerOf(codec: Codec<unknown>): (() => ArrayBufferView) | undefined {
  const shape = shapeOf(codec);
  if (shape?.kind === 'bytes') return () => allocateUnfilled(Uint8Array, codec.size);
  if (shape?.kind !== 'array') return undefined;
  const { element, length } = shape;
  if (!isNumeric(element) || scalarNameOf(element) === 'f16') return undefined;
  return () => allocateUnfilled(element.TypedArray, length);
}

interface Access {
  decode: Codec<unknown>['decode'];
  write: Writer<unknown>;
  store: Storer<unknown>;
}

function assemble(
  size: number,
  alignment: number,
  shape: Shape,
  depth: number,
  { decode: read, write, store }: Access,
): Codec<unknown> {
  const decode = decoderFrom(size, read);
  const codec = { size, alignment, decode, encode: encoderFrom(size, store) };
  return define(codec, { shape, depth, read, write, store });
}

function plainAccess(element: Codec<unknown>, length: number): Access {
  const stride = element.size;
  const readItem = readerOf(element);
  const writeItems = itemWriter(element, length);

  function decode(view: DataView, offset: number): unknown[] {
    const items = [];
    for (let i = 0; i < length; i++) items.push(readItem(view, offset + i * stride));
    return items;
  }

  function write(view: DataView, offset: number, value: unknown): void {
    if (!Array.isArray(value)) throw wrongType(`an array of length ${length}`, value);
    if (value.length !== length) throw wrongRange(`an array of length ${length}`, value);
    writeItems(view, offset, value);
  }

  return { decode, write, store: throughScratch(stride * length, write) };
}

function typedAccess(element: AnyScalar, length: number): Access {
  const { TypedArray, size: stride } = element;
  const decodeItem = readerOf(element);
  const kind = TypedArray.name;
  const size = stride * length;
  const writeItems = itemWriter(element, length);

  function decodeItems(view: DataView, offset: number): ArrayBufferView {
    const items = allocateItems(TypedArray, length);
    for (let i = 0; i < length; i++) items[i] = decodeItem(view, offset + i * stride);
    return items;
  }

  function write(view: DataView, offset: number, value: unknown): void {
    const isTyped = kindOf(value) === kind;
    if (!isTyped && !Array.isArray(value)) throw wrongType(`${kind}(${length})`, value);
    const found = isTyped ? lengthOf(value as ArrayBufferView) : (value as unknown[]).length;
    if (found !== length) throw wrongRange(`${kind}(${length})`, value);
    writeItems(view, offset, value as ArrayLike<unknown>);
  }

  const storeItems = throughScratch(size, write);
  if (length <= SHORT_ARRAY || scalarNameOf(element) === 'f16') {
    return { decode: decodeItems, write, store: storeItems };
  }

  const isBytes = kind === 'Uint8Array';

  function decodeBlock(view: DataView, offset: number): ArrayBufferView {
    checkWindow(view, offset, size);
    const items = allocateUnfilled(TypedArray, length);
    const bytes = isBytes ? (items as Uint8Array) : new Uint8Array(items.buffer);
    bytes.set(bytesAt(view, offset, size));
    return items;
  }

  const storeBlock: Storer<unknown> = (view, locate, index, value) => {
    if (kindOf(value) !== kind || lengthOf(value as ArrayBufferView) !== length) {
      return storeItems(view, locate, index, value);
    }
    const source = bytesOf('value', value as ArrayBufferView);
    const offset = locate(index);
    bytesAt(view, offset, size).set(source);
    return offset;
  };

  const decode = isBytes || size > MAX_BYTES_IN_HEAP ? decodeBlock : decodeItems;
  return { decode, write: writerFrom(storeBlock), store: storeBlock };
}

function itemWriter(element: Codec<unknown>, length: number): Writer<ArrayLike<unknown>> {
  const stride = element.size;
  const write = writerOf(element);
  return (view, offset, items) => {
    let i = 0;
    try {
      for (; i < length; i++) write(view, offset + i * stride, items[i]);
    } catch (error) {
      throw within(error, `[${i}]`);
    }
  };
}
