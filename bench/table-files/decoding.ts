// What the libraries do by themselves: a file becomes Arrow batches in JavaScript, which are dropped.
import { readSync } from 'node:fs';
import { open } from 'node:fs/promises';
import {
  compressionRegistry,
  CompressionType,
  type RecordBatch,
  RecordBatchReader,
} from 'apache-arrow';
import type * as Parquet from 'parquet-wasm/node' with { 'resolution-mode': 'import' };

/* eslint-disable @typescript-eslint/no-require-imports -- These have no types that fit. */
const lz4 = require('@foxglove/wasm-lz4');
const zstd = require('@foxglove/wasm-zstd');
const { ParquetFile }: typeof Parquet = require('parquet-wasm');
/* eslint-enable @typescript-eslint/no-require-imports */

const PARQUET_BATCH_ROWS = 2 ** 14;
/** apache-arrow doesn't tell a decompressor the size. It lies just before the bytes. */
const SIZE_BYTES = 8;

export class Decoded {
  rows = 0;
  /** The last batch that has rows. */
  last: RecordBatch | undefined;

  add(batch: RecordBatch): void {
    this.rows += batch.numRows;
    if (batch.numRows > 0) this.last = batch;
  }
}

export async function decodeArrow(path: string): Promise<Decoded> {
  await Promise.all([lz4.isLoaded, zstd.isLoaded]);
  const sizeOf = ({ buffer, byteOffset }: Uint8Array): number =>
    Number(new DataView(buffer).getBigInt64(byteOffset - SIZE_BYTES, true));
  compressionRegistry.set(CompressionType.LZ4_FRAME, { decode: (it) => lz4(it, sizeOf(it)) });
  compressionRegistry.set(CompressionType.ZSTD, {
    decode: (it) => zstd.decompress(it, sizeOf(it)),
  });
  await using file = await open(path);
  const decoded = new Decoded();
  for await (const batch of await RecordBatchReader.from(file)) decoded.add(batch);
  return decoded;
}

export async function decodeParquet(path: string): Promise<Decoded> {
  await using file = await open(path);
  const slice = (start: number, end: number): unknown => ({
    async arrayBuffer() {
      const bytes = new Uint8Array(end - start);
      readSync(file.fd, bytes, 0, bytes.length, start);
      return bytes.buffer;
    },
  });
  // Node's own Blob of a file ends at 4 GiB.
  using parquet = await ParquetFile.fromFile({ size: (await file.stat()).size, slice } as Blob);
  const decoded = new Decoded();
  for await (const batch of await parquet.stream({ batchSize: PARQUET_BATCH_ROWS })) {
    const stream = (batch as Parquet.RecordBatch).intoIPCStream();
    for (const part of RecordBatchReader.from(stream)) decoded.add(part);
  }
  return decoded;
}
