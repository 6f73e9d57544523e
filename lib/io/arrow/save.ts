import type { Data, DataType, RecordBatch, Schema, Table } from 'apache-arrow';
import type { Range } from '../../array/options';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { checkChoice, checkOptions } from '../../checks';
import type { Codec } from '../../codec/codec';
import { type Layout, type LayoutField, requireLayout } from '../../codec/layout';
import { allocateBytes, allocateItems, joinBytes } from '../../codec/memory';
import { isRecords, type Records } from '../../codec/records';
import { invalidArgument, isAllocationFailure, outOfMemory } from '../../errors';
import { roundUp } from '../../round-up';
import { checkArray, type Progress } from '../options';
import { checkPath } from '../paths';
import { save, SAVE_OPTIONS } from '../save';
import { copyItems, itemsIn, runsOf, shifted, type Strided, strided, textLength } from '../strided';
import { arrow } from './library';
import { arrowFieldFor } from './types';

/** A batch is put together in one turn of the event loop. */
const SAVED_BATCH_BYTES = 2 ** 20;
/** A column of text counts its bytes in 31 bits. */
const TABLE_BATCH_BYTES = 2 ** 30;

/**
 * A copy of the records as a table. A struct's fields are its columns; any other element is the one
 * column `value`.
 */
export function toArrow<T>(records: Records<T>): Table {
  if (!isRecords(records)) throw invalidArgument('records', 'Records', records);
  const schema = schemaFor(records.codec);
  const runs = [...runsOf(records.length, itemsIn(TABLE_BATCH_BYTES, records.codec.size))];
  const batches = runs.map(([start, count]) =>
    allocating(() => batchOf(schema, records.subarray(start, start + count))),
  );
  return new arrow.Table(schema, batches);
}

/**
 * Saves the array, or a range of it, in Arrow's IPC format: by default as a file, which can be read
 * at random. It makes the same promises as `saveNpy`.
 */
export async function saveArrow<T>(
  array: VirtualMultiArray<T>,
  path: string | URL,
  options?: Range & Progress & { format?: 'file' | 'stream' },
): Promise<void> {
  checkArray(array);
  const given = { ...checkOptions('options', options, [...SAVE_OPTIONS, 'format']) };
  const format = checkChoice('format', given.format ?? 'file', ['file', 'stream']);
  const schema = schemaFor(array.codec);

  const pieces: Uint8Array[] = [];
  const sink = new arrow.AsyncByteQueue();
  sink.write = (bytes) => void pieces.push(bytes as Uint8Array);
  const Writer = format === 'file' ? arrow.RecordBatchFileWriter : arrow.RecordBatchStreamWriter;
  const writer = new Writer();
  const written = (write: () => unknown): Uint8Array[] => {
    allocating(write);
    return [joinBytes(pieces.splice(0))];
  };

  return save(array, checkPath(path), given, () => ({
    chunkBytes: SAVED_BATCH_BYTES,
    head: written(() => writer.reset(sink, schema)),
    body: (records) => written(() => writer.write(batchOf(schema, records))),
    tail: () => written(() => writer.finish()),
  }));
}

/** Gives a code to an allocation that fails within apache-arrow. */
function allocating<R>(make: () => R): R {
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

function schemaFor(codec: Codec<unknown>): Schema {
  return new arrow.Schema(columnsOf(codec).map(({ name, layout }) => arrowFieldFor(name, layout)));
}

function batchOf<T>(schema: Schema, { codec, bytes, length }: Records<T>): RecordBatch {
  const type = new arrow.Struct(schema.fields);
  const children = childrenOf(type, columnsOf(codec), strided(bytes, codec.size), length);
  return new arrow.RecordBatch(schema, arrow.makeData({ type, length, children }));
}

function childrenOf(
  type: DataType,
  fields: readonly LayoutField[],
  source: Strided,
  length: number,
): Data[] {
  return fields.map(({ offset, layout }, i) =>
    columnOf(type.children[i].type, layout, shifted(source, offset), length),
  );
}

function columnOf(type: DataType, layout: Layout, source: Strided, length: number): Data {
  const make = (parts: object): Data => arrow.makeData({ type, length, nullCount: 0, ...parts });
  if (layout.kind === 'struct') {
    return make({ children: childrenOf(type, layout.fields, source, length) });
  }
  if (layout.kind === 'utf8') return make(textOf(source, length, layout.size));

  const packed = allocateBytes(length * layout.size);
  copyItems(source, strided(packed, layout.size), length, layout.size);
  if (layout.kind === 'array') {
    const items = strided(packed, layout.element.size);
    const child = columnOf(type.children[0].type, layout.element, items, length * layout.length);
    return make({ child });
  }
  const isBool = layout.kind === 'scalar' && layout.name === 'bool';
  return make({ data: isBool ? packBits(packed) : new type.ArrayType(packed.buffer) });
}

/** apache-arrow's `packBools` collects the bytes in a plain array, which a long column overflows. */
function packBits(bools: Uint8Array): Uint8Array {
  const bits = allocateBytes(roundUp(bools.length, 64) / 8);
  for (let i = 0; i < bools.length; i++) {
    if (bools[i] !== 0) bits[i >>> 3] |= 1 << (i & 7);
  }
  return bits;
}

function textOf({ view, offset, stride }: Strided, length: number, size: number): object {
  const valueOffsets = allocateItems(Int32Array, length + 1);
  const data = allocateBytes(length * size);
  let end = 0;
  for (let row = 0; row < length; row++) {
    const start = offset + row * stride;
    const used = textLength(view, start, size);
    for (let i = 0; i < used; i++) data[end++] = view.getUint8(start + i);
    valueOffsets[row + 1] = end;
  }
  return { valueOffsets, data: data.subarray(0, end) };
}
