// Checks an IPC schema before apache-arrow sees it, which would read big-endian data wrongly, and
// would loop for as long as a damaged list's length says. A list is checked by reading it, so some
// results here go unused.
import { malformed, unsupported } from '../../refusals';
import { arrow } from '../library';
import { columnAt } from '../types';
import type { Table } from './flatbuffer';

// The numbers of the fields and union members that are read, as in Arrow's .fbs files.
const SCHEMA = { endianness: 0, fields: 1, metadata: 2 };
const FIELD = { name: 0, typeId: 2, type: 3, dictionary: 4, children: 5, metadata: 6 };
const UNION = { mode: 0, typeIds: 1 };
const UNION_ID = 14;
const INT = { bitWidth: 0 };
const INT_ID = 2;

/** The buffers of each type that has other than two. */
const BUFFER_COUNTS = new Map([
  [1, 0], // Null
  [4, 3], // Binary
  [5, 3], // Utf8
  [13, 1], // Struct
  [16, 1], // FixedSizeList
  [19, 3], // LargeBinary
  [20, 3], // LargeUtf8
]);
/** These have as many more buffers as each batch says. */
const VIEW_IDS = [23, 24];

/** The types that not every version of apache-arrow has, with the first one that does. */
const LATER_TYPES = new Map<number, { name: string; since?: string }>([
  [21, { name: 'LargeList', since: '21.2' }],
  [22, { name: 'RunEndEncoded' }],
  [23, { name: 'BinaryView', since: '21.2' }],
  [24, { name: 'Utf8View', since: '21.2' }],
  [25, { name: 'ListView' }],
  [26, { name: 'LargeListView' }],
]);

/** What one column takes in each batch's lists, together with its children. */
export interface ColumnShare {
  readonly name: string;
  nodes: number;
  buffers: number;
  views: number;
}

export function checkSchema(schema: Table | undefined): ColumnShare[] {
  if (!schema) throw malformed('it is not Arrow IPC: it has no schema');
  if (schema.integer(SCHEMA.endianness, 2) !== 0) {
    throw unsupported('its byte order is big-endian: read and save it again with pyarrow');
  }
  schema.tables(SCHEMA.metadata);
  return schema.tables(SCHEMA.fields).map((field) => {
    const share = { name: field.text(FIELD.name), nodes: 0, buffers: 0, views: 0 };
    addField(field, share);
    return share;
  });
}

function addField(field: Table, share: ColumnShare): void {
  field.tables(FIELD.metadata);
  const typeId = field.integer(FIELD.typeId, 1);
  checkType(typeId, share.name);
  // polars writes these, which the format doesn't have.
  if (typeId === INT_ID && field.table(FIELD.type)?.integer(INT.bitWidth, 4) === 128) {
    throw cannotOpen(share.name, 'Int128');
  }
  // A batch holds only a dictionary's keys.
  const isDictionary = field.table(FIELD.dictionary) !== undefined;
  const own = isDictionary ? { ...share } : share;
  own.nodes++;
  own.buffers += buffersOf(typeId, field);
  if (VIEW_IDS.includes(typeId)) own.views++;
  for (const child of field.tables(FIELD.children)) addField(child, own);
  if (!isDictionary) return;
  share.nodes++;
  share.buffers += 2;
}

function buffersOf(typeId: number, field: Table): number {
  if (typeId !== UNION_ID) return BUFFER_COUNTS.get(typeId) ?? 2;
  const union = field.table(FIELD.type);
  union?.list(UNION.typeIds, 4);
  return union?.integer(UNION.mode, 2) ? 2 : 1;
}

function checkType(typeId: number, column: string): void {
  const type = LATER_TYPES.get(typeId);
  if (!type || (type.since && type.name in arrow)) return;
  if (!type.since) throw cannotOpen(column, type.name);
  const cause = `${columnAt(column)} has the type ${type.name}, which needs apache-arrow ${type.since}`;
  throw unsupported(`${cause} or later: npm install apache-arrow@latest`);
}

function cannotOpen(column: string, type: string): Error {
  const cause = `${columnAt(column)} has the type ${type}, which apache-arrow cannot open`;
  return unsupported(`${cause}: save the file with a plain type there`);
}
