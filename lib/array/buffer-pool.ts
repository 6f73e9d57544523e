// Memory for mapped views, chunks and copies of async calls' data. Pinning takes longer than the
// transfer that it speeds up, so pinned buffers are used again.
import { allocateBytes } from '../codec/memory';
import { type ArrayHandle, loadAddon, type PinHandle } from '../native';
import { roundUp } from '../round-up';
import { allocateShared, allocateUnaligned } from './shared-memory';

/** Below this, a copy through the engine's staging memory costs next to nothing. */
const MIN_PINNED_BYTES = 128 * 1024;
const MAX_PINNED_BYTES = 2 ** 30;
const IDLE_MILLIS = 2000;

interface PinnedBuffer {
  readonly bytes: Uint8Array;
  readonly pin: PinHandle;
}

/** Memory of any content, for as long as a call needs it. */
export interface Loan {
  readonly bytes: Uint8Array;
  /** Call it once. */
  release(): void;
}

/** For each pool buffer that is lent out, the way to become one more of its users. */
const lenders = new WeakMap<ArrayBufferLike, (bytes: Uint8Array) => Loan>();

/** A loan of the caller's memory. If that is a lent view, it is not lent again while this lasts. */
export function borrow(bytes: Uint8Array): Loan {
  return lenders.get(bytes.buffer)?.(bytes) ?? { bytes, release() {} };
}

export class BufferPool {
  readonly #array: ArrayHandle;
  readonly #free: PinnedBuffer[] = [];
  #idleTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(array: ArrayHandle) {
    this.#array = array;
  }

  /** For the library's eyes only: it may be ordinary memory, which a user could transfer. */
  take(size: number): Loan {
    return isWorthPinning(size) ? this.#takePinned(size) : borrow(allocateBytes(size));
  }

  /** For a view that a user gets, and that the engine may use later. */
  takeShared(size: number): Loan {
    if (isWorthPinning(size)) return this.#takePinned(size);
    return borrow(allocateUnaligned(size));
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#idleTimer);
    this.#trim();
  }

  #takePinned(size: number): Loan {
    const capacity = capacityFor(size);
    const position = this.#free.findLastIndex(
      ({ bytes }) => bytes.length >= size && bytes.length <= 2 * capacity,
    );
    const buffer = position < 0 ? this.#pin(capacity) : this.#free.splice(position, 1)[0];
    let users = 0;
    const release = (): void => {
      if (--users > 0) return;
      lenders.delete(buffer.bytes.buffer);
      this.#keep(buffer);
    };
    const lend = (bytes: Uint8Array): Loan => {
      users++;
      return { bytes, release };
    };
    lenders.set(buffer.bytes.buffer, lend);
    return lend(buffer.bytes.subarray(0, size));
  }

  // A program that asks for ever new sizes must not pile up buffers that fit none of them.
  #pin(capacity: number): PinnedBuffer {
    const unfit = this.#free.shift();
    if (unfit) loadAddon().unpin(unfit.pin, true);
    const bytes = allocateShared(capacity);
    return { bytes, pin: loadAddon().pin(this.#array, bytes) };
  }

  #keep(buffer: PinnedBuffer): void {
    this.#free.push(buffer);
    if (this.#isClosed) this.#trim();
    else (this.#idleTimer ??= setTimeout(() => this.#trim(), IDLE_MILLIS).unref()).refresh();
  }

  #trim(): void {
    for (const { pin } of this.#free.splice(0)) loadAddon().unpin(pin, true);
  }
}

function isWorthPinning(size: number): boolean {
  return size >= MIN_PINNED_BYTES && size <= MAX_PINNED_BYTES;
}

/** At most an eighth more. */
function capacityFor(size: number): number {
  const step = 2 ** (Math.floor(Math.log2(size)) - 3);
  return roundUp(size, step);
}
