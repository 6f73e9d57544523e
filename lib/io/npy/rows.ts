// A .npy file's data as rows in C order, however the file has it.
import { allocateBytes } from '../../codec/memory';
import type { Input } from '../input-file';
import { unsupported } from '../refusals';
import { copyItems, itemsIn, shifted, SLICE_BYTES, strided } from '../strided';
import { type Dtype, shaped } from './dtype';
import type { Header } from './header';

export interface Rows {
  readonly dtype: Dtype;
  readonly length: number;
  /** How many bytes are best read at a time. */
  readonly blockBytes: number;
  /** Fills `target` with the rows from `start` on. */
  read(start: number, target: Uint8Array): Promise<void>;
}

const MiB = 2 ** 20;
/** Gaps up to this size are read and ignored, which is cheaper than one more read. */
const SKIPPED_BYTES = 32 * 1024;

/** A 0-d array is one row. */
export function rowsOf(file: Input, header: Header & { dataStart: number }): Rows {
  const { dtype: item, shape, dataStart } = header;
  file.require('the data', dataStart + shaped(item, shape).size);
  const [length = 1, ...rowShape] = shape;
  if (rowShape.includes(0)) {
    const cause = `the rows of its shape (${shape.join(', ')}) are empty`;
    throw unsupported(`${cause}, and an element takes at least one byte`);
  }
  const dtype = shaped(item, rowShape);
  if (header.fortranOrder && dtype.size > item.size) {
    const read = transposer(file, dataStart, item.size, length, rowShape);
    return { dtype, length, blockBytes: 32 * MiB, read };
  }
  return {
    dtype,
    length,
    blockBytes: 8 * MiB,
    read: (start, target) => file.readInto(target, dataStart + start * dtype.size),
  };
}

/** In Fortran order the file is a series of columns, each with one item of every row. */
function transposer(
  file: Input,
  dataStart: number,
  itemSize: number,
  length: number,
  rowShape: readonly number[],
): Rows['read'] {
  const columns = rowShape.reduce((product, size) => product * size);
  const rowSize = columns * itemSize;
  const pitch = length * itemSize;
  const step = itemsIn(SLICE_BYTES, itemSize);

  /** A column's place in the row: the same indices, with the last one varying fastest. */
  function placeOf(column: number): number {
    let place = 0;
    let rest = column;
    for (const size of rowShape) {
      place = place * size + (rest % size);
      rest = Math.floor(rest / size);
    }
    return place;
  }

  return async (start, target) => {
    const total = target.length / rowSize;
    const scratch = allocateBytes(Math.max(SLICE_BYTES, itemSize));
    const [items, rows] = [strided(scratch, itemSize), strided(target, rowSize)];
    for (let done = 0; done < total; done += step) {
      const count = Math.min(step, total - done);
      const run = count * itemSize;
      const perRead = pitch - run <= SKIPPED_BYTES ? itemsIn(SLICE_BYTES, pitch) : 1;
      for (let first = 0; first < columns; first += perRead) {
        const taken = Math.min(perRead, columns - first);
        const position = dataStart + first * pitch + (start + done) * itemSize;
        await file.readInto(scratch.subarray(0, (taken - 1) * pitch + run), position);
        for (let i = 0; i < taken; i++) {
          const to = shifted(rows, done * rowSize + placeOf(first + i) * itemSize);
          copyItems(shifted(items, i * pitch), to, count, itemSize);
        }
      }
    }
  };
}
