// Chooses the profile for a column's type, and has those of numbers, lists and structs.
import type { DataType, Decimal, Field } from 'apache-arrow';
import { arrayOf, bytes } from '../../../codec/array-of';
import type { Codec } from '../../../codec/codec';
import { shapeOf } from '../../../codec/definition';
import { nullable } from '../../../codec/derived/nullable';
import { bool, f64, i64, scalarNamed, timeCodec } from '../../../codec/scalars';
import { structOf } from '../../../codec/struct/struct';
import { joinPath, malformed, representing, unsupported } from '../../refusals';
import { arrow } from '../library';
import { itemsOf, NULL, nullsOf, type Rows, Spans } from '../read/buffers';
import { digitsAt, lostDigits, sizeOfDecimal, survivesAsFloat } from '../read/decimals';
import { DictionaryIndex, keysOf, missingKey } from '../read/dictionaries';
import { columnAt, isBinary, isList, isText, scalarOf, timeOf } from '../types';
import { type Derivation, noCodecFor, type Profile } from './profile';
import { binaryProfile, textDictionaryProfile, textProfile } from './strings';

/** A profile together with its column's nulls. */
export interface Column {
  readonly field: Field;
  readonly needsValues: boolean;
  add(rows: Rows): void;
  /** `liesInNull` says that a struct around it has nulls, which are kept as nulls of its fields. */
  codec(liesInNull: boolean): Codec<unknown>;
}

const { DataType: Types } = arrow;

/** Refuses a type that no codec holds, whatever its values. */
export function columnsOf(fields: readonly Field[], path: string, how: Derivation): Column[] {
  if (fields.some(({ name }) => typeof name !== 'string')) throw malformed('a column has no name');
  return fields.map((field) => columnOf(field, joinPath(path, field.name), how));
}

export function structOfColumns(
  columns: readonly Column[],
  path: string,
  hasNulls: boolean,
): Codec<unknown> {
  const members = columns.map((column) => [column.field.name, column.codec(hasNulls)] as const);
  const cure = 'choose others with `columns`';
  return representing(
    path ? columnAt(path) : 'these columns',
    () => structOf(members, false),
    cure,
  );
}

function columnOf(field: Field, path: string, how: Derivation): Column {
  const profile = withNulls(profileOf(field.type, path, how), path);

  function codecOf(liesInNull: boolean): Codec<unknown> {
    const hasNulls = liesInNull || profile.hasHiddenNulls();
    const standIn = hasNulls ? how.nulls.standInFor(path) : undefined;
    const keepsNulls = hasNulls && standIn === undefined;
    const codec = profile.codec(standIn, keepsNulls);
    const kind = shapeOf(codec)?.kind;
    // A null list is refused when it is read: nullable items would be no vector any more.
    return keepsNulls && kind !== 'array' && kind !== 'struct' ? nullable(codec) : codec;
  }

  return {
    field,
    needsValues: profile.needsValues,
    add: profile.add,
    codec: (liesInNull) =>
      representing(columnAt(path), () => codecOf(liesInNull), 'leave it out with `columns`'),
  };
}

/** Finds the column's nulls for `profile`, and reports them as hidden ones. */
function withNulls(profile: Profile, path: string): Required<Profile> {
  let hasNulls = false;
  return {
    ...profile,
    add(rows) {
      const skip = nullsOf(rows, path);
      hasNulls ||= skip?.includes(NULL) ?? false;
      profile.add(skip ? { ...rows, skip } : rows);
    },
    hasHiddenNulls: () => hasNulls || (profile.hasHiddenNulls?.() ?? false),
  };
}

