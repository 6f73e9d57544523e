// The two sources of a load: a file, and a table in memory.
import type { FileHandle } from 'node:fs/promises';
import type { Data, RecordBatch, Schema, Table, Vector } from 'apache-arrow';
import { copyIfShared } from '../../codec/memory';
import { invalidArgument } from '../../errors';
import { memoized } from '../../memoized';
import type { InputFile } from '../input-file';
import { blamingData, dataError } from './damage';
import { growInPlace, sharedPrefixLength } from './dictionaries';
import { arrow } from './library';
import { countRows } from './metadata';

/** Rows that can be read batch by batch, more than once. A batch is a struct of all columns. */
export interface Batches {
  readonly schema: Schema;
  readonly rows: number;
  read(): AsyncIterable<Data> | Iterable<Data>;
}

export async function batchesOfFile(file: InputFile): Promise<Batches> {
  async function* read(): AsyncGenerator<Data> {
    try {
      for await (const { data } of await openReader(file)) yield data;
    } catch (error) {
      throw dataError(error);
    }
  }

  const rows = await countRows(file);
  try {
    return { schema: (await openReader(file)).schema, rows, read };
  } catch (error) {
    throw dataError(error);
  }
}

/** The reader gets a handle that it cannot close, so that every pass reads the same file. */
async function openReader(
  file: InputFile,
): Promise<AsyncIterable<RecordBatch> & { schema: Schema }> {
  const handle = {
    fd: -1,
    stat: async () => ({ size: file.size }),
    close: async () => {},
    async read(buffer: Uint8Array, offset: number, wanted: number, position: number) {
      const bytesRead = Math.max(0, Math.min(wanted, file.size - position));
      await file.readInto(buffer.subarray(offset, offset + bytesRead), position);
      return { buffer, bytesRead };
    },
  };
  const reader = await arrow.RecordBatchReader.from(handle as unknown as FileHandle);
  growInPlace(reader.dictionaries);
  return reader.open();
}

export function batchesOfTable(table: Table): Batches {
  // Not `instanceof`: apache-arrow has one class for `require` and another for `import`.
  if (!Array.isArray(table?.batches) || !Array.isArray(table.schema?.fields)) {
    throw invalidArgument('table', 'an Arrow Table', table);
  }
  const batches = blamingData(() => copySharedColumns(table.batches.map(({ data }) => data)));
  return { schema: table.schema, rows: table.numRows, read: () => batches };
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
