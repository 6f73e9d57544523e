// Makes the files that the library reads but doesn't write.
const fs = require('node:fs');
const zstd = require('@foxglove/wasm-zstd');
const arrow = require('apache-arrow');

const { CompressionType } = arrow;

/** An LZ4 frame with one block, which is stored as it is. */
function lz4Frame(bytes) {
  const head = Buffer.from([0x04, 0x22, 0x4d, 0x18, 0x60, 0x70, 0x73, 0, 0, 0, 0]);
  head.writeUInt32LE(2 ** 31 + bytes.length, 7);
  return Buffer.concat([head, bytes, Buffer.alloc(4)]);
}

const METHODS = {
  lz4: { type: CompressionType.LZ4_FRAME, encode: lz4Frame },
  zstd: { type: CompressionType.ZSTD, encode: (bytes) => zstd.compress(bytes) },
};

/**
 * A compressed IPC stream. apache-arrow's own gives each buffer's compressed size where the format
 * wants the plain one. `sizeOf(size, n)` is what the n-th buffer of a message says that it holds.
 */
async function compressedIpc(table, method, sizeOf = (size) => size) {
  await zstd.isLoaded;
  const { type, encode } = METHODS[method];
  arrow.compressionRegistry.set(type, { encode });
  const writer = new arrow.RecordBatchStreamWriter({ compressionType: type });
  writer._compressBodyBuffers = (plain) => {
    const body = { byteLength: 0, bufferRegions: [], buffers: [] };
    for (const [n, { buffer, byteOffset, byteLength }] of plain.entries()) {
      const size = BigInt64Array.of(BigInt(sizeOf(byteLength, n)));
      const bytes = encode(new Uint8Array(buffer, byteOffset, byteLength));
      body.buffers.push(new Uint8Array(size.buffer), bytes);
      body.bufferRegions.push({ offset: body.byteLength, length: 8 + bytes.length });
      body.byteLength += 8 + Math.ceil(bytes.length / 8) * 8;
    }
    return body;
  };
  return writer.writeAll(table).toUint8Array(true);
}

/** `tensors` has `{ dtype, shape, data }` by name. Anything else in a tensor goes into the header. */
function safetensors(tensors) {
  const header = { __metadata__: { format: 'pt' } };
  const bodies = [];
  let end = 0;
  for (const [name, { data, ...entry }] of Object.entries(tensors)) {
    header[name] = { data_offsets: [end, end + data.byteLength], ...entry };
    bodies.push(new Uint8Array(data.buffer));
    end += data.byteLength;
  }
  const text = Buffer.from(JSON.stringify(header));
  const length = BigUint64Array.of(BigInt(text.length));
  return Buffer.concat([new Uint8Array(length.buffer), text, ...bodies]);
}

/** Gives a function that writes a file into a temporary folder, and returns its path. */
function writingInto(pathOf) {
  return (name, bytes) => {
    fs.writeFileSync(pathOf(name), bytes);
    return pathOf(name);
  };
}

/** Runs SQL in a DuckDB of its own, and gives the rows of the last statement. */
async function duckDb(sql) {
  const { DuckDBInstance } = require('@duckdb/node-api');
  const settings = { threads: '1', autoinstall_known_extensions: 'false' };
  const instance = await DuckDBInstance.create(':memory:', settings);
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(sql)).getRowObjectsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

module.exports = { compressedIpc, duckDb, safetensors, writingInto };
