// The sources of a load that are not files: a table, and any iterable of batches.
import type { Data, Field, RecordBatch, Table, Vector } from 'apache-arrow';
import { copyIfShared } from '../../codec/memory';
import { codedError, invalidArgument } from '../../errors';
import { memoized } from '../../util/memoized';
import { malformed } from '../refusals';
import { type Batch, type Batches, picker } from './batches';
import { blamingData } from './damage';
import { sharedPrefixLength } from './read/dictionaries';
import { columnAt, spellType } from './types';

export type BatchSource = Iterable<RecordBatch> | AsyncIterable<RecordBatch>;

/** Not `instanceof`: apache-arrow has one class for `require` and another for `import`. */
export function isTable(source: unknown): source is Table {
  const { batches, schema } = Object(source) as Partial<Table>;
  return Array.isArray(batches) && Array.isArray(schema?.fields);
}

export function batchesOfTable({ batches, schema: { fields }, numRows }: Table): Batches {
  const copies = blamingData(() => copySharedColumns(batches.map(({ data }) => data)));
  return {
    fields,
    rows: numRows,
    read: (wanted) => blamingData(() => copies.map(picker(fields, wanted))),
    mayHaveNulls: () => true,
    async [Symbol.asyncDispose]() {},
  };
}

export function checkBatchSource(source: unknown, hasCodec: boolean): void {
  const isIterable = Symbol.iterator in Object(source) || Symbol.asyncIterator in Object(source);
  if (typeof source !== 'object' || !isIterable) {
    throw invalidArgument('table', 'an Arrow Table, or an iterable of RecordBatch,', source);
  }
  if (hasCodec) return;
  const cause = 'Expected an Arrow Table for table, or else a codec or into';
  throw codedError('ERR_VMA_INVALID_ARG', `${cause}: an iterable of batches is read only once`);
}

/**
 * They can be read once, and the first one's schema counts for all. Undefined if there are none. A
 * batch is done with before the next is asked for, so an iterator may use its memory again.
 */
export async function batchesOfIterable(source: BatchSource): Promise<Batches | undefined> {
  const list = Array.isArray(source) ? Array.from(source, dataOf) : undefined;
  const copies = list && blamingData(() => copySharedColumns(list));

  async function* iterate(): AsyncGenerator<Data> {
    if (copies) yield* copies;
    else for await (const batch of source) yield dataOf(batch);
  }

  const iterator = iterate();
  const first = await iterator.next();
  if (first.done) return undefined;

  async function* read(wanted: readonly Field[]): AsyncGenerator<Batch> {
    yield pickByName(first.value, wanted);
    for await (const data of iterator) yield pickByName(data, wanted);
  }

  return {
    fields: first.value.type.children,
    rows: list?.reduce((rows, { length }) => rows + length, 0),
    read,
    mayHaveNulls: () => true,
    async [Symbol.asyncDispose]() {
      await iterator.return(undefined);
    },
  };
}

function dataOf(batch: RecordBatch): Data {
  if (Array.isArray(batch?.data?.type?.children)) return batch.data;
  throw invalidArgument('each item of table', 'a RecordBatch', batch);
}

function pickByName(data: Data, wanted: readonly Field[]): Batch {
  const positions = new Map(data.type.children.map(({ name }, position) => [name, position]));
  const children = wanted.map(({ name, type }) => {
    const position = positions.get(name);
    const found = position === undefined ? 'missing' : spellType(data.type.children[position].type);
    if (found === spellType(type)) return data.children[position as number];
    const cause = `${columnAt(name)} is ${spellType(type)} in the first batch, but ${found} in a later one`;
    throw malformed(`${cause}: give all batches one schema`);
  });
  return { length: data.length, children };
}

/**
 * A column may lie in a view that `chunks` or `mappedReadWrite` has lent, whose memory is used again
 * before the load reads it. So columns in shared memory are copied now. The others stay as they are.
 */
function copySharedColumns(batches: readonly Data[]): Data[] {
  // Many batches may have the same buffer, the same dictionary, or the same parts of one.
  const copyBuffer = memoized(copyIfShared<ArrayBufferView>);
  const copyColumn = memoized((data: Data): Data =>
    Object.assign(data.clone(), {
      values: data.values && copyBuffer(data.values),
      valueOffsets: data.valueOffsets && copyBuffer(data.valueOffsets),
      nullBitmap: data.nullBitmap && copyBuffer(data.nullBitmap),
      variadicBuffers: data.variadicBuffers?.map(copyBuffer),
      children: data.children.map(copyColumn),
      dictionary: data.dictionary && copyDictionary(data.dictionary),
    }),
  );
  /** By a dictionary's first part, its latest version, which the next one is likely to extend. */
  const versions = new Map<Data, { parts: readonly Data[]; copies: Data[] }>();
  const copyDictionary = memoized(({ data: parts }: Vector) => {
    const latest = versions.get(parts[0]) ?? { parts: [], copies: [] };
    const known = sharedPrefixLength(parts, latest.parts);
    const copies = latest.copies.slice(0, known);
    for (const part of parts.slice(known)) copies.push(copyColumn(part));
    versions.set(parts[0], { parts, copies });
    // A load needs only the parts, and a real Vector would go through them all again.
    return { data: copies };
  });
  return batches.map(copyColumn);
}
