// Asks a query of a shard, and fetches an answer that is slow or long from the holder's cursor.
import { joinBytes } from '../../../codec/memory';
import { codedError } from '../../../errors';
import { ID_BYTES } from '../../format/bytes';
import { CURSOR_MILLIS, type Request } from '../../format/requests';
import { encodeValue } from '../../format/values';
import type { Link } from '../link';

const NOTHING = new Uint8Array();
/** A query that ends every holder it reaches must not go round for ever. */
const MAX_HOLDERS = 5;

/** The bytes of a value that must fit in one message. */
export function encodeWithin(room: number, what: string, value: unknown): Uint8Array {
  const bytes = encodeValue(value);
  if (bytes.length <= room) return bytes;
  const message = `${what} takes ${bytes.length} bytes, and a message has room for ${room}`;
  throw codedError('ERR_VMA_OUT_OF_RANGE', message);
}

export class Pieces {
  readonly #link: Link;
  readonly #query: Uint8Array;
  #cursor: { subject: string; keeper: NodeJS.Timeout } | undefined;
  #replies = 0;
  #isAtEnd = false;

  constructor(link: Link, query: Uint8Array) {
    this.#link = link;
    this.#query = query;
  }

  get isAtEnd(): boolean {
    return this.#isAtEnd;
  }

  /**
   * Waits for as long as the holder says that it is at work. Only the last piece may be empty.
   * Undefined if the holder has gone, and the rest with it.
   */
  async next(signal: AbortSignal | undefined): Promise<Uint8Array | undefined> {
    const link = this.#link;
    const isOver = (): boolean => signal?.aborted === true;
    for (;;) {
      const request: Request = this.#cursor
        ? { kind: 'next', position: this.#replies, body: NOTHING }
        : { kind: 'query', position: link.seen, body: this.#query };
      const deadline = link.deadlineFromNow();
      const reply = await link.ask(request, { deadline, isOver, subject: this.#cursor?.subject });
      if (reply?.status === 'more') this.#cursor ??= this.#keep(link.cursorOf(reply));
      signal?.throwIfAborted();
      if (!reply) return undefined;
      this.#replies++;
      this.#isAtEnd = reply.status === 'done';
      if (this.#isAtEnd) return reply.body;
      if (reply.body.length > ID_BYTES) return reply.body.subarray(ID_BYTES);
    }
  }

  [Symbol.dispose](): void {
    if (!this.#cursor) return;
    clearInterval(this.#cursor.keeper);
    this.#link.tell(this.#cursor.subject, 'release');
  }

  #keep(subject: string): { subject: string; keeper: NodeJS.Timeout } {
    const keeper = setInterval(() => this.#link.tell(subject, 'keep'), CURSOR_MILLIS / 6);
    return { subject, keeper: keeper.unref() };
  }
}

/** `ask` gives undefined if its holder has gone. It then runs anew, and so reaches another. */
export async function fromAnyHolder<R>(link: Link, ask: () => Promise<R | undefined>): Promise<R> {
  for (let holders = 0; holders < MAX_HOLDERS; holders++) {
    const answer = await ask();
    if (answer !== undefined) return answer;
  }
  throw link.unavailable(`has lost ${MAX_HOLDERS} holders during one query`);
}

/** All pieces come from one holder. */
export function wholeAnswer(
  link: Link,
  query: Uint8Array,
  signal: AbortSignal | undefined,
): Promise<Uint8Array> {
  return fromAnyHolder(link, async () => {
    using pieces = new Pieces(link, query);
    const parts: Uint8Array[] = [];
    while (!pieces.isAtEnd) {
      const piece = await pieces.next(signal);
      if (!piece) return undefined;
      parts.push(piece);
    }
    return joinBytes(parts);
  });
}
