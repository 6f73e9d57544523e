// The messages of a shard's log. Each has some writes of one client, in the order made.
import { codedError, describe } from '../../errors';
import { compileDeletion } from '../../job/conditions/compile';
import type { ScalarField } from '../../job/fields';
import { chooseCounter } from '../../ops/add-many/add-many';
import type { Schema } from '../schema';
import { ID_BYTES, malformed, MessageReader, MessageWriter, PREFIX_BYTES } from './bytes';
import { bareKeys, type KeyList, keysOfRows, shardAt, textAt } from './hash';
import { decodeValue } from './values';

const KINDS = ['set', 'delete', 'add', 'exchange', 'deleteWhere'] as const;

export type Write =
  | { kind: 'set'; rows: Uint8Array }
  | { kind: 'delete'; keys: Uint8Array }
  | { kind: 'add'; keys: Uint8Array; field: string; deltas: Uint8Array }
  /** Stores `next` if the key's row is `old`. No bytes stand for no row, both ways. */
  | { kind: 'exchange'; keys: Uint8Array; old: Uint8Array; next: Uint8Array }
  | { kind: 'deleteWhere'; where: Uint8Array };

export type WriteOf<K extends Write['kind']> = Extract<Write, { kind: K }>;

export interface Envelope {
  client: string;
  /** Rises with each message of the client. A repeat has the same one. */
  counter: number;
  /** The highest sequence number that the client had seen when it made the message. */
  seen: number;
}

/** A write's result is the number of rows that it deleted, or one of these. Then it did nothing. */
export const PAST_CAPACITY = -1;
export const ROW_DIFFERS = -2;

/** Each write's result, without the zeros at the end. Or else why none of them was applied. */
export type Outcome = number[] | 'malformed' | 'forgotten';

export const MAX_WRITES = 4096;
const ENVELOPE_BYTES = ID_BYTES + 16;
/** The most that a write takes beside its parts: its kind and their three lengths. */
export const WRITE_OVERHEAD = 16;

export function sizeOf(write: Write): number {
  return partsOf(write).reduce((size, part) => size + 4 + part.length, 4);
}

export function encodeWrites(
  schema: Schema,
  envelope: Envelope,
  writes: Write[],
  allocate?: (size: number) => Buffer,
): Uint8Array {
  const size = writes.reduce((total, write) => total + sizeOf(write), ENVELOPE_BYTES);
  const writer = new MessageWriter(schema, size, allocate);
  writer.id(envelope.client).u64(envelope.counter).u64(envelope.seen);
  for (const write of writes) {
    writer.u32(KINDS.indexOf(write.kind));
    for (const part of partsOf(write)) writer.u32(part.length).bytes(part);
  }
  return writer.message;
}

/** Tells this message from any other that a log could have in its place. */
export function markOf(message: Uint8Array): string {
  return Buffer.from(message.subarray(0, PREFIX_BYTES + ENVELOPE_BYTES)).toString('hex');
}

export function readEnvelope(reader: MessageReader): Envelope {
  return { client: reader.id(), counter: reader.u64(), seen: reader.u64() };
}

/**
 * Reads what follows the envelope. It throws unless a table can apply every write, and that depends
 * on nothing but the message, so all holders refuse alike.
 */
export function readWrites(reader: MessageReader, schema: Schema, shard: number): Write[] {
  const writes: Write[] = [];
  while (!reader.isAtEnd) {
    if (writes.length === MAX_WRITES) throw malformed(`it has over ${MAX_WRITES} writes`);
    const write = readWrite(reader);
    checkWrite(write, schema, shard);
    writes.push(write);
  }
  return writes;
}

/** Undefined for a write that may concern any key. */
export function keysOf(write: Write, schema: Schema): KeyList | undefined {
  if (write.kind === 'deleteWhere') return undefined;
  return write.kind === 'set' ? keysOfRows(schema, write.rows) : bareKeys(schema, write.keys);
}

/** The field that an addition may change. */
export function counterOf({ codec, key }: Schema, path: unknown): ScalarField {
  if (path !== key) return chooseCounter(codec, path);
  throw codedError('ERR_VMA_INVALID_ARG', `addMany can't change the key, ${describe(key)}`);
}

export function isOutcome(value: unknown): value is Outcome {
  if (Array.isArray(value)) return value.every(Number.isSafeInteger);
  return value === 'malformed' || value === 'forgotten';
}

export function partsOf(write: Write): Uint8Array[] {
  switch (write.kind) {
    case 'set':
      return [write.rows];
    case 'delete':
      return [write.keys];
    case 'add':
      return [write.keys, Buffer.from(write.field), write.deltas];
    case 'exchange':
      return [write.keys, write.old, write.next];
    case 'deleteWhere':
      return [write.where];
  }
}

function readWrite(reader: MessageReader): Write {
  const kind = reader.choice(KINDS);
  const part = (): Uint8Array => reader.bytes(reader.u32());
  switch (kind) {
    case 'set':
      return { kind, rows: part() };
    case 'delete':
      return { kind, keys: part() };
    case 'add':
      return { kind, keys: part(), field: Buffer.from(part()).toString(), deltas: part() };
    case 'exchange':
      return { kind, keys: part(), old: part(), next: part() };
    case 'deleteWhere':
      return { kind, where: part() };
  }
}

function checkWrite(write: Write, schema: Schema, shard: number): void {
  if (write.kind === 'deleteWhere')
    return void compileDeletion(schema.codec, decodeValue(write.where));
  const keys = keysOf(write, schema) as KeyList;
  checkKeys(keys, schema, shard);
  if (
    write.kind === 'add' &&
    write.deltas.length !== keys.count * counterOf(schema, write.field).codec.size
  ) {
    throw malformed('it lacks one delta for each key');
  }
  if (write.kind !== 'exchange') return;
  const isRowOfKey = (row: Uint8Array): boolean =>
    row.length === schema.codec.size && textAt(keysOfRows(schema, row), 0) === textAt(keys, 0);
  if (
    keys.count !== 1 ||
    [write.old, write.next].some((row) => row.length > 0 && !isRowOfKey(row))
  ) {
    throw malformed('an exchange is not about one key');
  }
}

function checkKeys(keys: KeyList, { shards }: Schema, shard: number): void {
  if (!Number.isInteger(keys.count)) throw malformed('it has part of a key or of a row');
  for (let i = 0; shards > 1 && i < keys.count; i++) {
    if (shardAt(keys, i, shards) !== shard) throw malformed("it has another shard's key");
  }
}
