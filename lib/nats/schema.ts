// What a table's clients and holders must agree on.
import { createHash } from 'node:crypto';
import type { NatsConnection } from '@nats-io/nats-core';
import { checkCodec, type Codec } from '../codec/codec';
import { fingerprint, requireLayout } from '../codec/layout';
import { codedError, invalidArgument } from '../errors';
import { chooseKey } from '../table/key';

/** Of messages, snapshots and the logs' descriptions. docs/remote-format.md describes them. */
export const FORMAT = 1;
export const MAX_SHARDS = 1024;
/** No message is longer, whatever the server allows. */
export const MAX_MESSAGE_BYTES = 2 ** 20;
/** Left free in each message, for NATS's headers and ours. */
const HEADROOM = 1024;
/** A name stands in subjects, in streams' names and in folders' names. */
const NAME = /^[\w-]{1,64}$/;

/** A remote table's name, and its rows. */
export interface Shape<T, K> {
  /** Up to 64 ASCII letters, digits, `_` and `-`. */
  name: string;
  codec: Codec<T>;
  key: K;
}

export interface CheckedShape extends Readonly<Shape<unknown, string>> {
  readonly keyCodec: Codec<unknown>;
  readonly keyOffset: number;
  /** The bytes of rows, keys or text that one message on this connection can carry. */
  readonly room: number;
}

export interface Schema extends CheckedShape {
  readonly shards: number;
  /** Stands for the format, the layout, the key and the number of shards, in every message. */
  readonly signature: Buffer;
}

export function checkShape(
  connection: NatsConnection,
  { name, codec: givenCodec, key }: Partial<Shape<unknown, unknown>>,
): CheckedShape {
  if (typeof connection?.request !== 'function' || typeof connection.isClosed !== 'function') {
    throw invalidArgument('connection', 'a NATS connection', connection);
  }
  if (typeof name !== 'string' || !NAME.test(name)) {
    throw invalidArgument('name', '1 to 64 ASCII letters, digits, _ and -', name);
  }
  const codec = checkCodec('codec', givenCodec);
  requireLayout(codec, 'the table');
  const { codec: keyCodec, offset: keyOffset } = chooseKey(codec, key);

  const room = Math.min(connection.info?.max_payload ?? Infinity, MAX_MESSAGE_BYTES) - HEADROOM;
  const mostRowBytes = Math.floor(room / 4);
  if (codec.size > mostRowBytes) {
    const message = `A row takes ${codec.size} bytes; over this connection the limit is ${mostRowBytes}`;
    throw codedError('ERR_VMA_OUT_OF_RANGE', message);
  }
  return { name, codec, key: key as string, keyCodec, keyOffset, room };
}

export function schemaOf(shape: CheckedShape, shards: number): Schema {
  const agreed = JSON.stringify([FORMAT, fingerprint(shape.codec), shape.key, shards]);
  const signature = createHash('sha256').update(agreed).digest().subarray(0, 8);
  return { ...shape, shards, signature };
}

/** For messages: "shard 1 of the table 'users'". */
export function describeShard({ name }: CheckedShape, shard: number): string {
  return `shard ${shard} of the table '${name}'`;
}
