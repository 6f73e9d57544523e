// Memory for mapped views, chunks and copies of async calls' data. Pinning takes longer than the
// transfer that it speeds up, so pinned buffers are used again.
import { allocateBytes } from '../../codec/memory';
import { type ArrayHandle, loadAddon, type PinHandle } from '../../native';
import { roundUp } from '../../util/round-up';
import type { Call } from '../schedule/call';
import { allocateShared, allocateUnaligned } from '../shared-memory';

/** Below this, a copy through the engine's staging memory costs next to nothing. */
const MIN_PINNED_BYTES = 128 * 1024;
const MAX_PINNED_BYTES = 2 ** 30;
const IDLE_MILLIS = 2000;

interface PinnedBuffer {
  readonly bytes: Uint8Array;
  readonly pin: PinHandle;
  idleSince: number;
}

/** Memory of any content, for as long as a call needs it. */
export interface Loan {
  readonly bytes: Uint8Array;
  /** Call it once. */
  release(): void;
}

/** A loan that several may hold at once. Its memory is used again only when all have released it. */
export class SharedLoan implements Loan {
  static readonly #byBuffer = new WeakMap<ArrayBufferLike, SharedLoan>();
  readonly bytes: Uint8Array;
  /** Async calls that are reading elements into this memory. */
  readonly fillingCalls = new Set<Call>();
  readonly #giveBack: () => void;
  #holders = 1;

  /** No other loan has any part of the buffer behind `bytes`. */
  constructor(bytes: Uint8Array, giveBack: () => void) {
    this.bytes = bytes;
    this.#giveBack = giveBack;
    SharedLoan.#byBuffer.set(bytes.buffer, this);
  }

  /** The loan that a user's memory is part of, if it is a lent view. */
  static behind(bytes: Uint8Array): SharedLoan | undefined {
    return SharedLoan.#byBuffer.get(bytes.buffer);
  }

  /** It then takes one more `release`. */
  hold(): void {
    this.#holders++;
  }

  release(): void {
    if (--this.#holders > 0) return;
    SharedLoan.#byBuffer.delete(this.bytes.buffer);
    this.#giveBack();
  }
}

/** For memory that needs no giving back. */
export function plainLoan(bytes: Uint8Array): Loan {
  return { bytes, release() {} };
}

export class BufferPool {
  readonly #array: ArrayHandle;
  /** The longest idle first. */
  readonly #idle: PinnedBuffer[] = [];
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(array: ArrayHandle) {
    this.#array = array;
  }

  /** For the library's eyes only: it may be ordinary memory, which a user could transfer. */
  take(size: number): Loan {
    return isWorthPinning(size) ? this.#takePinned(size) : plainLoan(allocateBytes(size));
  }

  /** For a view that a user gets, and that the engine may use later. */
  takeShared(size: number): SharedLoan {
    if (isWorthPinning(size)) return this.#takePinned(size);
    return new SharedLoan(allocateUnaligned(size), () => {});
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#freeOldest(this.#idle.length);
  }

  #takePinned(size: number): SharedLoan {
    const capacity = capacityFor(size);
    const position = this.#idle.findLastIndex(
      ({ bytes }) => bytes.length >= size && bytes.length <= 2 * capacity,
    );
    const buffer = position < 0 ? this.#pin(capacity) : this.#idle.splice(position, 1)[0];
    return new SharedLoan(buffer.bytes.subarray(0, size), () => this.#keep(buffer));
  }

  // A program that asks for ever new sizes must not pile up buffers that fit none of them.
  #pin(capacity: number): PinnedBuffer {
    this.#freeOldest(1);
    const bytes = allocateShared(capacity);
    return { bytes, pin: loadAddon().pin(this.#array, bytes), idleSince: 0 };
  }

  #keep(buffer: PinnedBuffer): void {
    buffer.idleSince = performance.now();
    this.#idle.push(buffer);
    if (this.#isClosed) this.#freeOldest(1);
    else this.#watchIdle();
  }

  /** Each buffer has its own deadline, so a trickle of calls keeps only the few that it uses. */
  #watchIdle(): void {
    if (this.#timer || this.#idle.length === 0) return;
    const freeExpired = (): void => {
      const cutoff = performance.now() - IDLE_MILLIS;
      this.#freeOldest(this.#idle.findLastIndex(({ idleSince }) => idleSince <= cutoff) + 1);
      this.#timer = undefined;
      this.#watchIdle();
    };
    this.#timer = setTimeout(freeExpired, IDLE_MILLIS / 4).unref();
  }

  #freeOldest(count: number): void {
    for (const { pin } of this.#idle.splice(0, count)) loadAddon().unpin(pin, true);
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
