// Walks an IPC file's messages without their bodies. That gives the row count before any VRAM is
// taken, and shows what apache-arrow would read wrongly without a word: another byte order.
import type { InputFile } from '../input-file';
import { malformed, unsupported } from '../refusals';

const FILE_MAGIC = 'ARROW1';
const CONTINUATION = -1;
const COMPRESSIONS = ['LZ4', 'ZSTD'];

// The numbers of the fields and union members that are read, as in Arrow's .fbs files.
const MESSAGE = { headerType: 1, header: 2, bodyLength: 3 };
const HEADER_TYPE = { schema: 1, dictionary: 2, batch: 3 };
const SCHEMA = { endianness: 0 };
const DICTIONARY = { data: 1 };
const BATCH = { length: 0, compression: 3 };
const COMPRESSION = { codec: 0 };
const FOOTER = { schema: 1, dictionaries: 2, batches: 3 };
const BLOCK_BYTES = 24;

/** A FlatBuffers table. A read outside the buffer throws a RangeError. */
class Table {
  readonly #bytes: Buffer;
  readonly #start: number;

  /** `pointer` is the position of the offset that leads to it. */
  constructor(bytes: Buffer, pointer = 0) {
    this.#bytes = bytes;
    this.#start = pointer + bytes.readUInt32LE(pointer);
  }

  integer(field: number, width: 1 | 2 | 8): number {
    const at = this.#find(field);
    if (at === undefined) return 0;
    return width === 8 ? Number(this.#bytes.readBigInt64LE(at)) : this.#bytes.readIntLE(at, width);
  }

  table(field: number): Table | undefined {
    const at = this.#find(field);
    return at === undefined ? undefined : new Table(this.#bytes, at);
  }

  /** Where a footer's list of blocks says that their messages begin. */
  *blockStarts(field: number): Generator<number> {
    const at = this.#find(field);
    if (at === undefined) return;
    const list = at + this.#bytes.readUInt32LE(at);
    for (let block = 0; block < this.#bytes.readUInt32LE(list); block++) {
      yield Number(this.#bytes.readBigInt64LE(list + 4 + block * BLOCK_BYTES));
    }
  }

  #find(field: number): number | undefined {
    const directory = this.#start - this.#bytes.readInt32LE(this.#start);
    const entry = 4 + 2 * field;
    if (entry >= this.#bytes.readUInt16LE(directory)) return undefined;
    const offset = this.#bytes.readUInt16LE(directory + entry);
    return offset === 0 ? undefined : this.#start + offset;
  }
}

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
  checkByteOrder(footer.table(FOOTER.schema));
  let rows = 0;
  for (const list of [FOOTER.dictionaries, FOOTER.batches]) {
    for (const start of footer.blockStarts(list)) rows += rowsOf(await readMessage(file, start));
  }
  return rows;
}

async function countInStream(file: InputFile): Promise<number> {
  let message = await readMessage(file, 0);
  checkByteOrder(message?.type === HEADER_TYPE.schema ? message.header : undefined);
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

function checkByteOrder(schema: Table | undefined): void {
  if (!schema) throw malformed('it is not Arrow IPC: it has no schema');
  if (schema.integer(SCHEMA.endianness, 2) !== 0) throw unsupported('its byte order is big-endian');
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
  const rows = batch.integer(BATCH.length, 8);
  if (rows < 0) throw malformed('a batch has a negative length');
  return type === HEADER_TYPE.batch ? rows : 0;
}
