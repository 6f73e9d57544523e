// Walks an IPC file's messages without their bodies. That gives the row count before any VRAM is
// taken, and finds two faults that apache-arrow doesn't check for. It would read big-endian data
// wrongly, and would loop for as long as a damaged list's length says. A list is checked by reading
// it, so some results here go unused.
import type { InputFile } from '../input-file';
import { malformed, unsupported } from '../refusals';
import { Table } from './flatbuffer';

const FILE_MAGIC = 'ARROW1';
const CONTINUATION = -1;
const COMPRESSIONS = ['LZ4', 'ZSTD'];

// The numbers of the fields and union members that are read, as in Arrow's .fbs files.
const MESSAGE = { headerType: 1, header: 2, bodyLength: 3, metadata: 4 };
const HEADER_TYPE = { schema: 1, dictionary: 2, batch: 3 };
const SCHEMA = { endianness: 0, fields: 1, metadata: 2 };
const FIELD = { children: 5, metadata: 6 };
const DICTIONARY = { data: 1 };
const BATCH = { length: 0, nodes: 1, buffers: 2, compression: 3, variadicCounts: 4 };
const COMPRESSION = { codec: 0 };
const FOOTER = { schema: 1, dictionaries: 2, batches: 3, metadata: 4 };
const BLOCK_BYTES = 24;

interface Message {
  type: number;
  header: Table | undefined;
  end: number;
}

export async function countRows(file: InputFile): Promise<number> {
  const start = (await file.read('the header', 0, 8)).toString('latin1');
  if (start.startsWith('PAR1')) throw malformed('it is a Parquet file, not Arrow IPC');
  try {
    return await (start.startsWith(FILE_MAGIC) ? countInFile(file) : countInStream(file));
  } catch (error) {
    if ((error as Error).name !== 'RangeError') throw error;
    throw malformed('it is not Arrow IPC, or its metadata is damaged');
  }
}

async function countInFile(file: InputFile): Promise<number> {
  const tailStart = file.size - 4 - FILE_MAGIC.length;
  const tail = await file.read('the footer', tailStart, file.size - tailStart);
  if (tail.toString('latin1', 4) !== FILE_MAGIC)
    throw malformed('it is cut short: it has no footer');
  const length = tail.readInt32LE(0);
  const footer = new Table(await file.read('the footer', tailStart - length, length));
  footer.tables(FOOTER.metadata);
  checkSchema(footer.table(FOOTER.schema));
  let rows = 0;
  for (const [list, type] of [
    [FOOTER.dictionaries, HEADER_TYPE.dictionary],
    [FOOTER.batches, HEADER_TYPE.batch],
  ]) {
    for (const start of footer.firstWords(list, BLOCK_BYTES)) {
      const message = await readMessage(file, start);
      // apache-arrow would try such a block again for ever.
      if (message?.type !== type) throw malformed('its footer points to where no batch is');
      rows += rowsOf(message);
    }
  }
  return rows;
}

async function countInStream(file: InputFile): Promise<number> {
  let message = await readMessage(file, 0);
  checkSchema(message?.type === HEADER_TYPE.schema ? message.header : undefined);
  let rows = 0;
  while (message && message.end < file.size) {
    message = await readMessage(file, message.end);
    rows += rowsOf(message);
  }
  return rows;
}

/** Undefined at the stream's end mark. Old streams have no continuation word. */
async function readMessage(file: InputFile, position: number): Promise<Message | undefined> {
  const wordAt = async (at: number): Promise<number> =>
    (await file.read('a message', at, 4)).readInt32LE(0);
  const start = position + ((await wordAt(position)) === CONTINUATION ? 8 : 4);
  const length = await wordAt(start - 4);
  if (length === 0) return undefined;
  if (position === 0 && !(length > 0 && start + length <= file.size)) {
    throw malformed('it is not Arrow IPC, or it is cut short within its schema');
  }
  const message = new Table(await file.read('a message', start, length));
  message.tables(MESSAGE.metadata);
  const bodyLength = message.integer(MESSAGE.bodyLength, 8);
  if (bodyLength < 0) throw malformed('a message has a negative length');
  const end = start + length + bodyLength;
  file.require('a batch', end);
  return {
    type: message.integer(MESSAGE.headerType, 1),
    header: message.table(MESSAGE.header),
    end,
  };
}

function checkSchema(schema: Table | undefined): void {
  if (!schema) throw malformed('it is not Arrow IPC: it has no schema');
  if (schema.integer(SCHEMA.endianness, 2) !== 0) throw unsupported('its byte order is big-endian');
  schema.tables(SCHEMA.metadata);
  schema.tables(SCHEMA.fields).forEach(checkField);
}

function checkField(field: Table): void {
  field.tables(FIELD.metadata);
  field.tables(FIELD.children).forEach(checkField);
}

/** Also refuses a compressed batch or dictionary. */
function rowsOf(message: Message | undefined): number {
  if (!message) return 0;
  const { type, header } = message;
  const batch = type === HEADER_TYPE.dictionary ? header?.table(DICTIONARY.data) : header;
  if (!batch || (type !== HEADER_TYPE.dictionary && type !== HEADER_TYPE.batch)) {
    throw malformed('it has a message that is neither a batch nor a dictionary');
  }
  const codec = batch.table(BATCH.compression)?.integer(COMPRESSION.codec, 1);
  if (codec !== undefined) {
    throw unsupported(`it is compressed with ${COMPRESSIONS[codec] ?? 'an unknown method'}`);
  }
  batch.list(BATCH.nodes, 16);
  batch.list(BATCH.buffers, 16);
  batch.list(BATCH.variadicCounts, 8);
  const rows = batch.integer(BATCH.length, 8);
  if (rows < 0) throw malformed('a batch has a negative length');
  return type === HEADER_TYPE.batch ? rows : 0;
}
