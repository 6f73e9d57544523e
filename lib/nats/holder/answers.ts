// Runs a client's query on a holder's table, and cuts the answer into pieces that fit a message.
import { isRecords } from '../../codec/records';
import { malformed } from '../format/bytes';
import { decodeValue, encodeValue } from '../format/values';
import type { AnyTable } from './apply';

/** It returns the last piece. A piece lives until the next is asked for. */
export type Pieces = AsyncGenerator<Uint8Array, Uint8Array, void>;

/** The calls that a query may name, and how many arguments each has before its options. */
const QUERIES = new Map<unknown, number>([
  ['count', 1],
  ['sum', 0],
  ['min', 0],
  ['max', 0],
  ['topK', 1],
  ['nearest', 1],
  ['nearestMany', 1],
  ['groupBy', 2],
  ['select', 0],
  ['chunks', 0],
]);

export async function* answer(
  table: AnyTable,
  body: Uint8Array,
  room: number,
  signal: AbortSignal,
): Pieces {
  const query = decodeValue(body);
  const [name, options, ...operands] = Array.isArray(query) ? (query as unknown[]) : [];
  if (QUERIES.get(name) !== operands.length || typeof options !== 'object') {
    throw malformed('it is no known query');
  }
  if (name === 'chunks') {
    const chunkSize = Math.floor(room / table.codec.size);
    for await (const records of table.chunks({ chunkSize, signal })) yield records.bytes;
    return new Uint8Array();
  }

  const call = Reflect.get(table, name as string) as (...args: unknown[]) => Promise<unknown>;
  const result = await call.call(table, ...operands, { ...options, signal });
  const value = name === 'select' ? (result as { records: unknown }).records : result;
  const bytes = isRecords(value) ? value.bytes : encodeValue(value);
  let start = 0;
  for (; bytes.length - start > room; start += room) yield bytes.subarray(start, start + room);
  return bytes.subarray(start);
}
