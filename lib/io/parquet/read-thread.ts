// The thread that reads one Parquet file with parquet-wasm, and hands on its rows as Arrow IPC.
import { readSync } from 'node:fs';
import { allocateBytes } from '../../codec/memory';
import { BodyPool } from '../arrow/ipc/body-pool';
import { malformed } from '../refusals';
import { serve } from '../thread';
import { loadLibrary, type Parquet } from './library';
import { capMemory } from './memory-cap';

/** A batch has about this many bytes, going by the sizes in the footer. */
const BATCH_BYTES = 2 ** 20;
/** The footer's sizes are of encoded values, which may be far smaller than Arrow's. */
const MIN_VALUE_BYTES = 8;
/** Long text that repeats takes next to nothing in the file. */
const MAX_BATCH_ROWS = 2 ** 14;

interface OpenFile {
  fd: number;
  size: number;
}

let file: Parquet.ParquetFile;
let groups: Parquet.RowGroupMetaData[];
let batches: AsyncGenerator<Uint8Array>;

const service = {
  /** Returns the schema as an IPC stream, and the number of rows. */
  async open({ fd, size }: OpenFile): Promise<{ schema: Uint8Array; rows: number }> {
    const { ParquetFile, wasmMemory } = loadLibrary();
    file = await ParquetFile.fromFile(blobOf(fd, size));
    using metadata = file.metadata();
    groups = metadata.rowGroups();
    capMemory(wasmMemory(), groups, size);
    const rows = groups.reduce((sum, group) => sum + group.numRows(), 0);
    return { schema: file.schema().intoIPCStream(), rows };
  },

  /** Begins a pass over these columns. */
  start(columns: string[]): void {
    batches = batchesOf(columns);
  },

  /**
   * The next batch as an IPC stream of its own, or undefined at the end. It lies in `room`, which is
   * shared memory, or else in larger shared memory. New memory for each would cost the other thread
   * as much in garbage collection as its work on the batch.
   */
  async next(room: Uint8Array | undefined): Promise<Uint8Array | undefined> {
    const { value: stream, done } = await batches.next();
    if (done) return undefined;
    const pool = new BodyPool();
    if (room) pool.giveBack(room);
    const copy = pool.take(stream.length);
    copy.set(stream);
    return copy;
  },
};

export type ParquetReader = typeof service;

async function* batchesOf(columns: string[]): AsyncGenerator<Uint8Array> {
  for (const [index, group] of groups.entries()) {
    if (group.numRows() === 0) continue;
    const rowBytes = plainBytesOf(group, new Set(columns)) / group.numRows();
    const batchSize = Math.min(Math.ceil(BATCH_BYTES / rowBytes), MAX_BATCH_ROWS);
    for await (const batch of await file.stream({ rowGroups: [index], columns, batchSize })) {
      yield (batch as Parquet.RecordBatch).intoIPCStream();
    }
  }
}

function plainBytesOf(group: Parquet.RowGroupMetaData, columns: ReadonlySet<string>): number {
  let bytes = 0;
  for (let index = 0; index < group.numColumns(); index++) {
    using chunk = group.column(index);
    if (!columns.has(chunk.columnPath()[0])) continue;
    bytes += Math.max(chunk.uncompressedSize(), chunk.numValues() * MIN_VALUE_BYTES);
  }
  return Math.max(bytes, group.numRows());
}

/** As much of a Blob as the library uses. Node's own would open the path again, and ends at 4 GiB. */
function blobOf(fd: number, size: number): Blob {
  function read(start: number, end: number): ArrayBuffer {
    if (!(start >= 0 && start <= end && end <= size)) {
      throw malformed('its footer points past the end of the file');
    }
    const bytes = allocateBytes(end - start);
    for (let done = 0; done < bytes.length;) {
      const count = readSync(fd, bytes, done, bytes.length - done, start + done);
      if (count === 0) throw malformed('the file became too short while it was being read');
      done += count;
    }
    return bytes.buffer as ArrayBuffer;
  }
  const slice = (start: number, end: number): unknown => ({
    arrayBuffer: async () => read(start, end),
  });
  return { size, slice } as Blob;
}

serve(service);
