// Reads a shard's log in order, through a consumer of its own that is replaced whenever it falls
// silent. Each consumer begins with the message that was read last, to show that the log is the same.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsumerMessages } from '@nats-io/jetstream';
import { codedError, isCodedError } from '../../errors';
import { onAbort } from '../../util/on-abort';
import { newId } from '../format/bytes';
import { streamName } from '../format/subjects';
import { markOf } from '../format/writes';
import { jetStream } from '../library';
import { DEFAULT_TIMEOUT, isMissing, type Logs } from '../logs';
import { describeShard } from '../schema';
import type { Position, Replica, ReplicaSettings } from './replica';

/** A server drops a client for which 64 MiB are waiting. */
const PULLED_MESSAGES = 32;
const HEARTBEAT_MILLIS = 500;
const SILENCE_MILLIS = 3 * HEARTBEAT_MILLIS;
const RETRY_MILLIS = 100;
/** A server that has just become the leader may still be storing the log's last messages. */
const NEW_LEADER_MILLIS = 1000;
/** After this, the server removes the consumer of a holder that has died. */
const ABANDONED_NANOS = 30e9;

const LOST =
  '. To go on without the writes that it has lost, move the snapshots that have them out of their folder';

export interface FollowerListener {
  /** The log has been offered to the replica up to `sequence`, and has `pending` more messages. */
  progressed(sequence: number, pending: number): void;
  /** NATS has failed for longer than an election takes. The follower keeps trying. */
  stalled(cause: unknown): void;
}

/** The log doesn't go on from where the replica is. */
export function isGap(error: unknown): boolean {
  return gaps.has(error as object);
}

const gaps = new WeakSet<object>();

export class Follower {
  readonly #logs: Logs;
  readonly #settings: ReplicaSettings;
  readonly #replica: Replica;
  readonly #listener: FollowerListener;
  #offered: Position;

  constructor(logs: Logs, settings: ReplicaSettings, replica: Replica, listener: FollowerListener) {
    this.#logs = logs;
    this.#settings = settings;
    this.#replica = replica;
    this.#listener = listener;
    this.#offered = replica.position;
  }

  /** Waits out every failure of NATS. It ends only by throwing: at a gap, or with the signal's reason. */
  async run(signal: AbortSignal): Promise<never> {
    let stallsAt: number | undefined;
    for (;;) {
      signal.throwIfAborted();
      try {
        await this.#consume(signal);
        stallsAt = undefined;
      } catch (error) {
        if (isMissing(error)) throw this.#gap('has been deleted');
        if (isCodedError(error)) throw error;
        if (performance.now() > (stallsAt ??= performance.now() + DEFAULT_TIMEOUT)) {
          stallsAt = Infinity;
          this.#listener.stalled(error);
        }
        await sleep(RETRY_MILLIS);
      }
    }
  }

  async #consume(signal: AbortSignal): Promise<void> {
    const { schema, shard } = this.#settings;
    const { manager } = this.#logs;
    const { sequence } = this.#offered;
    const start = Math.max(sequence, 1);
    let { first, last } = await this.#logs.read(shard);
    if (last < sequence) {
      await sleep(NEW_LEADER_MILLIS);
      ({ first, last } = await this.#logs.read(shard));
    }
    if (first > start) throw this.#gap(`begins at ${first}, and message ${start} is needed`);
    if (last < sequence) throw this.#gap(`ends at ${last}, before message ${sequence}${LOST}`);

    const stream = streamName(schema.name, shard);
    const info = await manager.consumers.add(stream, {
      name: newId(),
      deliver_policy: jetStream.DeliverPolicy.StartSequence,
      opt_start_seq: start,
      ack_policy: jetStream.AckPolicy.None,
      inactive_threshold: ABANDONED_NANOS,
      mem_storage: true,
      num_replicas: 1,
    });
    const consumer = manager.jetstream().consumers.getConsumerFromInfo(info);
    const messages = await consumer.consume({
      max_messages: PULLED_MESSAGES,
      idle_heartbeat: HEARTBEAT_MILLIS,
      bind: true,
    });
    const stop = (): void => messages.stop();
    const stopListening = onAbort(signal, stop);
    const watchdog = setTimeout(stop, SILENCE_MILLIS);
    void watchHeartbeats(messages, watchdog);
    try {
      if (last === 0) this.#listener.progressed(0, 0);
      if (!signal.aborted) await this.#read(messages, last, watchdog);
    } finally {
      clearTimeout(watchdog);
      stopListening();
      stop();
      consumer.delete().catch(() => {}); // Else the server does it later.
    }
  }

  async #read(messages: ConsumerMessages, last: number, watchdog: NodeJS.Timeout): Promise<void> {
    let deliveries = 0;
    let isSameLog = this.#offered.sequence === 0;
    for await (const { seq: sequence, data: message, info } of messages) {
      watchdog.refresh();
      if (info.deliverySequence !== ++deliveries) return; // One was lost on the way.
      const expected = this.#offered.sequence + (isSameLog ? 1 : 0);
      // A server whose copy of the log lags starts the consumer at its own end.
      if (sequence < expected) continue;
      if (sequence > expected) throw this.#gap(`lacks message ${expected}`);
      const mark = markOf(message);
      if (isSameLog) {
        this.#offered = { sequence, mark };
        await this.#replica.offer({ sequence, message });
      } else if (mark !== this.#offered.mark) {
        throw this.#gap(`has another message ${sequence} than the one that was applied${LOST}`);
      }
      isSameLog = true;
      this.#listener.progressed(sequence, Math.max(info.pending, last - sequence));
    }
  }

  #gap(problem: string): Error {
    const { schema, shard } = this.#settings;
    const message = `The log of ${describeShard(schema, shard)} ${problem}`;
    const error = codedError('ERR_VMA_FILE_FORMAT', message);
    gaps.add(error);
    return error;
  }
}

/** A heartbeat counts only if all that the server has sent has come: nothing else shows a lost last message. */
async function watchHeartbeats(
  messages: ConsumerMessages,
  watchdog: NodeJS.Timeout,
): Promise<void> {
  for await (const status of messages.status()) {
    if (status.type !== 'heartbeat') continue;
    if (status.lastConsumerSequence <= messages.getReceived()) watchdog.refresh();
  }
}
