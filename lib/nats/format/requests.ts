// What a client asks of a holder, and what it hears back.
import type { Schema } from '../schema';
import { MessageReader, MessageWriter, PREFIX_BYTES } from './bytes';

/** The first three go to a shard's holders, and the others to a cursor. */
const KINDS = ['lookup', 'query', 'outcome', 'next', 'keep', 'release'] as const;
const STATUSES = ['done', 'more', 'retry', 'refused'] as const;

/** A u32 and a u64, in a request as in a reply. */
const FIELD_BYTES = 12;
export const REPLY_HEADER_BYTES = PREFIX_BYTES + FIELD_BYTES;

/** A holder answers within this, if only to say that it needs longer. */
export const PATIENCE_MILLIS = 250;
/** A cursor that hears nothing for this long is dropped. */
export const CURSOR_MILLIS = 60_000;

export interface Request {
  kind: (typeof KINDS)[number];
  /** The holder must have applied its log up to here. For 'next', how many pieces the client has. */
  position: number;
  body: Uint8Array;
}

export interface Reply {
  /** With 'more', the body has a cursor's id and then a piece of the answer, which may be empty. */
  status: (typeof STATUSES)[number];
  /** The answer shows no write after this one. */
  sequence: number;
  body: Uint8Array;
}

export function encodeRequest(schema: Schema, { kind, position, body }: Request): Uint8Array {
  const writer = new MessageWriter(schema, FIELD_BYTES + body.length);
  return writer.u32(KINDS.indexOf(kind)).u64(position).bytes(body).message;
}

export function decodeRequest(schema: Schema, message: Uint8Array): Request {
  const reader = new MessageReader(schema, message);
  return { kind: reader.choice(KINDS), position: reader.u64(), body: reader.rest() };
}

export function encodeReply(
  schema: Schema,
  status: Reply['status'],
  sequence: number,
  ...body: Uint8Array[]
): Uint8Array {
  const size = body.reduce((total, part) => total + part.length, FIELD_BYTES);
  const writer = new MessageWriter(schema, size).u32(STATUSES.indexOf(status)).u64(sequence);
  for (const part of body) writer.bytes(part);
  return writer.message;
}

export function decodeReply(schema: Schema, message: Uint8Array): Reply {
  const reader = new MessageReader(schema, message);
  return { status: reader.choice(STATUSES), sequence: reader.u64(), body: reader.rest() };
}
