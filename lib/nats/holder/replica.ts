// One copy of a shard: a table and a ledger, as they are after some message of the log.
import { codeOf } from '../errors';
import { MessageReader } from '../format/bytes';
import { type Envelope, markOf, readEnvelope, readWrites, type Write } from '../format/writes';
import type { Schema } from '../schema';
import { type AnyTable, applyWrites, areSureToFit } from './apply';
import { Ledger, type Receipt } from './ledger';

/** A place in the log, and the mark of the message there. */
export interface Position {
  readonly sequence: number;
  readonly mark: string;
}

export interface Entry {
  readonly sequence: number;
  readonly message: Uint8Array;
}

export interface ReplicaSettings {
  readonly schema: Schema;
  readonly shard: number;
  readonly capacity: number;
}

export interface ReplicaListener {
  /** These have their outcomes, which clients are waiting for. Their writes may still be under way. */
  decided(receipts: Iterable<Receipt>): void;
  applied(entries: readonly Entry[]): void;
  skipped(sequence: number, reason: unknown): void;
  /** The table may hold part of a write, and is of no more use. */
  failed(error: unknown): void;
}

export const START: Position = { sequence: 0, mark: '' };
const MAX_BACKLOG = { bytes: 16 * 2 ** 20, entries: 1024 };

export class Replica {
  readonly table: AnyTable;
  readonly ledger: Ledger;
  /** Of the last message whose writes have all ended. */
  position: Position;
  /** The last message of which a read may see something. */
  visible: number;

  readonly #settings: ReplicaSettings;
  readonly #listener: ReplicaListener;
  readonly #waiters = new Set<{ sequence: number; wake(): void }>();
  #backlog: Entry[] = [];
  #backlogBytes = 0;
  /** Stays rejected once a write has failed, so that nothing builds on it. */
  #steps: Promise<unknown> = Promise.resolve();

  constructor(
    { table, ledger, position }: Pick<Replica, 'table' | 'ledger' | 'position'>,
    settings: ReplicaSettings,
    listener: ReplicaListener,
  ) {
    this.table = table;
    this.ledger = ledger;
    this.position = position;
    this.visible = position.sequence;
    this.#settings = settings;
    this.#listener = listener;
  }

  /** Takes the next message. The caller must wait if it is given a promise. */
  offer(entry: Entry): Promise<void> | undefined {
    this.#backlogBytes += entry.message.length;
    if (this.#backlog.push(entry) === 1) {
      this.#steps = this.#steps.then(() => this.#applyBacklog());
      this.#steps.catch((error) => this.#listener.failed(error));
    }
    const isFull =
      this.#backlogBytes > MAX_BACKLOG.bytes || this.#backlog.length > MAX_BACKLOG.entries;
    return isFull ? this.idle() : undefined;
  }

  /** Once what was offered has been applied, or has failed. */
  async idle(): Promise<void> {
    await this.#steps.catch(() => {});
  }

  /** Runs `work` between two messages. */
  pause<R>(work: () => Promise<R>): Promise<R> {
    const before = this.#steps;
    const working = before.then(work);
    this.#steps = working.catch(() => before);
    this.#steps.catch(() => {});
    return working;
  }

  /** Whether the log has been applied up to `sequence` within `millis`. */
  reaches(sequence: number, millis: number): Promise<boolean> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#waiters.delete(waiter);
        resolve(this.position.sequence >= sequence);
      };
      const timer = setTimeout(wake, millis);
      const waiter = { sequence, wake };
      this.#waiters.add(waiter);
      if (this.position.sequence >= sequence) wake();
    });
  }

  async #applyBacklog(): Promise<void> {
    const entries = this.#backlog;
    this.#backlog = [];
    this.#backlogBytes = 0;
    const { schema, capacity } = this.#settings;
    const { sequence, message } = entries[entries.length - 1];

    const awaited = new Set<Receipt>();
    const admitted = entries.flatMap((entry) => this.#admit(entry, awaited) ?? []);
    this.visible = sequence;
    const all = admitted.flatMap(({ writes }) => writes);
    const isSure = areSureToFit(this.table, schema, capacity, all);
    const applying = applyWrites(this.table, schema, capacity, all);
    // Where the outcomes are known, clients go on while the card works. Their reads wait for `position`.
    const results = isSure ? [] : await applying;

    let start = 0;
    for (const { receipt, writes } of admitted) {
      const own = results.slice(start, (start += writes.length));
      receipt.outcome = own.slice(0, own.findLastIndex((result) => result !== 0) + 1);
    }
    this.#listener.decided(awaited);
    await applying;
    this.position = { sequence, mark: markOf(message) };
    for (const waiter of this.#waiters) if (waiter.sequence <= sequence) waiter.wake();
    this.#listener.applied(entries);
  }

  /** The writes of a message, unless it is a bad one or a repeat. */
  #admit(
    { sequence, message }: Entry,
    awaited: Set<Receipt>,
  ): { receipt: Receipt; writes: Write[] } | undefined {
    const { schema, shard } = this.#settings;
    let receipt: Receipt | undefined;
    try {
      const reader = new MessageReader(schema, message);
      const envelope: Envelope = readEnvelope(reader);
      receipt = this.ledger.enter(envelope, sequence);
      awaited.add(receipt ?? (this.ledger.lastOf(envelope.client) as Receipt));
      if (!receipt || receipt.outcome) return undefined;
      return { receipt, writes: readWrites(reader, schema, shard) };
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (receipt) receipt.outcome = 'malformed';
      this.#listener.skipped(sequence, error);
      return undefined;
    }
  }
}

/** Any other error, such as a lack of RAM, would not happen to every holder. */
function isRefusal(error: unknown): boolean {
  const codes: unknown[] = ['ERR_VMA_INVALID_ARG', 'ERR_VMA_OUT_OF_RANGE', 'ERR_VMA_UNSUPPORTED'];
  return codes.includes(codeOf(error));
}
