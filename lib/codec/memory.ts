// Bytes and views. Memory may be shared and at any alignment, and views may be of another realm.
import { types } from 'node:util';
import { checkInteger } from '../checks';
import { codedError, invalidArgument, outOfMemory } from '../errors';

/** Up to this many bytes, a loop over a DataView beats making a typed array to copy with. */
export const SMALL_BYTES = 128;

const typedArrayPrototype: object = Object.getPrototypeOf(Uint8Array.prototype);

/** A typed array's true length: a subclass or an own property can make `length` lie. */
export function lengthOf(array: ArrayBufferView): number {
  return getLength.call(array);
}

/** 'Float32Array' and so on; undefined for anything but a typed array. */
export function kindOf(value: unknown): string | undefined {
  return getKind.call(value);
}

const getLength = intrinsic<number>('length');
const getKind = intrinsic<string | undefined>(Symbol.toStringTag);
const getBuffer = intrinsic<ArrayBufferLike>('buffer');
const getByteOffset = intrinsic<number>('byteOffset');
const getByteLength = intrinsic<number>('byteLength');

function intrinsic<R>(key: PropertyKey): (this: unknown) => R {
  return Object.getOwnPropertyDescriptor(typedArrayPrototype, key)?.get as (this: unknown) => R;
}

/** The memory of a typed array or DataView, with its length fixed. */
export function bytesOf(name: string, view: ArrayBufferView): Uint8Array {
  try {
    return types.isTypedArray(view)
      ? new Uint8Array(getBuffer.call(view), getByteOffset.call(view), getByteLength.call(view))
      : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  } catch (cause) {
    throw detached(name, cause);
  }
}

export function detached(name: string, cause?: unknown): Error {
  const message = `The memory of ${name} has been transferred or shrunk`;
  return codedError('ERR_VMA_INVALID_ARG', message, cause === undefined ? {} : { cause });
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** `size` bytes of a view, from an offset that the caller has checked. */
export function bytesAt(view: DataView, offset: number, size: number): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset + offset, size);
}

export function checkWindow(view: DataView, byteOffset: number, size: number): void {
  if (!ArrayBuffer.isView(view) || kindOf(view) !== undefined) {
    throw invalidArgument('view', 'a DataView', view);
  }
  const length = lengthOfView(view);
  if (length < size) throw invalidArgument('view', `at least ${size} bytes`, view);
  checkInteger('byteOffset', byteOffset, 0, length - size);
}

function lengthOfView(view: DataView): number {
  try {
    return view.byteLength;
  } catch (cause) {
    throw detached('view', cause);
  }
}

export function allocateBytes(size: number): Uint8Array {
  try {
    return new Uint8Array(size);
  } catch (cause) {
    throw outOfMemory(`${size} bytes`, cause);
  }
}

export function allocateItems<A>(TypedArray: new (length: number) => A, length: number): A {
  try {
    return new TypedArray(length);
  } catch (cause) {
    throw outOfMemory(`${TypedArray.name}(${length})`, cause);
  }
}

/** From this size on, zeroing takes longer than making a typed array in the roundabout way. */
const MIN_UNFILLED_BYTES = 16 * 1024;

/** The caller must write every byte before anybody else sees it. */
export function allocateUnfilled<A>(TypedArray: new (length: number) => A, length: number): A {
  const Type = TypedArray as unknown as {
    BYTES_PER_ELEMENT: number;
    new (buffer: ArrayBufferLike): A;
  };
  const size = length * Type.BYTES_PER_ELEMENT;
  if (size < MIN_UNFILLED_BYTES) return allocateItems(TypedArray, length);
  try {
    return new Type(Buffer.allocUnsafeSlow(size).buffer);
  } catch (cause) {
    throw outOfMemory(`${size} bytes`, cause);
  }
}

/** A copy of a typed array of our own making, in ordinary memory. */
export function copyOf<A extends { slice(): unknown; byteLength: number }>(items: A): A {
  try {
    return items.slice() as A;
  } catch (cause) {
    throw outOfMemory(`${items.byteLength} bytes`, cause);
  }
}

/** Shared memory cannot be transferred, so a user's code that is given it cannot take it away. */
export function allocateScratch(size: number): DataView {
  try {
    return new DataView(new SharedArrayBuffer(size));
  } catch (cause) {
    throw outOfMemory(`${size} bytes`, cause);
  }
}

/** The pieces one after another, in new memory. */
export function joinBytes(pieces: readonly Uint8Array[]): Uint8Array {
  const whole = allocateBytes(pieces.reduce((size, piece) => size + piece.length, 0));
  let end = 0;
  for (const piece of pieces) {
    whole.set(piece, end);
    end += piece.length;
  }
  return whole;
}

/**
 * For a view that is read after the call that got it has returned. The views that `chunks` and
 * `mappedReadWrite` lend are in shared memory, which by then may hold other elements.
 */
export function copyIfShared<V extends ArrayBufferView>(view: V): V {
  if (!types.isSharedArrayBuffer(view.buffer)) return view;
  const { buffer } = joinBytes([bytesOf('view', view)]);
  const View = Reflect.get(globalThis, kindOf(view) ?? 'DataView');
  return new View(buffer);
}

export function zeroBytes(view: DataView, offset: number, size: number): void {
  if (size > SMALL_BYTES) {
    bytesAt(view, offset, size).fill(0);
    return;
  }
  let done = 0;
  for (; done + 4 <= size; done += 4) view.setInt32(offset + done, 0);
  for (; done < size; done++) view.setUint8(offset + done, 0);
}

/** Copies the first `size` bytes of `source`, which must not overlap the target. */
export function copyBytes(source: DataView, view: DataView, offset: number, size: number): void {
  if (size > SMALL_BYTES) {
    bytesAt(view, offset, size).set(bytesAt(source, 0, size));
    return;
  }
  let done = 0;
  for (; done + 4 <= size; done += 4) {
    view.setInt32(offset + done, source.getInt32(done, true), true);
  }
  for (; done < size; done++) view.setUint8(offset + done, source.getUint8(done));
}
