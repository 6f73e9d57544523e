// Sends a client's writes to one shard's log, a message at a time, and learns what the holders made of
// each. Whenever it is in doubt it sends the same message again: the holders' ledger drops repeats.
import type { JetStreamClient } from '@nats-io/jetstream';
import type { Subscription } from '@nats-io/nats-core';
import { codedError } from '../../errors';
import { reasonOf } from '../errors';
import { newId } from '../format/bytes';
import { decodeReply, PATIENCE_MILLIS, type Reply } from '../format/requests';
import { clientSubject, logSubject } from '../format/subjects';
import { decodeValue, encodeValue } from '../format/values';
import { encodeWrites, isOutcome, type Outcome, partsOf, type Write } from '../format/writes';
import { jetStream } from '../library';
import { borrow, giveBack } from '../spare-memory';
import { within } from '../within';
import { hasNoResponders, type Link } from './link';
import { inDoubt, notWritten } from './verdicts';

const ACK_MILLIS = 2000;
const RETRY_MILLIS = 100;

/** The message whose outcome is awaited. */
class Delivery {
  readonly counter: number;
  readonly message: Uint8Array;
  readonly ended: Promise<void>;
  outcome: Outcome | undefined;
  /** Those that may have reached the log. */
  copies = 0;
  #end = (): void => {};

  constructor(counter: number, message: Uint8Array) {
    this.counter = counter;
    this.message = message;
    this.ended = new Promise((resolve) => (this.#end = resolve));
  }

  end(outcome: Outcome): void {
    this.outcome ??= outcome;
    this.#end();
  }
}

export class LogWriter {
  readonly #link: Link;
  readonly #stream: JetStreamClient;
  readonly #client = newId();
  #counter = 0;
  #delivery: Delivery | undefined;
  #subscription: Subscription | undefined;

  constructor(link: Link) {
    this.#link = link;
    this.#stream = jetStream.jetstream(link.connection);
  }

  /**
   * Gives each write's result, and the writes' borrowed memory back. The next call must wait for this
   * one's end.
   */
  async send(writes: Write[]): Promise<number[]> {
    const link = this.#link;
    const deadline = link.deadlineFromNow();
    for (;;) {
      const envelope = { client: this.#client, counter: ++this.#counter, seen: link.seen };
      const message = encodeWrites(link.schema, envelope, writes, borrow);
      const delivery = new Delivery(envelope.counter, message);
      const outcome = await this.#deliver(delivery, deadline);
      // A holder has read it, so an only copy has left the connection.
      if (delivery.copies === 1) giveBack(message);
      if (Array.isArray(outcome)) {
        for (const write of writes) partsOf(write).forEach(giveBack);
        return writes.map((_, i) => outcome[i] ?? 0);
      }
      if (outcome === 'malformed') {
        throw codedError('ERR_VMA_INVALID_ARG', `The holders of ${link.title} refuse the write`);
      }
      // They had forgotten this client. Only if there was no earlier copy is it sure that none counted.
      if (delivery.copies > 1) throw inDoubt(link.unavailable('has forgotten this client'));
    }
  }

  close(): void {
    this.#subscription?.unsubscribe();
  }

  async #deliver(delivery: Delivery, deadline: number): Promise<Outcome> {
    const link = this.#link;
    this.#delivery = delivery;
    let failure: unknown;
    while (!delivery.outcome) {
      if (link.connection.isClosed() || performance.now() >= deadline) {
        const error = this.#giveUp(failure);
        throw delivery.copies > 0 ? inDoubt(error) : notWritten(error);
      }
      let sequence: number | undefined;
      try {
        sequence =
          (await Promise.race([this.#publish(delivery, deadline), delivery.ended])) ?? undefined;
      } catch (error) {
        if (foundNoLog(error)) delivery.copies--;
        // The last try may have next to no time, and its timeout would hide the reason.
        if (failure === undefined || (error as Error).name !== 'TimeoutError') failure = error;
      }
      if (delivery.outcome) break;
      const left = deadline - performance.now();
      const pause = sequence === undefined ? RETRY_MILLIS : Math.min(PATIENCE_MILLIS, left / 2);
      await within(pause, delivery.ended);
      if (sequence !== undefined && !delivery.outcome)
        await this.#inquire(delivery, sequence, deadline);
    }
    this.#delivery = undefined;
    return delivery.outcome;
  }

  #giveUp(failure: unknown): Error {
    const link = this.#link;
    if (failure === undefined || link.connection.isClosed()) return link.timedOut();
    const problem = foundNoLog(failure)
      ? 'has no log: no holder has ever served it, or JetStream is down or electing a leader'
      : `has no log that takes the write (${reasonOf(failure)})`;
    return link.unavailable(problem, failure);
  }

  /** Gives the message's place in the log. */
  async #publish(delivery: Delivery, deadline: number): Promise<number> {
    const { connection, schema, shard } = this.#link;
    this.#subscription ??= connection.subscribe(clientSubject(schema.name, this.#client), {
      callback: (error, { data }) => {
        try {
          if (!error) this.#hear(decodeReply(schema, data));
        } catch {
          // It isn't from a holder. The outcome can still be asked for.
        }
      },
    });
    const timeout = Math.min(ACK_MILLIS, Math.max(Math.ceil(deadline - performance.now()), 1));
    delivery.copies++;
    const { seq } = await this.#stream.publish(logSubject(schema.name, shard), delivery.message, {
      timeout,
    });
    return seq;
  }

  /** For when no holder has sent the outcome by itself. One that doesn't know the message gives none. */
  async #inquire(delivery: Delivery, sequence: number, deadline: number): Promise<void> {
    const request = {
      kind: 'outcome',
      position: sequence,
      body: encodeValue(this.#client),
    } as const;
    const isOver = (): boolean => delivery.outcome !== undefined;
    try {
      const reply = await Promise.race([
        this.#link.ask(request, { deadline, isOver }),
        delivery.ended,
      ]);
      if (reply) this.#hear(reply);
    } catch (error) {
      if (!isOver()) throw inDoubt(error as Error);
    }
  }

  #hear({ status, sequence, body }: Reply): void {
    if (status !== 'done') return;
    const { counter, outcome } = decodeValue(body) as { counter: unknown; outcome: unknown };
    if (counter !== this.#delivery?.counter || !isOutcome(outcome)) return;
    this.#link.seen = Math.max(this.#link.seen, sequence);
    this.#delivery?.end(outcome);
  }
}

/** Nothing listens on the log's subject. The NATS client words this as "jetstream is not enabled". */
function foundNoLog(error: unknown): boolean {
  return hasNoResponders((error as Error).cause);
}
