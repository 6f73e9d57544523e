// Finds the values in a column's buffers, and checks that they lie within them.
import type { Data } from 'apache-arrow';
import { allocateBytes, bytesOf, viewOf } from '../../../codec/memory';
import { memoized } from '../../../util/memoized';
import { malformed } from '../../refusals';
import type { Skip, Strided } from '../../strided';
import { arrow } from '../library';
import { columnAt, isView } from '../types';

/** In a Skip, a row that is null itself. Any other that is not zero lies in a null list or struct. */
export const NULL = 2;
const COVERED = 1;

/** A view is a length, and then up to 12 bytes, or else 4 bytes, a buffer's number and an offset. */
const VIEW = { size: 16, inline: 4, maxInline: 12, buffer: 8, offset: 12 };

const NO_BYTES = viewOf(allocateBytes(0));

const viewOfBuffer = memoized((buffer: ArrayBufferView) => viewOf(bytesOf('table', buffer)));

export function tooShort(path: string): Error {
  return malformed(`${columnAt(path)} is too short`);
}

/** Some rows of one column. */
export interface Rows {
  readonly data: Data;
  readonly first: number;
  readonly count: number;
  /** For each of them, whether it is null or lies within a null. */
  readonly skip: Skip;
}

/** Copies the rows to where they go. What it leaves for a row in `skip` will be replaced. */
export type ColumnReader = (rows: Rows, target: Strided) => void;

/** `rows.skip` with the column's own nulls added. Undefined if it has none. */
export function nullsOf({ data, first, count, skip }: Rows, path: string): Skip {
  if (first + count > data.length) throw tooShort(path);
  const isAllNull = arrow.DataType.isNull(data.type);
  if (!isAllNull && data.nullCount === 0) return undefined;
  const nulls = allocateBytes(count).fill(NULL);
  if (!isAllNull) {
    // A slice of a column shares its bits, and begins at bit `offset`.
    const { nullBitmap: bits } = data;
    const start = data.offset + first;
    if (8 * bits.length < start + count) throw tooShort(path);
    for (let i = 0, bit = start; i < count; i++, bit++) {
      nulls[i] = (~(bits[bit >>> 3] >> (bit & 7)) & 1) * NULL;
    }
  }
  for (let i = 0; skip && i < count; i++) if (skip[i]) nulls[i] = COVERED;
  return nulls;
}

/** The rows' values, each of which takes `size` bytes. */
export function itemsOf({ data, first, count }: Rows, size: number, path: string): Strided {
  const view = viewOfBuffer(data.values);
  if (view.byteLength < (first + count) * size) throw tooShort(path);
  return { view, offset: first * size, stride: size };
}

/** Where each row of a column of text, bytes or lists begins and ends. */
export class Spans {
  /** The buffer of the row that was found last. A list's items are its child's rows instead. */
  view: DataView;
  begin = 0;
  end = 0;
  /** The length of that buffer, or of the child. */
  limit: number;

  readonly #path: string;
  /** The offsets, or the views. */
  readonly #index: DataView;
  /** Of one entry in the index; zero where all rows have one length. */
  readonly #width: number;
  readonly #fixedLength: number;
  readonly #buffers: readonly DataView[];
  readonly #bufferLengths: readonly number[];
  readonly #indexLength: number;

  constructor({ data, first, count }: Rows, path: string) {
    const { type, values, valueOffsets: offsets } = data;
    const [child] = data.children;
    this.#path = path;
    this.view = child ? NO_BYTES : viewOfBuffer(values);
    this.#index = offsets ? viewOfBuffer(offsets) : this.view;
    this.#width = isView(type) ? VIEW.size : (offsets?.BYTES_PER_ELEMENT ?? 0);
    this.#fixedLength = data.stride;
    this.limit = child ? child.length : this.view.byteLength;
    this.#buffers = isView(type) ? data.variadicBuffers.map(viewOfBuffer) : [];
    // Asking a view for its length is too slow to do for each row.
    this.#bufferLengths = this.#buffers.map((view) => view.byteLength);
    this.#indexLength = this.#index.byteLength;
    const entries = first + count + (offsets ? 1 : 0);
    if (count > 0 && entries * this.#width > this.#indexLength) throw this.#damage();
  }

  find(row: number): void {
    const width = this.#width;
    const index = this.#index;
    const at = row * width;
    if (width === VIEW.size) return this.#findView(at);
    if (width === 4) {
      this.begin = index.getInt32(at, true);
      this.end = index.getInt32(at + 4, true);
    } else if (width === 8) {
      this.begin = longAt(index, at);
      this.end = longAt(index, at + 8);
    } else {
      this.begin = row * this.#fixedLength;
      this.end = this.begin + this.#fixedLength;
    }
    if (this.begin < 0 || this.begin > this.end || this.end > this.limit) throw this.#damage();
  }

  #findView(at: number): void {
    const views = this.#index;
    const length = views.getInt32(at, true);
    const isInline = length <= VIEW.maxInline;
    const buffer = views.getInt32(at + VIEW.buffer, true);
    const begin = isInline ? at + VIEW.inline : views.getInt32(at + VIEW.offset, true);
    const limit = isInline ? this.#indexLength : (this.#bufferLengths[buffer] ?? -1);
    if (length < 0 || begin < 0 || begin + length > limit) throw this.#damage();
    this.view = isInline ? views : this.#buffers[buffer];
    this.limit = limit;
    this.begin = begin;
    this.end = begin + length;
  }

  #damage(): Error {
    return malformed(`${columnAt(this.#path)} has damaged offsets`);
  }
}

function longAt(view: DataView, offset: number): number {
  const high = view.getInt32(offset + 4, true);
  const low = view.getUint32(offset, true);
  return high === 0 ? low : high * 2 ** 32 + low;
}
