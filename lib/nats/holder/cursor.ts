// Hands out an answer that is slow or long, a piece for each request. The client sets the pace, so no
// server has to buffer the answer, and a holder that dies is noticed at the next request.
import type { Msg, NatsConnection, Subscription } from '@nats-io/nats-core';
import { codedError } from '../../errors';
import { malformed, newId } from '../format/bytes';
import { CURSOR_MILLIS, PATIENCE_MILLIS, type Reply, type Request } from '../format/requests';
import { cursorSubject } from '../format/subjects';
import { within } from '../within';
import type { Pieces } from './answers';

/** What a cursor needs of its holder. */
export interface CursorHost {
  readonly connection: NatsConnection;
  readonly tableName: string;
  /** Those that are open. */
  readonly cursors: Set<Cursor>;
  encode(status: Reply['status'], ...body: Uint8Array[]): Uint8Array;
  /** Sends what `handle` gives, or its error. */
  respond(message: Msg, handle: (request: Request) => Promise<Uint8Array | undefined>): void;
}

export class Cursor {
  readonly #host: CursorHost;
  readonly #id = newId();
  readonly #abort = new AbortController();
  readonly #pieces: Pieces;
  #fetching: ReturnType<Pieces['next']> | undefined;
  #listening: { subscription: Subscription; expiry: NodeJS.Timeout } | undefined;
  /** It is kept, since a client that doesn't get it asks again. */
  #lastReply: Promise<Uint8Array> | undefined;
  #replies = 0;

  constructor(host: CursorHost, open: (signal: AbortSignal) => Pieces) {
    this.#host = host;
    this.#pieces = open(this.#abort.signal);
    host.cursors.add(this);
  }

  /** The reply to the query itself. Mostly it has the whole answer, and that is the cursor's end. */
  async start(): Promise<Uint8Array> {
    try {
      return await this.#replyAfter(0);
    } finally {
      if (!this.#listening) void this.close();
    }
  }

  async close(): Promise<void> {
    this.#host.cursors.delete(this);
    this.#listening?.subscription.unsubscribe();
    clearTimeout(this.#listening?.expiry);
    if (this.#fetching) this.#abort.abort(codedError('ERR_VMA_CLOSED', 'The cursor is closed'));
    await this.#pieces.return(new Uint8Array()).catch(() => {});
  }

  #replyAfter(replies: number): Promise<Uint8Array> {
    if (replies === this.#replies) {
      this.#replies++;
      this.#lastReply = (this.#lastReply ?? Promise.resolve()).then(() => this.#nextReply());
    } else if (replies !== this.#replies - 1) {
      throw malformed('it asks a cursor for a piece out of turn');
    }
    return this.#lastReply as Promise<Uint8Array>;
  }

  async #nextReply(): Promise<Uint8Array> {
    const step = await within(PATIENCE_MILLIS, (this.#fetching ??= this.#pieces.next()));
    if (!this.#host.cursors.has(this)) return this.#host.encode('retry');
    if (step) this.#fetching = undefined;
    if (step?.done) return this.#host.encode('done', step.value);
    this.#listening ??= this.#listen();
    return this.#host.encode('more', Buffer.from(this.#id, 'hex'), step?.value ?? new Uint8Array());
  }

  #listen(): { subscription: Subscription; expiry: NodeJS.Timeout } {
    const { connection, tableName } = this.#host;
    const subscription = connection.subscribe(cursorSubject(tableName, this.#id), {
      callback: (error, message) => {
        if (!error) this.#host.respond(message, (request) => this.#handle(request));
      },
    });
    return { subscription, expiry: setTimeout(() => void this.close(), CURSOR_MILLIS) };
  }

  async #handle({ kind, position }: Request): Promise<Uint8Array | undefined> {
    this.#listening?.expiry.refresh();
    if (kind === 'next') return this.#replyAfter(position);
    if (kind === 'release') await this.close();
    return undefined;
  }
}
