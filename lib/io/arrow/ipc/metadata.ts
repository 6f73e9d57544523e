// Walks an IPC file's messages without their bodies. That gives the row count before any VRAM is
// taken, tells which columns have nulls, and finds faults that apache-arrow doesn't check for.
import { roundUp } from '../../../util/round-up';
import type { InputFile } from '../../input-file';
import { malformed } from '../../refusals';
import { columnAt } from '../types';
import { Table } from './flatbuffer';
import { checkSchema, type ColumnShare } from './schema';

const FILE_MAGIC = 'ARROW1';
/** The word before each message's length. */
export const CONTINUATION = -1;

// The numbers of the fields and union members that are read, as in Arrow's .fbs files.
export const MESSAGE = { headerType: 1, header: 2, bodyLength: 3, metadata: 4 };
export const HEADER_TYPE = { schema: 1, dictionary: 2, batch: 3 };
export const BATCH = { length: 0, nodes: 1, buffers: 2, compression: 3, variadicCounts: 4 };
/** A node is a length and a count of nulls, and a buffer an offset and a length. */
export const PAIR_BYTES = 16;
const DICTIONARY = { data: 1 };
const FOOTER = { version: 0, schema: 1, dictionaries: 2, batches: 3, metadata: 4 };
const BLOCK_BYTES = 24;

/** Where a message's metadata lies. Its body follows. */
export interface Place {
  readonly start: number;
  readonly length: number;
}

export interface Message {
  readonly metadata: Buffer;
  readonly table: Table;
  readonly type: number;
  readonly header: Table | undefined;
  readonly bodyLength: number;
}

export interface Index {
  /** The metadata of a message that has the schema. */
  readonly schema: Uint8Array;
  readonly columns: readonly ColumnShare[];
  /** The dictionaries and batches, in the order of a stream. */
  readonly places: Place[];
  /** The names of the columns that may have a null in them. */
  readonly withNulls: Set<string>;
  rows: number;
}

export async function readIndex(file: InputFile): Promise<Index> {
  const start = (await file.read('the header', 0, 8)).toString('latin1');
  try {
    return await (start.startsWith(FILE_MAGIC) ? indexOfFile(file) : indexOfStream(file));
  } catch (error) {
    if ((error as Error).name !== 'RangeError') throw error;
    throw malformed('it is not Arrow IPC, or its metadata is damaged');
  }
}

export function parseMessage(metadata: Buffer): Message {
  const table = new Table(metadata);
  table.tables(MESSAGE.metadata);
  const bodyLength = table.integer(MESSAGE.bodyLength, 8);
  if (bodyLength < 0) throw malformed('a message has a negative length');
  const type = table.integer(MESSAGE.headerType, 1);
  return { metadata, table, type, header: table.table(MESSAGE.header), bodyLength };
}

/** The table that describes the body of a batch or a dictionary. */
export function batchOf({ type, header }: Message): Table {
  const batch = type === HEADER_TYPE.dictionary ? header?.table(DICTIONARY.data) : header;
  if (batch && (type === HEADER_TYPE.dictionary || type === HEADER_TYPE.batch)) return batch;
  throw malformed('it has a message that is neither a batch nor a dictionary');
}

async function indexOfFile(file: InputFile): Promise<Index> {
  const tailStart = file.size - 4 - FILE_MAGIC.length;
  const tail = await file.read('the footer', tailStart, file.size - tailStart);
  if (tail.toString('latin1', 4) !== FILE_MAGIC) {
    throw malformed('it is cut short: it has no footer');
  }
  const length = tail.readInt32LE(0);
  const bytes = await file.read('the footer', tailStart - length, length);
  const footer = new Table(bytes);
  const schema = footer.table(FOOTER.schema);
  const version = footer.integer(FOOTER.version, 2);
  const index = emptyIndex(schemaMessage(bytes, schema?.start ?? 0, version), schema);
  for (const [list, type] of [
    [FOOTER.dictionaries, HEADER_TYPE.dictionary],
    [FOOTER.batches, HEADER_TYPE.batch],
  ]) {
    for (const start of footer.words(list, BLOCK_BYTES)) {
      const found = await readMessage(file, start);
      if (found?.message.type !== type) throw malformed('its footer points to where no batch is');
      add(index, found);
    }
  }
  return index;
}

