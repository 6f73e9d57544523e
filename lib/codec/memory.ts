// Bytes and views. Memory may be shared and at any alignment, and views may be of another realm.
import { types } from 'node:util';
import { checkInteger } from '../checks';
import { codedError, invalidArgument } from '../errors';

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
  if (view.byteLength < size) throw invalidArgument('view', `at least ${size} bytes`, view);
  checkInteger('byteOffset', byteOffset, 0, view.byteLength - size);
}

export function allocateBytes(size: number): Uint8Array {
  try {
    return new Uint8Array(size);
  } catch (cause) {
    throw codedError('ERR_VMA_OUT_OF_MEMORY', `Cannot allocate ${size} bytes of RAM`, { cause });
  }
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
