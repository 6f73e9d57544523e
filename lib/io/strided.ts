// Moving one field of many elements at a time, which keeps the loops tight without generated code.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { bytesAt, SMALL_BYTES, viewOf } from '../codec/memory';

/** Items that lie `stride` bytes apart, from `offset` on. */
export interface Strided {
  readonly view: DataView;
  readonly offset: number;
  readonly stride: number;
}

/** Not zero for each item that is null. What is written for it is replaced, so it is never refused. */
export type Skip = Uint8Array | undefined;

/** Moves `count` items, and changes their form on the way. */
export type Converter = (source: Strided, target: Strided, count: number, skip?: Skip) => void;

/** About this many bytes are converted in one turn of the event loop. */
export const SLICE_BYTES = 256 * 1024;

export function strided(bytes: Uint8Array, stride: number): Strided {
  return { view: viewOf(bytes), offset: 0, stride };
}

/** The items that begin `distance` bytes further on. */
export function shifted(items: Strided, distance: number, stride = items.stride): Strided {
  return { view: items.view, offset: items.offset + distance, stride };
}

/** Copies `count` items of `size` bytes. Floats move as integers, which keeps a NaN's payload. */
export function copyItems(source: Strided, target: Strided, count: number, size: number): void {
  const { view: from, stride: fromStride } = source;
  const { view: to, stride: toStride } = target;
  if (count > 1 && fromStride === size && toStride === size) {
    copyItems(source, target, 1, count * size);
    return;
  }
  let read = source.offset;
  let write = target.offset;
  if (size === 8) {
    for (let i = 0; i < count; i++, read += fromStride, write += toStride) {
      to.setInt32(write, from.getInt32(read, true), true);
      to.setInt32(write + 4, from.getInt32(read + 4, true), true);
    }
  } else if (size === 4) {
    for (let i = 0; i < count; i++, read += fromStride, write += toStride) {
      to.setInt32(write, from.getInt32(read, true), true);
    }
  } else {
    for (let i = 0; i < count; i++, read += fromStride, write += toStride) {
      copyItem(from, read, to, write, size);
    }
  }
}

/** Copies `size` bytes from offset `read` to offset `write`. */
export function copyItem(
  from: DataView,
  read: number,
  to: DataView,
  write: number,
  size: number,
): void {
  if (size > SMALL_BYTES) {
    bytesAt(to, write, size).set(bytesAt(from, read, size));
    return;
  }
  let done = 0;
  for (; done + 4 <= size; done += 4) {
    to.setInt32(write + done, from.getInt32(read + done, true), true);
  }
  for (; done < size; done++) to.setUint8(write + done, from.getUint8(read + done));
}

/** Sets the first byte of each item. */
export function fillItems({ view, offset, stride }: Strided, count: number, byte: number): void {
  for (let i = 0; i < count; i++) view.setUint8(offset + i * stride, byte);
}

/** Copies numbers of 2, 4 or 8 bytes, and reverses the bytes of each. */
export function swapItems(source: Strided, target: Strided, count: number, size: number): void {
  const { view: from, stride: fromStride } = source;
  const { view: to, stride: toStride } = target;
  let read = source.offset;
  let write = target.offset;
  for (let i = 0; i < count; i++, read += fromStride, write += toStride) {
    if (size === 2) to.setUint16(write, from.getUint16(read), true);
    else to.setInt32(write, from.getInt32(read + size - 4), true);
    if (size === 8) to.setInt32(write + 4, from.getInt32(read), true);
  }
}

/** The length of text that is padded with zero bytes to `size`. */
export function textLength(view: DataView, offset: number, size: number): number {
  let length = size;
  while (length > 0 && view.getUint8(offset + length - 1) === 0) length--;
  return length;
}

/** How many items of `size` bytes fit in `bytes`; at least one. */
export function itemsIn(bytes: number, size: number): number {
  return Math.max(1, Math.floor(bytes / size));
}

/** Cuts `length` elements into runs of at most `most`. */
export function* runsOf(length: number, most: number): Generator<[start: number, count: number]> {
  for (let start = 0; start < length; start += most) yield [start, Math.min(most, length - start)];
}

/** Works through `total` items of `size` bytes, and lets the event loop turn in between. */
export async function inSlices(
  total: number,
  size: number,
  signal: AbortSignal | undefined,
  work: (start: number, count: number) => void,
): Promise<void> {
  for (const [start, count] of runsOf(total, itemsIn(SLICE_BYTES, size))) {
    signal?.throwIfAborted();
    work(start, count);
    await nextTurn();
  }
}