function profileOf(type: DataType, path: string, how: Derivation): Profile {
  const scalar = scalarOf(type);
  if (scalar) {
    const time = how.keepsTimes ? timeOf(type) : undefined;
    return fixed(() => (time ? timeCodec(scalar, time) : scalarNamed(scalar)));
  }
  if (Types.isNull(type)) return { ...fixed(() => bool), needsValues: true };
  if (Types.isFixedSizeBinary(type)) return fixed(() => bytes(type.byteWidth));
  if (isText(type)) return textProfile(path, how);
  if (isBinary(type)) return binaryProfile(path, how);
  if (Types.isDecimal(type)) return decimalProfile(type, path);
  if (Types.isStruct(type)) return structProfile(columnsOf(type.children, path, how), path);
  if (Types.isDictionary(type)) {
    if (isText(type.dictionary)) return textDictionaryProfile(type, path, how);
    return dictionaryProfile(withNulls(profileOf(type.dictionary, path, how), path), path);
  }
  const listSize = Types.isFixedSizeList(type) ? type.listSize : undefined;
  if (listSize === undefined && !isList(type)) throw noCodecFor(path, `has the type ${type}`);
  return listProfile(columnOf(type.children[0], path, how), listSize, path);
}

function fixed(codec: () => Codec<unknown>): Profile {
  return { needsValues: false, add() {}, codec };
}

function structProfile(columns: readonly Column[], path: string): Profile {
  return {
    needsValues: columns.some(({ needsValues }) => needsValues),
    add(rows) {
      columns.forEach((column, child) => column.add({ ...rows, data: rows.data.children[child] }));
    },
    codec: (_, keepsNulls) => structOfColumns(columns, path, keepsNulls),
  };
}

function listProfile(items: Column, listSize: number | undefined, path: string): Profile {
  let length = listSize;
  return {
    needsValues: listSize === undefined || items.needsValues,
    add(rows) {
      const [data] = rows.data.children;
      const spans = new Spans(rows, path);
      // Lists that follow one another are passed on together.
      let [first, end] = [0, 0];
      for (let i = 0; i < rows.count; i++) {
        if (rows.skip?.[i]) continue;
        spans.find(rows.first + i);
        const found = spans.end - spans.begin;
        if (found !== (length ??= found)) {
          const fault = `is a List with both ${length} and ${found} items in a row`;
          throw noCodecFor(path, fault, 'pad the lists to one length');
        }
        if (spans.begin !== end) {
          items.add({ data, first, count: end - first, skip: undefined });
          first = spans.begin;
        }
        end = spans.end;
      }
      items.add({ data, first, count: end - first, skip: undefined });
    },
    codec() {
      if (!length) throw noCodecFor(path, 'is a List without any items', 'pass a `codec`');
      return arrayOf(items.codec(false), length);
    },
  };
}

function decimalProfile(type: Decimal, path: string): Profile {
  const { scale } = type;
  const size = sizeOfDecimal(type);
  let fitsInteger = scale === 0;
  /** The first value that an f64 would change. */
  let tooPrecise: number | bigint | undefined;
  return {
    needsValues: true,
    add(rows) {
      const { view, offset } = itemsOf(rows, size, path);
      for (let i = 0; i < rows.count; i++) {
        if (rows.skip?.[i]) continue;
        const digits = digitsAt(view, offset + i * size, size);
        fitsInteger &&= typeof digits === 'number' || BigInt.asIntN(64, digits) === digits;
        if (tooPrecise === undefined && !survivesAsFloat(digits, scale)) tooPrecise = digits;
      }
    },
    codec() {
      if (fitsInteger) return i64;
      if (tooPrecise === undefined) return f64;
      throw unsupported(lostDigits(columnAt(path), tooPrecise, scale));
    },
  };
}

/** For values other than text. Only the entries that are used count. */
function dictionaryProfile(entries: Required<Profile>, path: string): Profile {
  const dictionary = new DictionaryIndex();
  return {
    ...entries,
    add({ data, first, count, skip }) {
      dictionary.follow(data);
      const keys = keysOf(data, first, count, path);
      for (let i = 0; i < count; i++) {
        if (skip?.[i]) continue;
        const entry = dictionary.find(keys[i]);
        if (!entry) throw missingKey(path);
        entries.add({ data: entry.part, first: entry.row, count: 1, skip: undefined });
      }
    },
  };
}
