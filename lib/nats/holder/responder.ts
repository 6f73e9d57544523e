// Answers clients from a replica that has caught up. While it exists, the holder is in its shard's
// queue group.
import type { Msg, NatsConnection, Subscription } from '@nats-io/nats-core';
import { Records } from '../../codec/records';
import { codedError, isCodedError } from '../../errors';
import { codeOf, reasonOf } from '../errors';
import { malformed } from '../format/bytes';
import {
  decodeRequest,
  encodeReply,
  PATIENCE_MILLIS,
  REPLY_HEADER_BYTES,
} from '../format/requests';
import type { Reply, Request } from '../format/requests';
import { clientSubject, QUEUE_GROUP, requestSubject } from '../format/subjects';
import { decodeValue, encodeValue } from '../format/values';
import { describeShard } from '../schema';
import { borrow, giveBack, isBorrowed } from '../spare-memory';
import { answer } from './answers';
import { Cursor, type CursorHost } from './cursor';
import type { Receipt } from './ledger';
import type { Replica, ReplicaSettings } from './replica';

export interface ResponderSettings extends ReplicaSettings {
  readonly maxPendingCalls: number;
}

/** Whoever may only read must not get a holder to publish to a log, or to NATS's own subjects. */
const NO_INBOX = /^(vma\.[^.]+\.(log|ask|client|cursor)\.|\$(JS|SYS)\.)/;
const MAX_CURSORS = 1024;
const MAX_ERROR_CHARACTERS = 1000;

export class Responder implements CursorHost {
  readonly connection: NatsConnection;
  readonly tableName: string;
  readonly cursors = new Set<Cursor>();
  readonly #settings: ResponderSettings;
  readonly #replica: Replica;
  readonly #fail: (error: unknown) => void;
  readonly #subscription: Subscription;
  #pending = 0;
  #hasLeft = false;

  constructor(
    connection: NatsConnection,
    settings: ResponderSettings,
    replica: Replica,
    fail: (error: unknown) => void,
  ) {
    this.connection = connection;
    this.tableName = settings.schema.name;
    this.#settings = settings;
    this.#replica = replica;
    this.#fail = fail;
    this.#subscription = connection.subscribe(requestSubject(this.tableName, settings.shard), {
      queue: QUEUE_GROUP,
      callback: (error, message) => {
        if (error) fail(error);
        else this.respond(message, (request) => this.#admit(request));
      },
    });
  }

  /** From now on, whoever still reaches this holder is told to ask another. */
  leave(): void {
    if (this.#hasLeft) return;
    this.#hasLeft = true;
    this.#subscription.drain().catch(() => this.#subscription.unsubscribe());
  }

  async close(): Promise<void> {
    this.leave();
    await Promise.all([...this.cursors].map((cursor) => cursor.close()));
  }

  /** Spares a client the request for its outcome. */
  announce(receipt: Receipt): void {
    const reply = this.encode('done', encodeReceipt(receipt));
    void this.#publish(clientSubject(this.tableName, receipt.client), reply);
  }

  encode(status: Reply['status'], ...body: Uint8Array[]): Uint8Array {
    const { schema } = this.#settings;
    if (this.#hasLeft) return encodeReply(schema, 'retry', 0);
    return encodeReply(schema, status, this.#replica.visible, ...body);
  }

  async respond(
    message: Msg,
    handle: (request: Request) => Promise<Uint8Array | undefined>,
  ): Promise<void> {
    let reply: Uint8Array | undefined;
    try {
      reply = await handle(decodeRequest(this.#settings.schema, message.data));
    } catch (error) {
      reply = this.#refusal(error);
    }
    if (reply && message.reply && !NO_INBOX.test(message.reply))
      await this.#publish(message.reply, reply);
  }

  async #admit(request: Request): Promise<Uint8Array> {
    // A write has landed by the time that its outcome is asked for, so that is never refused.
    if (this.#pending >= this.#settings.maxPendingCalls && request.kind !== 'outcome') {
      throw this.#busy(`${this.#pending} calls pending`);
    }
    this.#pending++;
    try {
      const replica = this.#replica;
      const isCurrent =
        replica.position.sequence >= request.position ||
        (await replica.reaches(request.position, PATIENCE_MILLIS));
      return isCurrent && !this.#hasLeft ? await this.#answer(request) : this.encode('retry');
    } finally {
      this.#pending--;
    }
  }

  async #answer({ kind, body }: Request): Promise<Uint8Array> {
    const { table, ledger } = this.#replica;
    if (kind === 'lookup') return this.#lookUp(body);
    if (kind === 'outcome') {
      return this.encode('done', encodeReceipt(ledger.lastOf(decodeValue(body) as string)));
    }
    if (kind !== 'query') throw malformed('it is for a cursor');
    if (this.cursors.size >= MAX_CURSORS) throw this.#busy(`${MAX_CURSORS} queries open`);
    const { room } = this.#settings.schema;
    return new Cursor(this, (signal) => answer(table, body, room, signal)).start();
  }

  /** The rows are read straight into the reply. */
  async #lookUp(body: Uint8Array): Promise<Uint8Array> {
    const { codec, keyCodec, room } = this.#settings.schema;
    const keys = new Records(keyCodec, body);
    const rowBytes = keys.length * codec.size;
    if (rowBytes + keys.length > room) throw malformed('its rows would not fit in one reply');
    const reply = borrow(REPLY_HEADER_BYTES + rowBytes + keys.length);
    const rows = reply.subarray(REPLY_HEADER_BYTES, REPLY_HEADER_BYTES + rowBytes);
    const { found } = await this.#replica.table.getManyAsync(keys, new Records(codec, rows));
    reply.set(found, REPLY_HEADER_BYTES + rowBytes);
    const header = this.encode('done');
    reply.set(header);
    return this.#hasLeft ? header : reply;
  }

  #refusal(error: unknown): Uint8Array {
    if (codeOf(error) === 'ERR_VMA_DEVICE') this.#fail(error);
    if (codeOf(error) === 'ERR_VMA_CLOSED') return this.encode('retry');
    const code = isCodedError(error) ? error.code : 'ERR_VMA_UNSUPPORTED';
    const message = reasonOf(error).slice(0, MAX_ERROR_CHARACTERS);
    return this.encode('refused', encodeValue({ code, message }));
  }

  #busy(problem: string): Error {
    const { schema, shard } = this.#settings;
    return codedError('ERR_VMA_BUSY', `A holder of ${describeShard(schema, shard)} has ${problem}`);
  }

  async #publish(subject: string, message: Uint8Array): Promise<void> {
    try {
      this.connection.publish(subject, message);
      if (!isBorrowed(message)) return;
      await this.connection.flush();
      giveBack(message);
    } catch {
      // The connection is down or closing. The client will ask another holder.
    }
  }
}

function encodeReceipt(receipt: Receipt | undefined): Uint8Array {
  return encodeValue({ counter: receipt?.counter ?? 0, outcome: receipt?.outcome ?? null });
}
