// A table's logs: one JetStream stream for each shard, whose description says what the table is.
import { setTimeout as sleep } from 'node:timers/promises';
import type { JetStreamManager, StreamInfo } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/nats-core';
import { describeCodec } from '../codec/describe/describe';
import { fingerprint } from '../codec/layout';
import { codedError, describe, isCodedError } from '../errors';
import { runsOf } from '../io/strided';
import { shorten } from '../util/shorten';
import { codeOf, reasonOf, unavailable } from './errors';
import { logSubject, streamName } from './format/subjects';
import { jetStream } from './library';
import { type CheckedShape, FORMAT, MAX_SHARDS, type Schema } from './schema';

/** Electing a new leader takes JetStream up to 9 s. */
export const DEFAULT_TIMEOUT = 15_000;
const API_MILLIS = 2000;
const RETRY_MILLIS = 100;
/** A description has at most 4 KiB. */
const CODEC_CHARACTERS = 500;
/** JetStream's codes for: no peers yet, no leader, no resources, stream not found, stream offline. */
const PASSING_ERRORS: unknown[] = [10005, 10008, 10023, 10059, 10118];
const NAME_IN_USE = 10058;
const ALREADY_DELETED: unknown[] = [10037, 10043, 10057];
const DELETIONS_AT_ONCE = 128;

export interface Description {
  format: number;
  /** For people. `layout` is what counts. */
  codec: string;
  layout: string;
  key: string;
  shards: number;
  capacity: number;
  /** The id of the shard's folder, or null if it has none. */
  snapshots: string | null;
}

export interface Log {
  shard: number;
  description: Description;
  replicas: number;
  /** The sequence numbers that it holds. */
  first: number;
  last: number;
}

export class Logs {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  readonly #shape: CheckedShape;

  private constructor(connection: NatsConnection, manager: JetStreamManager, shape: CheckedShape) {
    this.connection = connection;
    this.manager = manager;
    this.#shape = shape;
  }

  static async open(connection: NatsConnection, shape: CheckedShape): Promise<Logs> {
    const options = { checkAPI: false, timeout: API_MILLIS };
    return new Logs(connection, await jetStream.jetstreamManager(connection, options), shape);
  }

  /** The shards that have a log. */
  async list(): Promise<number[]> {
    const { name } = this.#shape;
    const shards: number[] = [];
    for await (const stream of this.manager.streams.names(logSubject(name, '*'))) {
      const shard = Number(stream.slice(stream.lastIndexOf('_') + 1));
      if (stream === streamName(name, shard)) shards.push(shard);
    }
    return shards;
  }

