// The thread that makes one Parquet file with parquet-wasm, of batches that come as Arrow IPC.
import { joinBytes } from '../../codec/memory';
import { serve } from '../thread';
import { loadLibrary, type Parquet } from './library';

/** A row group is kept in RAM until it is whole. */
const ROW_GROUP = { rows: 2 ** 20, bytes: 64 * 2 ** 20 };

const output: Uint8Array[] = [];
let input: WritableStreamDefaultWriter<Parquet.RecordBatch>;
let written: Promise<void>;

/** `add` and `end` return the file's next bytes, which may be none. */
const service = {
  async start(compression: keyof typeof Parquet.Compression): Promise<void> {
    const { Compression, transformParquetStream, WriterPropertiesBuilder } = loadLibrary();
    const properties = new WriterPropertiesBuilder()
      .setCompression(Compression[compression])
      .setMaxRowGroupSize(ROW_GROUP.rows)
      .setMaxRowGroupBytes(ROW_GROUP.bytes)
      .build();
    const { readable, writable } = new TransformStream<Parquet.RecordBatch, Parquet.RecordBatch>();
    input = writable.getWriter();
    // A failure here is unhandled until `end`, which ends the thread and so fails the save.
    written = transformParquetStream(readable, properties).then(async (pieces) => {
      for await (const piece of pieces) output.push(piece);
    });
  },

  async add(stream: Uint8Array): Promise<ArrayBuffer> {
    using table = loadLibrary().Table.fromIPCStream(stream);
    for (const batch of table.recordBatches()) await input.write(batch);
    return takeOutput();
  },

  async end(): Promise<ArrayBuffer> {
    await input.close();
    await written;
    return takeOutput();
  },
};

export type ParquetWriter = typeof service;

function takeOutput(): ArrayBuffer {
  return joinBytes(output.splice(0)).buffer as ArrayBuffer;
}

serve(service);
