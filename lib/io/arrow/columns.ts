// Copies the rows of Arrow's columns into elements.
import type { Data, DataType, Field } from 'apache-arrow';
import type { Codec } from '../../codec/codec';
import { type Member, shapeOf } from '../../codec/definition';
import { requireLayout } from '../../codec/layout';
import { bytesAt, bytesOf, zeroBytes } from '../../codec/memory';
import { joinPath, malformed, spell } from '../refusals';
import { copyItems, shifted, type Strided, strided } from '../strided';
import { DictionaryIndex } from './dictionaries';
import { arrow } from './library';
import type { Nulls } from './nulls';
import { columnAt, isText, plainType, scalarOf } from './types';

/** Some rows of one column, and where they go. */
export interface Run {
  data: Data;
  first: number;
  count: number;
  target: Strided;
  /** Whether the row lies within a null list or struct, whose value will replace it. */
  isCovered(row: number): boolean;
}

export type ColumnReader = (run: Run) => void;

const { DataType: Types } = arrow;

/** Throws where the column's type is not the codec's. */
function readerFor(
  type: DataType,
  codec: Codec<unknown>,
  path: string,
  nulls: Nulls,
): ColumnReader {
  const read = Types.isDictionary(type)
    ? dictionaryReader(readerFor(type.dictionary, codec, path, nulls))
    : valueReader(type, codec, path, nulls);
  const replace = nulls.replacerFor(codec, path);
  return (run) => {
    const { data, first, count, target } = run;
    if (first + count > data.length) throw malformed(`${columnAt(path)} is too short`);
    if (data.nullCount === 0) return read(run);
    read({ ...run, isCovered: (row) => !data.getValid(row) || run.isCovered(row) });
    for (let row = first; row < first + count; row++) {
      if (data.getValid(row) || run.isCovered(row)) continue;
      replace(target.view, target.offset + (row - first) * target.stride);
    }
  };
}

/** Reads each member from the child of its name. */
export function membersReader(
  fields: readonly Field[],
  members: readonly Member[],
  path: string,
  nulls: Nulls,
): ColumnReader {
  const positions = new Map<string, number | 'repeated'>();
  for (const [child, { name }] of fields.entries()) {
    positions.set(name, positions.has(name) ? 'repeated' : child);
  }
  const parts = members.map(({ name, offset, codec }) => {
    const inner = joinPath(path, name);
    const child = positions.get(name);
    if (child === undefined) {
      throw malformed(`${columnAt(inner)} is in the codec, but not in the data`);
    }
    if (child === 'repeated') throw malformed(`${columnAt(inner)} is in the data twice`);
    return { child, offset, read: readerFor(fields[child].type, codec, inner, nulls) };
  });
  return (run) => {
    for (const { child, offset, read } of parts) {
      read({ ...run, data: run.data.children[child], target: shifted(run.target, offset) });
    }
  };
}

function valueReader(
  type: DataType,
  codec: Codec<unknown>,
  path: string,
  nulls: Nulls,
): ColumnReader {
  const shape = shapeOf(codec);
  const { size } = codec;
  if (shape?.kind === 'scalar' && shape.name === scalarOf(type)) {
    return shape.name === 'bool' ? bitReader(path) : fixedReader(size, path);
  }
  if (shape?.kind === 'bytes' && Types.isFixedSizeBinary(type) && type.byteWidth === size) {
    return fixedReader(size, path);
  }
  if (shape?.kind === 'utf8' && isText(type)) return textReader(size, path);
  if (shape?.kind === 'struct' && Types.isStruct(type)) {
    return membersReader(type.children, shape.members, path, nulls);
  }
  if (shape?.kind === 'array' && Types.isFixedSizeList(type) && type.listSize === shape.length) {
    const read = readerFor(type.valueType, shape.element, path, nulls);
    return listReader(read, shape.length, shape.element.size);
  }
  const wanted = spell(requireLayout(codec));
  throw malformed(
    `${columnAt(path)} is ${plainType(type)} in the data, but ${wanted} in the codec`,
  );
}

function fixedReader(size: number, path: string): ColumnReader {
  return ({ data, first, count, target }) => {
    const values = bytesOf('table', data.values);
    if (values.length < (first + count) * size) throw malformed(`${columnAt(path)} is too short`);
    copyItems(shifted(strided(values, size), first * size), target, count, size);
  };
}

/** A slice of a column shares its bits, and begins at bit `offset`. */
function bitReader(path: string): ColumnReader {
  return ({ data, first, count, target: { view, offset, stride } }) => {
    const start = data.offset + first;
    if (8 * data.values.length < start + count) throw malformed(`${columnAt(path)} is too short`);
    for (let i = 0; i < count; i++) {
      const bit = start + i;
      view.setUint8(offset + i * stride, (data.values[bit >>> 3] >> (bit & 7)) & 1);
    }
  };
}

function textReader(size: number, path: string): ColumnReader {
  return ({ data: { values, valueOffsets }, first, count, target, isCovered }) => {
    for (let row = first; row < first + count; row++) {
      if (isCovered(row)) continue;
      const [begin, end] = [Number(valueOffsets[row]), Number(valueOffsets[row + 1])];
      if (!(begin >= 0 && begin <= end && end <= values.length)) {
        throw malformed(`${columnAt(path)} has damaged offsets`);
      }
      if (end - begin > size || (end > begin && values[end - 1] === 0)) {
        throw malformed(`${columnAt(path)} has text that utf8(${size}) cannot hold`);
      }
      const at = target.offset + (row - first) * target.stride;
      zeroBytes(target.view, at, size);
      bytesAt(target.view, at, end - begin).set(values.subarray(begin, end));
    }
  };
}

function listReader(read: ColumnReader, length: number, itemSize: number): ColumnReader {
  return ({ data, first, count, target, isCovered }) => {
    for (let row = first; row < first + count; row++) {
      if (isCovered(row)) continue;
      read({
        data: data.children[0],
        first: row * length,
        count: length,
        target: shifted(target, (row - first) * target.stride, itemSize),
        isCovered: () => false,
      });
    }
  };
}

function dictionaryReader(read: ColumnReader): ColumnReader {
  const dictionary = new DictionaryIndex();
  return ({ data, first, count, target, isCovered }) => {
    dictionary.follow(data);
    for (let row = first; row < first + count; row++) {
      if (isCovered(row)) continue;
      const entry = dictionary.find(Number(data.values[row]));
      if (!entry) throw malformed('a key is not in its dictionary');
      const place = shifted(target, (row - first) * target.stride);
      read({ data: entry.part, first: entry.row, count: 1, target: place, isCovered: () => false });
    }
  };
}
