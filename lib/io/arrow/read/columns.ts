// Copies the rows of Arrow's columns into elements: their nulls, and the columns within them.
import type { DataType, Field } from 'apache-arrow';
import type { Codec } from '../../../codec/codec';
import { type Member, scalarNameOf, shapeOf } from '../../../codec/definition';
import { describeBriefly } from '../../../codec/describe/describe';
import { allocateBytes, viewOf } from '../../../codec/memory';
import { badValue } from '../../convert/bad-value';
import { isNumberType } from '../../convert/cast';
import { requireDefault, type Rules, typeMismatch } from '../../convert/rules';
import { joinPath, malformed } from '../../refusals';
import { copyItem, fillItems, itemsIn, shifted, type Strided } from '../../strided';
import type { Batch } from '../batches';
import { arrow } from '../library';
import { columnAt, isList, scalarOf, spellType } from '../types';
import { type ColumnReader, NULL, nullsOf, type Rows, Spans } from './buffers';
import { DictionaryIndex, keysOf, missingKey } from './dictionaries';
import type { Nulls } from './nulls';
import { valueReader } from './values';

export type ReadRules = Rules & { readonly nulls: Nulls };
/** Reads a struct column, or a whole batch. */
export type MembersReader = (rows: Omit<Rows, 'data'> & { data: Batch }, target: Strided) => void;

/** A dictionary's first entries are kept as they were converted, in up to this many bytes. */
const CONVERTED_BYTES = 2 ** 20;

const { DataType: Types } = arrow;

/** Reads each member from the child of its name. Throws where a child's type is not the codec's. */
export function membersReader(
  fields: readonly Field[],
  members: readonly Member[],
  path: string,
  rules: ReadRules,
): MembersReader {
  const positions = new Map<string, number | 'repeated'>();
  for (const [child, { name }] of fields.entries()) {
    positions.set(name, positions.has(name) ? 'repeated' : child);
  }
  const parts = members.map(({ name, offset, codec }): MembersReader => {
    const inner = joinPath(path, name);
    const child = positions.get(name);
    if (child === 'repeated') {
      throw malformed(`${columnAt(inner)} is in the data twice: rename one of them`);
    }
    if (child === undefined) {
      const fill = requireDefault(rules, inner, columnAt(inner));
      rules.nulls.allow(inner);
      return ({ count }, target) => fill(shifted(target, offset), count);
    }
    const read = readerFor(fields[child].type, codec, inner, rules);
    return ({ data, first, count, skip }, target) =>
      read({ data: data.children[child], first, count, skip }, shifted(target, offset));
  });
  return (rows, target) => {
    for (const read of parts) read(rows, target);
  };
}

function readerFor(
  type: DataType,
  codec: Codec<unknown>,
  path: string,
  rules: ReadRules,
): ColumnReader {
  const read = readerOfValues(type, codec, path, rules);
  const replace = rules.nulls.replacerFor(codec, path);
  return (rows, target) => {
    const skip = nullsOf(rows, path);
    if (!skip) return read(rows, target);
    const { data, first, count } = rows;
    read({ data, first, count, skip }, target);
    for (let i = 0; i < count; i++) {
      if (skip[i] === NULL) replace(target.view, target.offset + i * target.stride);
    }
  };
}

/** Leaves the column's own nulls to its caller. */
function readerOfValues(
  type: DataType,
  codec: Codec<unknown>,
  path: string,
  rules: ReadRules,
): ColumnReader {
  const shape = shapeOf(codec);
  if (Types.isNull(type)) return () => {};
  if (Types.isDictionary(type)) {
    return dictionaryReader(readerFor(type.dictionary, codec, path, rules), codec.size, path);
  }
  if (shape?.kind === 'nullable') {
    const read = readerOfValues(type, shape.value, path, rules);
    return (rows, target) => {
      read(rows, target);
      fillItems(shifted(target, shape.value.size), rows.count, 1);
    };
  }
  if (shape?.kind === 'struct' && Types.isStruct(type)) {
    return membersReader(type.children, shape.members, path, rules);
  }
  if (shape?.kind === 'array') {
    const { element, length } = shape;
    if (isList(type) || (Types.isFixedSizeList(type) && type.listSize === length)) {
      const read = readerFor(type.children[0].type, element, path, rules);
      return listReader(read, length, element.size, path);
    }
  }
  const read = valueReader(type, codec, path, rules.cast);
  if (read) return read;
  const isNumber = Types.isDecimal(type) || isNumberType(scalarOf(type));
  throw typeMismatch(columnAt(path), {
    found: spellType(type),
    wanted: describeBriefly(codec),
    areNumbers: isNumber && isNumberType(scalarNameOf(codec)),
  });
}

function listReader(
  read: ColumnReader,
  length: number,
  itemSize: number,
  path: string,
): ColumnReader {
  return (rows, target) => {
    const [data] = rows.data.children;
    const spans = new Spans(rows, path);
    for (let i = 0; i < rows.count; i++) {
      if (rows.skip?.[i]) continue;
      spans.find(rows.first + i);
      const count = spans.end - spans.begin;
      if (count !== length) {
        const cause = `${columnAt(path)} has a list of ${count} items, where the codec has ${length}`;
        throw badValue(target, i, `${cause}: all lists must have that length`);
      }
      const items = shifted(target, i * target.stride, itemSize);
      read({ data, first: spans.begin, count, skip: undefined }, items);
    }
  };
}

function dictionaryReader(read: ColumnReader, size: number, path: string): ColumnReader {
  const dictionary = new DictionaryIndex();
  const capacity = itemsIn(CONVERTED_BYTES, size);
  const converted = viewOf(allocateBytes(capacity * size));
  const isConverted = allocateBytes(capacity);
  /** No key from this one on is marked as converted. */
  let marked = 0;

  return ({ data, first, count, skip }, target) => {
    const { firstKey } = dictionary.follow(data);
    if (firstKey < marked) isConverted.fill(0, firstKey, marked);
    marked = Math.min(dictionary.length, capacity);
    const keys = keysOf(data, first, count, path);
    const { view, stride } = target;
    for (let i = 0, at = target.offset; i < count; i++, at += stride) {
      if (skip?.[i]) continue;
      const key = keys[i];
      if (isConverted[key] === 1) {
        if (size === 1) view.setUint8(at, converted.getUint8(key));
        else copyItem(converted, key * size, view, at, size);
        continue;
      }
      const entry = dictionary.find(key);
      if (!entry) throw missingKey(path);
      const place = shifted(target, i * target.stride);
      read({ data: entry.part, first: entry.row, count: 1, skip: undefined }, place);
      if (key >= capacity) continue;
      copyItem(view, at, converted, key * size, size);
      isConverted[key] = 1;
    }
  };
}
