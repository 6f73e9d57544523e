// The life of one replica: it is loaded, catches up with the log and answers, until anything goes wrong.
import { onAbort } from '../../util/on-abort';
import { reasonOf, unavailable } from '../errors';
import { DEFAULT_TIMEOUT, type Logs } from '../logs';
import { describeShard } from '../schema';
import type { AnyTable } from './apply';
import { Follower } from './follow';
import type { HolderSettings } from './options';
import type { Receipt } from './ledger';
import { type Entry, Replica, type ReplicaListener } from './replica';
import { Responder } from './responder';
import { type Observer, readLog, restore } from './restore';
import { Snapshots } from './snapshots';

/** Under steady writes the log's end keeps moving, so this near to it counts as having caught up. */
const NEAR_MESSAGES = 16;
const WARNING_MILLIS = 10_000;

export class Session implements ReplicaListener {
  readonly #logs: Logs;
  readonly #settings: HolderSettings;
  readonly #observer: Observer;
  readonly #abort = new AbortController();
  #responder: Responder | undefined;
  #snapshots: Snapshots | undefined;
  #warnedAt = -Infinity;

  constructor(logs: Logs, settings: HolderSettings, observer: Observer) {
    this.#logs = logs;
    this.#settings = settings;
    this.#observer = observer;
  }

  /** Undefined unless it is serving. */
  get snapshots(): Snapshots | undefined {
    return this.#responder && !this.#abort.signal.aborted ? this.#snapshots : undefined;
  }

  /** Takes an empty table. It ends by throwing the reason, when nothing uses the table any more. */
  async run(table: AnyTable, onServing: () => void): Promise<never> {
    const logs = this.#logs;
    const settings = this.#settings;
    const { signal } = this.#abort;
    const outer = this.#observer.signal;
    outer.throwIfAborted();
    const stopListening = onAbort(outer, () => this.failed(outer.reason));
    let replica: Replica | undefined;
    try {
      const log = await logs.persist(DEFAULT_TIMEOUT, () => readLog(logs, settings), signal);
      const restored = await restore(table, log, settings, { ...this.#observer, signal });
      replica = new Replica({ table, ...restored }, settings, this);
      this.#snapshots =
        settings.folder && new Snapshots(settings.folder, logs, settings, replica, signal);
      return await this.#follow(replica, log.last, onServing);
    } catch (error) {
      this.failed(error);
      throw signal.reason;
    } finally {
      stopListening();
      await Promise.all([this.#responder?.close(), this.#snapshots?.idle(), replica?.idle()]);
    }
  }

  decided(receipts: Iterable<Receipt>): void {
    for (const receipt of receipts) this.#responder?.announce(receipt);
  }

  applied(entries: readonly Entry[]): void {
    this.#snapshots?.count(entries);
    this.snapshots?.takeIfDue().catch((error) => {
      if (!this.#abort.signal.aborted)
        this.#observer.warn(`failed to take a snapshot: ${reasonOf(error)}`);
    });
  }

  skipped(sequence: number, reason: unknown): void {
    if (performance.now() - this.#warnedAt < WARNING_MILLIS) return;
    this.#warnedAt = performance.now();
    this.#observer.warn(`skips message ${sequence} of its log. ${reasonOf(reason)}`);
  }

  /** Ends the session. No answer leaves after this call. */
  failed(error: unknown): void {
    this.#responder?.leave();
    this.#abort.abort(error);
  }

  /** The holder begins to answer once it has applied at least message `last`. */
  #follow(replica: Replica, last: number, onServing: () => void): Promise<never> {
    const start = replica.position.sequence;
    let isNear = false;
    const progressed = (offered: number, pending: number): void => {
      if (isNear) return;
      isNear = offered >= last && pending <= NEAR_MESSAGES;
      if (isNear) this.#serve(replica).then(onServing, (error) => this.failed(error));
      else
        this.#observer.onProgress(
          'Reading the log',
          (offered - start) / (offered - start + pending),
        );
    };
    const stalled = (cause: unknown): void => {
      const title = describeShard(this.#settings.schema, this.#settings.shard);
      if (isNear)
        this.#observer.warn(`cannot read its log, and may give old rows: ${reasonOf(cause)}`);
      else this.failed(unavailable(`Cannot read the log of ${title}: ${reasonOf(cause)}`, cause));
    };
    const follower = new Follower(this.#logs, this.#settings, replica, { progressed, stalled });
    return follower.run(this.#abort.signal);
  }

  async #serve(replica: Replica): Promise<void> {
    const { connection } = this.#logs;
    const { signal } = this.#abort;
    await replica.idle();
    signal.throwIfAborted();
    this.#responder = new Responder(connection, this.#settings, replica, (error) =>
      this.failed(error),
    );
    // If this fails, the connection subscribes again when it is back.
    await connection.flush().catch(() => {});
    signal.throwIfAborted();
  }
}
