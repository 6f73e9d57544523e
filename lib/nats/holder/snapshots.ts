// Decides when a holder takes a snapshot, and trims the log afterwards.
import { DEFAULT_TIMEOUT, type Logs } from '../logs';
import type { Folder } from './folder';
import type { Entry, Replica, ReplicaSettings } from './replica';
import { writeSnapshot } from './snapshot-files';

/** A snapshot is due when the log has grown by the table's size, and at least by this. */
export const snapshotPolicy = { minLogBytes: 64 * 2 ** 20 };
/** Replaying a short message takes about as long as loading this much. */
const MIN_MESSAGE_BYTES = 1024;

export class Snapshots {
  readonly #folder: Folder;
  readonly #logs: Logs;
  readonly #settings: ReplicaSettings;
  readonly #replica: Replica;
  readonly #signal: AbortSignal;
  /** Differs between holders, so that one goes first and the others find its snapshot. */
  readonly #delay = 1 + Math.random() / 2;
  /** How much the log has grown since some sequence number. */
  #growth: { since: number; bytes: number };
  #work: Promise<unknown> = Promise.resolve();
  #isChecking = false;

  constructor(
    folder: Folder,
    logs: Logs,
    settings: ReplicaSettings,
    replica: Replica,
    signal: AbortSignal,
  ) {
    this.#folder = folder;
    this.#logs = logs;
    this.#settings = settings;
    this.#replica = replica;
    this.#signal = signal;
    this.#growth = { since: replica.position.sequence, bytes: 0 };
  }

  count(entries: readonly Entry[]): void {
    for (const { message } of entries)
      this.#growth.bytes += Math.max(message.length, MIN_MESSAGE_BYTES);
  }

  async takeIfDue(): Promise<void> {
    if (this.#isChecking || !this.#isDue()) return;
    this.#isChecking = true;
    try {
      await this.#inTurn(async () => {
        const [newest = 0] = await this.#folder.list();
        this.#countFrom(newest);
        if (!this.#isDue()) return;
        if (await this.#folder.isBusyAfter(newest)) this.#growth.bytes /= 2;
        else await this.#take();
      });
    } finally {
      this.#isChecking = false;
    }
  }

  take(): Promise<void> {
    return this.#inTurn(() => this.#take());
  }

  async idle(): Promise<void> {
    await this.#work;
  }

  #isDue(): boolean {
    const tableBytes = this.#replica.table.size * this.#settings.schema.codec.size;
    return this.#growth.bytes >= Math.max(tableBytes, snapshotPolicy.minLogBytes) * this.#delay;
  }

  /** Leaves out the growth up to another holder's snapshot, taking all messages to be alike. */
  #countFrom(snapshot: number): void {
    const { since, bytes } = this.#growth;
    const { sequence } = this.#replica.position;
    if (snapshot <= since) return;
    const share = snapshot < sequence ? (sequence - snapshot) / (sequence - since) : 0;
    this.#growth = { since: snapshot, bytes: bytes * share };
  }

  async #take(): Promise<void> {
    const { schema, shard } = this.#settings;
    await this.#replica.idle(); // A write may have resolved that is still being applied.
    const { sequence } = this.#replica.position;
    // Also after a failure, the next try waits for as much growth again.
    this.#growth = { since: sequence, bytes: 0 };
    if (sequence === 0) return;
    await writeSnapshot(this.#folder, schema, this.#replica, this.#signal);

    // The second-newest stays usable, for a holder that is loading it, or should the newest be damaged.
    const [, spare] = await this.#folder.list();
    if (spare === undefined) return;
    this.#signal.throwIfAborted();
    await this.#logs.persist(
      DEFAULT_TIMEOUT,
      () => this.#logs.trim(shard, spare, this.#signal),
      this.#signal,
    );
    await this.#folder.removeBefore(spare);
  }

  #inTurn(step: () => Promise<void>): Promise<void> {
    const running = this.#work.then(step);
    this.#work = running.catch(() => {});
    return running;
  }
}
