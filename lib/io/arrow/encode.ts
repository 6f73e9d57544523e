// From elements to Arrow's batches.
import type {
  Data,
  DataType,
  Dictionary,
  Int32,
  RecordBatch,
  Schema,
  Utf8,
  Vector,
} from 'apache-arrow';
import type { Codec } from '../../codec/codec';
import { type Layout, type LayoutField, requireLayout } from '../../codec/layout';
import { allocateBytes, allocateItems } from '../../codec/memory';
import type { Records } from '../../codec/records';
import { isAllocationFailure, outOfMemory } from '../../errors';
import { memoized } from '../../util/memoized';
import { roundUp } from '../../util/round-up';
import { caster } from '../convert/cast';
import { positionReader } from '../convert/enums';
import { joinPath, placeOf } from '../refusals';
import { copyItems, shifted, type Strided, strided, textLength } from '../strided';
import { arrow } from './library';
import { arrowFieldFor, keyTypeOf, type Target } from './types';

/** Some values of one field. */
interface Values {
  readonly path: string;
  readonly source: Strided;
  readonly length: number;
  /** For a nullable, 1 for each that is null. */
  readonly nulls?: Uint8Array;
}

/** Gives a code to an allocation that fails within apache-arrow. */
export function allocating<R>(make: () => R): R {
  try {
    return make();
  } catch (error) {
    throw isAllocationFailure(error) ? outOfMemory('an Arrow batch', error) : error;
  }
}

function columnsOf(codec: Codec<unknown>): readonly LayoutField[] {
  const layout = requireLayout(codec);
  return layout.kind === 'struct' ? layout.fields : [{ name: 'value', offset: 0, layout }];
}

export function schemaFor(codec: Codec<unknown>, target: Target = { keepsOrder: true }): Schema {
  const fields = columnsOf(codec).map(({ name, layout }) => arrowFieldFor(name, layout, target));
  return new arrow.Schema(fields);
}

export function batchOf<T>(schema: Schema, { codec, bytes, length }: Records<T>): RecordBatch {
  const type = new arrow.Struct(schema.fields);
  const children = childrenOf(type, columnsOf(codec), {
    path: '',
    source: strided(bytes, codec.size),
    length,
  });
  return new arrow.RecordBatch(schema, arrow.makeData({ type, length, children }));
}

function childrenOf(
  type: DataType,
  fields: readonly LayoutField[],
  { path, source, length }: Values,
): Data[] {
  return fields.map(({ name, offset, layout }, i) => {
    const values = { path: joinPath(path, name), source: shifted(source, offset), length };
    return columnOf(type.children[i].type, layout, values);
  });
}

function columnOf(type: DataType, layout: Layout, values: Values): Data {
  const { path, source, length, nulls } = values;
  const make = (parts: object): Data =>
    arrow.makeData({ type, length, ...validityOf(nulls), ...parts });
  switch (layout.kind) {
    case 'nullable':
      return columnOf(type, layout.value, { ...values, nulls: nullsOf(values, layout.value.size) });
    case 'struct':
      return make({ children: childrenOf(type, layout.fields, values) });
    case 'utf8':
      return make(textOf(values, layout.size));
    case 'enum': {
      const keys = allocateItems((type as Dictionary<Utf8, Int32>).indices.ArrayType, length);
      const convert = caster(
        positionReader(layout, placeOf(path)),
        keyTypeOf(layout),
        placeOf(path),
      );
      convert(source, strided(new Uint8Array(keys.buffer), keys.BYTES_PER_ELEMENT), length, nulls);
      return make({ data: keys, dictionary: dictionaryOf(layout.values) });
    }
  }

  const packed = allocateBytes(length * layout.size);
  copyItems(source, strided(packed, layout.size), length, layout.size);
  if (layout.kind === 'array') {
    const { element } = layout;
    const items = { path, source: strided(packed, element.size), length: length * layout.length };
    return make({ child: columnOf(type.children[0].type, element, items) });
  }
  const isBool = layout.kind === 'scalar' && layout.name === 'bool';
  return make({ data: isBool ? packBits(packed) : new type.ArrayType(packed.buffer) });
}

/** A writer sends a dictionary again unless it is the same object. */
const dictionaryOf = memoized((values: readonly string[]): Vector =>
  arrow.vectorFromArray(values as string[], new arrow.Utf8()),
);

function nullsOf({ source: { view, offset, stride }, length }: Values, flagAt: number): Uint8Array {
  const nulls = allocateBytes(length);
  for (let row = 0; row < length; row++) {
    nulls[row] = view.getUint8(offset + row * stride + flagAt) === 0 ? 1 : 0;
  }
  return nulls;
}

function validityOf(nulls: Uint8Array | undefined): { nullCount: number; nullBitmap?: Uint8Array } {
  const nullCount = nulls?.reduce((count, isNull) => count + isNull, 0) ?? 0;
  if (!nulls || nullCount === 0) return { nullCount };
  return { nullCount, nullBitmap: packBits(nulls).map((bits) => ~bits) };
}

/** apache-arrow's `packBools` collects the bytes in a plain array, which a long column overflows. */
function packBits(bools: Uint8Array): Uint8Array {
  const bits = allocateBytes(roundUp(bools.length, 64) / 8);
  for (let i = 0; i < bools.length; i++) {
    if (bools[i] !== 0) bits[i >>> 3] |= 1 << (i & 7);
  }
  return bits;
}

function textOf({ source, length, nulls }: Values, size: number): object {
  const { view, offset, stride } = source;
  const valueOffsets = allocateItems(Int32Array, length + 1);
  const data = allocateBytes(length * size);
  let end = 0;
  for (let row = 0; row < length; row++) {
    const start = offset + row * stride;
    const used = nulls?.[row] ? 0 : textLength(view, start, size);
    for (let i = 0; i < used; i++) data[end++] = view.getUint8(start + i);
    valueOffsets[row + 1] = end;
  }
  return { valueOffsets, data: data.subarray(0, end) };
}
