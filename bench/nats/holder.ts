// One shard's process: a holder, and beside it a bare responder whose replies are as long, and a bare
// reader of a stream.
import { AckPolicy, jetstreamManager } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/nats-core';
import { connect } from '@nats-io/transport-node';
import { u64 } from 'virtual-multi-array';
import { serveTable } from 'virtual-multi-array/nats';
import { fillRandom } from '../data/random';
import { chooseCards, describeCard, MiB } from '../internals';
import { bareLog, bareSubject, noticeSubject, REPLY_BYTES_PER_KEY, shapeOf } from './shape';

export interface HolderSettings {
  url: string;
  shard: number;
  shards: number;
  capacity: number;
}

async function serveBareLogs(
  connection: NatsConnection,
  shards: number,
  shard: number,
): Promise<void> {
  const manager = await jetstreamManager(connection);
  const read = bareLog('read', shards, shard);
  await manager.streams.add({ name: bareLog('unread', shards, shard) });
  await manager.streams.add({ name: read });
  const info = await manager.consumers.add(read, { ack_policy: AckPolicy.None, mem_storage: true });
  const consumer = manager.jetstream().consumers.getConsumerFromInfo(info);
  await consumer.consume({ callback: () => connection.publish(noticeSubject(shards, shard)) });
}

async function main({ url, shard, shards, capacity }: HolderSettings): Promise<void> {
  const connection = await connect({ servers: url });
  const reply = new Uint8Array(MiB);
  fillRandom(reply);
  connection.subscribe(bareSubject(shards, shard), {
    callback(_error, message) {
      message.respond(reply.subarray(0, (message.data.length / u64.size) * REPLY_BYTES_PER_KEY));
    },
  });
  await serveBareLogs(connection, shards, shard);
  const cards = chooseCards(undefined).slice(0, 1);
  await serveTable(connection, { ...shapeOf(shards), shard, shards, capacity, cards });
  process.send?.(describeCard(cards[0]));
}

process.on('disconnect', () => process.exit());
void main(JSON.parse(process.argv[2]));
