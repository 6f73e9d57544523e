// Long messages use their memory again. New memory costs ten times as much as the copy that fills it,
// since V8 collects its whole heap whenever buffers have grown by some megabytes.
import { allocateUnfilled } from '../codec/memory';

const MIN_BYTES = 16 * 1024;
const MAX_SPARE_BYTES = 16 * 2 ** 20;

/** The longest unused first. */
const spares: ArrayBufferLike[] = [];
let spareBytes = 0;
const lent = new WeakSet<ArrayBufferLike>();

/** Memory of any content, at a multiple of 8 bytes. It need not be given back. */
export function borrow(size: number): Buffer {
  if (size < MIN_BYTES) return Buffer.allocUnsafe(size);
  const capacity = 2 ** Math.ceil(Math.log2(size));
  const buffer = takeSpare(capacity) ?? allocateUnfilled(Uint8Array, capacity).buffer;
  lent.add(buffer);
  return Buffer.from(buffer, 0, size);
}

export function isBorrowed(bytes: Uint8Array): boolean {
  return bytes.length >= MIN_BYTES && lent.has(bytes.buffer);
}

/**
 * For memory that nothing will read again. Mind that a connection reads a message after `publish` has
 * returned. Memory that wasn't borrowed is left alone.
 */
export function giveBack(bytes: Uint8Array): void {
  if (!isBorrowed(bytes)) return;
  lent.delete(bytes.buffer);
  spares.push(bytes.buffer);
  spareBytes += bytes.buffer.byteLength;
  while (spareBytes > MAX_SPARE_BYTES) spareBytes -= (spares.shift() as ArrayBufferLike).byteLength;
}

function takeSpare(capacity: number): ArrayBufferLike | undefined {
  const position = spares.findLastIndex(({ byteLength }) => byteLength === capacity);
  if (position < 0) return undefined;
  spareBytes -= capacity;
  return spares.splice(position, 1)[0];
}
