// Rows for a table, each of which follows from its number, so that billions need no RAM.
import { randomFillSync } from 'node:crypto';
import { bytes, type Codec, Records, struct, u64, utf8 } from 'virtual-multi-array';

export interface KeyedRow {
  id: unknown;
  rest: Uint8Array;
}

export interface KeyKind {
  codec: Codec<unknown>;
  /** Writes the key of row `n` from `words[at]` on. No two rows have the same. */
  write(words: Int32Array, at: number, n: number): void;
}

/** One to one. */
function scramble(n: number): number {
  n = Math.imul(n ^ (n >>> 16), 0x7feb352d);
  n = Math.imul(n ^ (n >>> 15), 0x846ca68b);
  return n ^ (n >>> 16);
}

function randomKeys(codec: Codec<unknown>): KeyKind {
  const count = codec.size / 4;
  return {
    codec,
    write(words, at, n) {
      for (let word = 0; word < count; word++) words[at + word] = n = scramble(n + 1);
    },
  };
}

/** The row's number is the low or the high half. */
function numbered(half: 0 | 1): KeyKind {
  return {
    codec: u64,
    write(words, at, n) {
      words[at + half] = n;
      words[at + 1 - half] = 0;
    },
  };
}

export const KEY_KINDS = {
  random: randomKeys(u64),
  uuid: randomKeys(bytes(16)),
  // 36 of the letters from A to P.
  text: {
    codec: utf8(36),
    write(words, at, n) {
      for (let word = 0; word < 9; word++) {
        n = word % 2 === 0 ? scramble(n + 1) : (n >>> 4) | (n << 28);
        words[at + word] = 0x41414141 + (n & 0x0f0f0f0f);
      }
    },
  },
  counting: numbered(0),
  spread: numbered(1),
} satisfies Record<string, KeyKind>;

/** The numbers of some rows: a list, or so many from the first on. */
export type Numbers = Uint32Array | { first: number; length: number };

/** A row is its key, then random bytes that all rows share, and last its number. */
export class KeyedRows {
  readonly codec: Codec<KeyedRow>;
  readonly kind: KeyKind;
  readonly #filling: Uint8Array;

  constructor(kind: KeyKind = KEY_KINDS.random, rowBytes = 64) {
    this.codec = struct({ id: kind.codec, rest: bytes(rowBytes - kind.codec.size) });
    this.kind = kind;
    this.#filling = randomFillSync(new Uint8Array(rowBytes));
  }

  /** Readies memory for `writeRows`. */
  prepare<R extends Records<KeyedRow>>(records: R): R {
    const { buffer, byteOffset, length } = records.bytes;
    Buffer.from(buffer, byteOffset, length).fill(this.#filling);
    return records;
  }

  /** Gives a view of the start of `prepared`. */
  writeRows(numbers: Numbers, prepared: Records<KeyedRow>): Records<KeyedRow> {
    const rows = prepared.subarray(0, numbers.length);
    const words = wordsOf(rows);
    const stride = this.codec.size / 4;
    const { write } = this.kind;
    for (let n = 0; n < numbers.length; n++) {
      const number = 'first' in numbers ? numbers.first + n : numbers[n];
      write(words, n * stride, number);
      words[(n + 1) * stride - 1] = number;
    }
    return rows;
  }

  rows(numbers: Numbers): Records<KeyedRow> {
    return this.writeRows(numbers, this.prepare(new Records(this.codec, numbers.length)));
  }

  keys(numbers: Numbers): Records<unknown> {
    const { codec, write } = this.kind;
    const keys = new Records(codec, numbers.length);
    const words = wordsOf(keys);
    const stride = codec.size / 4;
    for (let n = 0; n < numbers.length; n++) {
      write(words, n * stride, 'first' in numbers ? numbers.first + n : numbers[n]);
    }
    return keys;
  }
}

function wordsOf<T>({ bytes: { buffer, byteOffset, length } }: Records<T>): Int32Array {
  return new Int32Array(buffer, byteOffset, length / 4);
}