/**
 * Not every writer begins a file with its schema. So this puts a Message table before the footer,
 * whose header is the footer's schema.
 */
function schemaMessage(footer: Buffer, schemaStart: number, version: number): Uint8Array {
  const [directory, table, size] = [4, 16, 32];
  const offsets = { header: 4, version: 8, headerType: 10 };
  const bytes = Buffer.alloc(roundUp(size + footer.length, 8));
  const entries = [10, 12, offsets.version, offsets.headerType, offsets.header]; // Two sizes first.
  bytes.writeUInt32LE(table, 0);
  entries.forEach((entry, i) => bytes.writeUInt16LE(entry, directory + 2 * i));
  bytes.writeInt32LE(table - directory, table);
  bytes.writeUInt32LE(size + schemaStart - (table + offsets.header), table + offsets.header);
  bytes.writeInt16LE(version, table + offsets.version);
  bytes.writeUInt8(HEADER_TYPE.schema, table + offsets.headerType);
  bytes.set(footer, size);
  return bytes;
}

async function indexOfStream(file: InputFile): Promise<Index> {
  let found = await readMessage(file, 0);
  if (found?.message.type !== HEADER_TYPE.schema) {
    throw malformed('it is not Arrow IPC: it has no schema');
  }
  const index = emptyIndex(found.message.metadata, found.message.header);
  while (found && found.end < file.size) {
    found = await readMessage(file, found.end);
    if (found) add(index, found);
  }
  return index;
}

function emptyIndex(metadata: Uint8Array, schema: Table | undefined): Index {
  const columns = checkSchema(schema);
  return { schema: metadata, columns, places: [], withNulls: new Set(), rows: 0 };
}

interface Found {
  place: Place;
  message: Message;
  end: number;
}

/** Undefined at the stream's end mark. Old streams have no continuation word. */
async function readMessage(file: InputFile, position: number): Promise<Found | undefined> {
  const wordAt = async (at: number): Promise<number> =>
    (await file.read('a message', at, 4)).readInt32LE(0);
  const start = position + ((await wordAt(position)) === CONTINUATION ? 8 : 4);
  const length = await wordAt(start - 4);
  if (length === 0) return undefined;
  if (position === 0 && !(length > 0 && start + length <= file.size)) {
    throw malformed('it is not Arrow IPC, or it is cut short within its schema');
  }
  const message = parseMessage(await file.read('a message', start, length));
  const end = start + length + message.bodyLength;
  file.require('a batch', end);
  return { place: { start, length }, message, end };
}

function add(index: Index, { place, message }: Found): void {
  const batch = batchOf(message);
  const rows = batch.integer(BATCH.length, 8);
  if (rows < 0) throw malformed('a batch has a negative length');
  batch.list(BATCH.buffers, PAIR_BYTES);
  const variadicCounts = batch.words(BATCH.variadicCounts, 8);
  if (variadicCounts.some((count) => count < 0 || count * PAIR_BYTES > place.length)) {
    throw malformed('a batch counts more buffers than it has');
  }
  const lengths = batch.words(BATCH.nodes, PAIR_BYTES);
  const nulls = batch.words(BATCH.nodes, PAIR_BYTES, 1);
  const isBatch = message.type === HEADER_TYPE.batch;
  let node = 0;
  for (const { name, nodes } of index.columns) {
    // apache-arrow would fill a short column up with nulls.
    if (isBatch && lengths[node] !== rows) {
      throw malformed(`${columnAt(name)} is not as long as its batch`);
    }
    const own = isBatch ? nulls.slice(node, node + nodes) : nulls;
    if (own.some((count) => count !== 0)) index.withNulls.add(name);
    node += nodes;
  }
  index.places.push(place);
  if (isBatch) index.rows += rows;
}