  /** Refuses a log that is for another codec or key. */
  async read(shard: number): Promise<Log> {
    const info = await this.manager.streams.info(streamName(this.#shape.name, shard));
    if (info.cluster && !info.cluster.leader && info.config.num_replicas > 1) {
      throw new Error(`the log of shard ${shard} has no leader`);
    }
    const description = descriptionOf(info);
    checkRows(description, this.#shape);
    const { first_seq: first, last_seq: last } = info.state;
    return { shard, description, replicas: info.config.num_replicas, first, last };
  }

  /** Does nothing if another holder has made it meanwhile. */
  async create(
    { name, codec, key, shards }: Schema,
    shard: number,
    {
      capacity,
      snapshots,
      replicas,
    }: Pick<Description, 'capacity' | 'snapshots'> & Pick<Log, 'replicas'>,
  ): Promise<void> {
    const rows = { codec: codecText(codec), layout: fingerprint(codec), key };
    const description: Description = { format: FORMAT, ...rows, shards, capacity, snapshots };
    try {
      await this.manager.streams.add({
        name: streamName(name, shard),
        subjects: [logSubject(name, shard)],
        description: JSON.stringify(description),
        storage: jetStream.StorageType.File,
        num_replicas: replicas,
        // Should somebody set a limit, a full log refuses writes, and doesn't drop old ones.
        discard: jetStream.DiscardPolicy.New,
      });
    } catch (error) {
      if (codeOf(error) !== NAME_IN_USE) throw error;
    }
  }

  /** Drops the messages before `sequence`. */
  async trim(shard: number, sequence: number, signal: AbortSignal): Promise<void> {
    const { streams } = this.manager;
    const stream = streamName(this.#shape.name, shard);
    const { first, last, replicas } = await this.read(shard);
    // A purge up to message 1, or past the end, would drop them all.
    if (sequence <= Math.max(first, 1) || sequence > last) return;
    if (replicas === 1 || !replaysPurgesWrongly(this.connection)) {
      await streams.purge(stream, { seq: sequence });
      return;
    }
    const remove = (message: number): Promise<unknown> =>
      streams.deleteMessage(stream, message, false).catch((error) => {
        if (!ALREADY_DELETED.includes(codeOf(error))) throw error;
      });
    for (const [start, count] of runsOf(sequence - first, DELETIONS_AT_ONCE)) {
      signal.throwIfAborted();
      await Promise.all(Array.from({ length: count }, (_, i) => remove(first + start + i)));
    }
  }

  /** Tries `step` again for as long as JetStream may yet come round. */
  async persist<R>(timeout: number, step: () => Promise<R>, signal?: AbortSignal): Promise<R> {
    const deadline = performance.now() + timeout;
    const table = `the table '${this.#shape.name}'`;
    for (;;) {
      signal?.throwIfAborted();
      try {
        return await step();
      } catch (cause) {
        if (isCodedError(cause) || Object.hasOwn(cause as object, 'syscall')) throw cause;
        if (cause instanceof jetStream.JetStreamApiError && !PASSING_ERRORS.includes(cause.code)) {
          const message = `NATS refuses the log of ${table}: ${cause.message}`;
          throw codedError('ERR_VMA_INVALID_ARG', message, { cause });
        }
        if (this.connection.isClosed() || performance.now() > deadline) {
          throw unavailable(`Cannot reach the logs of ${table}: ${reasonOf(cause)}`, cause);
        }
      }
      await sleep(RETRY_MILLIS);
    }
  }
}

export function isMissing(error: unknown): boolean {
  return codeOf(error) === jetStream.JetStreamApiCodes.StreamNotFound;
}

/** Refuses an option that the table was made with another value of. */
export function checkSame(table: string, option: string, has: unknown, given: unknown): void {
  if (has === given) return;
  const message = `The table '${table}' has ${option} ${describe(has)}, not ${describe(given)}`;
  throw codedError('ERR_VMA_INVALID_ARG', `${message}. To change that, copy it to a new table`);
}

/**
 * When such a server restarts and replays a replicated stream's purge, it ignores the bound, and drops
 * every message that the stream had then: https://github.com/nats-io/nats-server/issues/4196
 */
function replaysPurgesWrongly({ info }: NatsConnection): boolean {
  const [major, minor] = (info?.version ?? '0.0').split('.').map(Number);
  return !(major > 2 || (major === 2 && minor >= 10));
}

function checkRows(description: Description, { name, codec, key }: CheckedShape): void {
  if (description.layout !== fingerprint(codec)) {
    const message = `The table '${name}' has the codec ${description.codec}, not ${codecText(codec)}`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  checkSame(name, 'the key', description.key, key);
}

function codecText(codec: CheckedShape['codec']): string {
  return shorten(describeCodec(codec), CODEC_CHARACTERS);
}

function descriptionOf({ config }: StreamInfo): Description {
  let found: Partial<Description> | undefined;
  try {
    found = JSON.parse(config.description ?? '');
  } catch {
    // It is refused below.
  }
  const { format, shards = 0 } = found ?? {};
  if (format === FORMAT && Number.isInteger(shards) && shards >= 1 && shards <= MAX_SHARDS) {
    return found as Description;
  }
  const problem =
    format === undefined || format === FORMAT
      ? "is not a table's log"
      : `has format ${describe(format)}, and this release knows ${FORMAT}`;
  throw codedError('ERR_VMA_UNSUPPORTED', `The stream ${config.name} ${problem}`);
}
