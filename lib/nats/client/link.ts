// A client's requests to the holders of one shard. None of them changes anything, so one that gets no
// answer is simply sent again, and the first answer counts.
import type { NatsConnection } from '@nats-io/nats-core';
import { viewOf } from '../../codec/memory';
import { codedError, type ErrorCode } from '../../errors';
import { unavailable } from '../errors';
import { ID_BYTES } from '../format/bytes';
import { decodeReply, encodeRequest, PATIENCE_MILLIS } from '../format/requests';
import type { Reply, Request } from '../format/requests';
import { cursorSubject, requestSubject } from '../format/subjects';
import { decodeValue } from '../format/values';
import type { Logs } from '../logs';
import { describeShard, type Schema } from '../schema';
import { within } from '../within';

export interface Attempts {
  /** By `performance.now()`. */
  deadline: number;
  /** Says that the answer is no longer wanted. */
  isOver?(): boolean;
  /** A cursor's. Where nobody listens there, nobody ever will. */
  subject?: string;
}

/** To a lookup. */
export interface Answer {
  /** Each key's row, or zeros. */
  readonly rows: Uint8Array;
  readonly rowView: DataView;
  /** For each key, 1 if it was found. */
  readonly found: Uint8Array;
}

/** The wait for an answer before another holder is asked: at first, and at most. */
const SILENCE_MILLIS = { first: PATIENCE_MILLIS + 150, most: 1000 };
/** The wait after a request has come back unanswered. */
const RETRY_MILLIS = 50;

export class Link {
  readonly connection: NatsConnection;
  readonly schema: Schema;
  readonly shard: number;
  readonly timeout: number;
  /** The highest sequence number that this client has seen. No holder that is behind it answers. */
  seen: number;
  readonly #logs: Logs;

  constructor(logs: Logs, schema: Schema, shard: number, timeout: number, seen: number) {
    this.#logs = logs;
    this.connection = logs.connection;
    this.schema = schema;
    this.shard = shard;
    this.timeout = timeout;
    this.seen = seen;
  }

  get title(): string {
    return describeShard(this.schema, this.shard);
  }

  deadlineFromNow(): number {
    return performance.now() + this.timeout;
  }

  /** The keys are copied before it returns. */
  async lookUp(keys: Uint8Array): Promise<Answer> {
    const count = keys.length / this.schema.keyCodec.size;
    const request = { kind: 'lookup', position: this.seen, body: keys } as const;
    const { body } = (await this.ask(request, { deadline: this.deadlineFromNow() })) as Reply;
    const rowBytes = count * this.schema.codec.size;
    if (body.length !== rowBytes + count) throw this.unavailable('gave a damaged answer');
    const rows = body.subarray(0, rowBytes);
    return { rows, rowView: viewOf(rows), found: body.subarray(rowBytes) };
  }

  /** Undefined if the answer is no longer wanted, or if the cursor is gone. */
  ask(request: Request, { deadline, isOver, subject }: Attempts): Promise<Reply | undefined> {
    const message = encodeRequest(this.schema, request);
    const address = subject ?? requestSubject(this.schema.name, this.shard);
    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      let silence = SILENCE_MILLIS.first;
      let attempts = 0;
      let hasEnded = false;
      let lastError: unknown;
      let wasPutOff = false;

      const end = (settle: () => void): void => {
        hasEnded = true;
        clearTimeout(timer);
        settle();
      };
      const sendIn = (millis: number): void => {
        clearTimeout(timer);
        if (!hasEnded) timer = setTimeout(send, Math.min(millis, deadline - performance.now()));
      };
      const onReply = (reply: Reply, attempt: number): void => {
        wasPutOff ||= reply.status === 'retry';
        if (hasEnded && !subject && reply.status === 'more')
          this.tell(this.cursorOf(reply), 'release');
        else if (reply.status === 'refused') end(() => reject(errorOf(reply)));
        else if (reply.status !== 'retry') end(() => resolve(this.#noted(reply)));
        else if (attempt === attempts) sendIn(RETRY_MILLIS);
      };
      const onFailure = (error: unknown, attempt: number): void => {
        if ((error as Error).name !== 'TimeoutError') lastError = error;
        if (subject && hasNoResponders(error)) end(() => resolve(undefined));
        else if (attempt === attempts) sendIn(RETRY_MILLIS);
      };
      const send = (): void => {
        const timeout = Math.ceil(deadline - performance.now());
        if (isOver?.()) return end(() => resolve(undefined));
        if (timeout <= 0 || this.connection.isClosed()) {
          const error = this.timedOut(lastError);
          const loss = wasPutOff && !subject ? this.#noticeLoss(request.position) : undefined;
          return end(async () => reject((await loss) ?? error));
        }
        const attempt = ++attempts;
        this.connection
          .request(address, message, { timeout })
          .then(({ data }) => onReply(decodeReply(this.schema, data), attempt))
          .catch((error) => onFailure(error, attempt));
        sendIn(silence);
        silence = Math.min(1.5 * silence, SILENCE_MILLIS.most);
      };
      send();
    });
  }

  /** The subject of the cursor that a reply with the status 'more' names. */
  cursorOf({ body }: Reply): string {
    return cursorSubject(this.schema.name, Buffer.from(body.subarray(0, ID_BYTES)).toString('hex'));
  }

  tell(cursor: string, kind: 'keep' | 'release'): void {
    if (this.connection.isClosed() || this.connection.isDraining()) return;
    const request = { kind, position: 0, body: new Uint8Array() };
    this.connection.publish(cursor, encodeRequest(this.schema, request));
  }

  timedOut(cause?: unknown): Error {
    if (this.connection.isClosed())
      return this.unavailable('is out of reach: the connection is closed');
    if (hasNoResponders(cause)) return this.unavailable('has no holder', cause);
    return this.unavailable(`did not answer within ${this.timeout} ms`, cause);
  }

  unavailable(problem: string, cause?: unknown): Error {
    return unavailable(`S${this.title.slice(1)} ${problem}`, cause);
  }

  /** No holder will ever reach a position that the log has lost, as it can in a power cut. */
  async #noticeLoss(position: number): Promise<Error | undefined> {
    const log = await within(SILENCE_MILLIS.most, this.#logs.read(this.shard)).catch(
      () => undefined,
    );
    if (!log || log.last >= position) return undefined;
    if (this.seen >= position) this.seen = log.last;
    return this.unavailable(`has lost writes: its log ends at ${log.last}, and had ${position}`);
  }

  #noted(reply: Reply): Reply {
    this.seen = Math.max(this.seen, reply.sequence);
    return reply;
  }
}

/** Not by `instanceof`: the connection may come from another copy of the NATS client. */
export function hasNoResponders(error: unknown): boolean {
  return (error as { isNoResponders?(): boolean } | undefined)?.isNoResponders?.() === true;
}

function errorOf({ body }: Reply): Error {
  const { code, message } = decodeValue(body) as { code: ErrorCode; message: string };
  return codedError(code, message);
}
