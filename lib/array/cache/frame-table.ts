// The cache as JavaScript sees it. native/paging/frame_table.h has the same layout, and the rules.
import { roundUp } from '../../util/round-up';
import { ALIGNMENT, allocateSharedLazily } from '../shared-memory';

/** Both are shared memory, so they survive `postMessage`. */
export interface CacheMemory {
  /** The frames, then room for one element that could get no frame. */
  readonly frames: Uint8Array;
  /** A record for each frame, then the hints. */
  readonly table: Uint8Array;
}

const RECORD_BYTES = 64;
/** So many that two pages rarely want the same pair of them. */
const HINTS_PER_FRAME = 8;

/** Where things are in a frame's record. The hit paths get these as an argument. */
export const RECORD = Object.freeze({
  /** Turns a frame into the position of its record's first word. */
  SHIFT: Math.log2(RECORD_BYTES / 4),
  LOCK: 0,
  VERSION: 1,
  REFERENCED: 2,
  DIRTY: 3,
  /** A value for either of those two words. In the dirty one, it says "referenced" too. */
  USED: 3,
  /** The page, or -1. Pages from 2^31 on have no such tag, so only native code finds them. */
  TAG: 4,
  FIBONACCI: 0x9e3779b1 | 0,
});

export function allocateCache(frames: number, frameBytes: number, spillBytes: number): CacheMemory {
  const hints = 2 ** Math.ceil(Math.log2(frames * HINTS_PER_FRAME));
  const dataBytes = frames * frameBytes + spillBytes;
  const tableStart = roundUp(dataBytes, ALIGNMENT);
  const whole = allocateSharedLazily(tableStart + frames * RECORD_BYTES + hints * 4);
  return {
    frames: whole.subarray(0, dataBytes),
    table: whole.subarray(tableStart),
  };
}

export class FrameTable {
  readonly frameCount: number;
  readonly words: Int32Array;
  /** Views of `words` from one field on. Being of one length, they share V8's bounds check. */
  readonly tags: Int32Array;
  readonly readMarks: Int32Array;
  readonly writeMarks: Int32Array;
  readonly hints: Int32Array;
  readonly hashShift: number;

  constructor({ buffer, byteOffset, length }: Uint8Array, frameCount: number) {
    const recordBytes = frameCount * RECORD_BYTES;
    this.frameCount = frameCount;
    this.words = new Int32Array(buffer, byteOffset, recordBytes / 4);
    const from = (word: number): Int32Array =>
      this.words.subarray(word, this.words.length - RECORD.TAG + word);
    this.tags = from(RECORD.TAG);
    this.readMarks = from(RECORD.REFERENCED);
    this.writeMarks = from(RECORD.DIRTY);
    this.hints = new Int32Array(buffer, byteOffset + recordBytes, (length - recordBytes) / 4);
    this.hashShift = Math.clz32(this.hints.length) + 1;
  }

  /** Whether an access to the page would be a hit just now. */
  has(page: number): boolean {
    const slot = Math.imul(page, RECORD.FIBONACCI) >>> this.hashShift;
    return this.#tagAt(slot) === page || this.#tagAt(slot ^ 1) === page;
  }

  #tagAt(slot: number): number {
    return this.tags[this.hints[slot] << RECORD.SHIFT];
  }
}
