// Keeps a shard served: whenever a session ends, the holder loads the shard again for the next.
import { setTimeout as sleep } from 'node:timers/promises';
import type { NatsConnection } from '@nats-io/nats-core';
import { codedError } from '../../errors';
import { onAbort } from '../../util/on-abort';
import { reasonOf, unavailable } from '../errors';
import { DEFAULT_TIMEOUT, Logs } from '../logs';
import { describeShard } from '../schema';
import type { AnyTable } from './apply';
import { isGap } from './follow';
import { checkServeOptions, type HolderSettings, type ServeOptions } from './options';
import { ensureLog, newTable, type Observer } from './restore';
import { Session } from './session';

/** What `serveTable` gives. */
export interface Holder extends AsyncDisposable {
  /** Takes a snapshot now, and trims the log. Holders also do so by themselves as the log grows. */
  snapshot(): Promise<void>;
  /** Stops answering, and gives the VRAM back. The log, the snapshots and the connection stay. */
  close(): Promise<void>;
}

const PAUSE_MILLIS = { first: 100, most: 30_000 };

/** `signal` gives up the start, and means nothing after it. */
export async function startHolder(
  connection: NatsConnection,
  options: ServeOptions<unknown, unknown>,
  { signal, onProgress = () => {} }: Partial<Pick<Observer, 'signal' | 'onProgress'>> = {},
): Promise<Holder> {
  const settings = checkServeOptions(connection, options);
  const logs = await Logs.open(connection, settings.schema);
  signal?.throwIfAborted();
  const keeper = new Keeper(logs, settings, onProgress);
  const stopListening = signal && onAbort(signal, () => void keeper.stop(signal.reason));
  await keeper.started.finally(stopListening);

  const close = (): Promise<void> =>
    keeper.stop(codedError('ERR_VMA_CLOSED', 'The holder is closed'));
  return { snapshot: () => keeper.snapshot(), close, [Symbol.asyncDispose]: close };
}

class Keeper {
  /** Until this has resolved, a failure is the caller's. After it, the holder tries again. */
  readonly started: Promise<void>;
  readonly #logs: Logs;
  readonly #settings: HolderSettings;
  readonly #title: string;
  readonly #observer: Observer;
  readonly #abort = new AbortController();
  #running: Promise<void> | undefined;
  #session: Session | undefined;

  constructor(logs: Logs, settings: HolderSettings, onProgress: Observer['onProgress']) {
    this.#logs = logs;
    this.#settings = settings;
    this.#title = `The holder of ${describeShard(settings.schema, settings.shard)}`;
    const warn = (message: string): void =>
      process.emitWarning(`${this.#title} ${message}`, { code: 'VMA_HOLDER' });
    this.#observer = { signal: this.#abort.signal, onProgress, warn };
    this.started = new Promise((resolve, reject) => {
      this.#running = this.#run(resolve).catch(reject);
    });
    const closed = `${this.#title} has stopped, since its connection is closed`;
    void logs.connection.closed().then(() => this.stop(unavailable(closed)));
  }

  async stop(reason: unknown): Promise<void> {
    this.#abort.abort(reason);
    await this.#running;
  }

  async snapshot(): Promise<void> {
    this.#abort.signal.throwIfAborted();
    if (!this.#settings.folder) {
      throw codedError('ERR_VMA_INVALID_ARG', 'A snapshot needs the option snapshots, a folder');
    }
    const snapshots = this.#session?.snapshots;
    if (!snapshots) throw unavailable(`${this.#title} is loading it again`);
    await snapshots.take();
  }

  async #run(onStarted: () => void): Promise<never> {
    const { signal, warn } = this.#observer;
    let hasStarted = false;
    let pause = PAUSE_MILLIS.first;
    for (;;) {
      const newest = await this.#newestSnapshot();
      try {
        await this.#runSession(!hasStarted, () => {
          hasStarted = true;
          pause = PAUSE_MILLIS.first;
          onStarted();
        });
      } catch (error) {
        signal.throwIfAborted();
        // Other holders may have trimmed the log while this one was loading.
        const isOvertaken = isGap(error) && (await this.#newestSnapshot()) !== newest;
        if (!hasStarted && !isOvertaken) throw error;
        warn(`does not answer until it has loaded the shard again: ${reasonOf(error)}`);
      }
      await sleep(pause, undefined, { signal }).catch(() => signal.throwIfAborted());
      pause = Math.min(2 * pause, PAUSE_MILLIS.most);
    }
  }

  /** The table comes first, so that a holder without room for it leaves no log behind. */
  async #runSession(mayCreateLog: boolean, onServing: () => void): Promise<never> {
    const logs = this.#logs;
    const settings = this.#settings;
    const table: AnyTable = newTable(settings);
    try {
      if (mayCreateLog) {
        await logs.persist(DEFAULT_TIMEOUT, () => ensureLog(logs, settings), this.#abort.signal);
      }
      this.#session = new Session(logs, settings, this.#observer);
      return await this.#session.run(table, onServing);
    } finally {
      await table.closeAsync().catch(() => {}); // A lost card may fail even that.
    }
  }

  async #newestSnapshot(): Promise<number | undefined> {
    return (await this.#settings.folder?.list().catch(() => []))?.[0];
  }
}
