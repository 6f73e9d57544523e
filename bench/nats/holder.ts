// One shard's process: a holder, and beside it a bare responder whose replies are as long.
import { connect } from '@nats-io/transport-node';
import { u64 } from 'virtual-multi-array';
import { serveTable } from 'virtual-multi-array/nats';
import { fillRandom } from '../data/random';
import { chooseCards, describeCard, MiB } from '../internals';
import { bareSubject, REPLY_BYTES_PER_KEY, shapeOf } from './shape';

export interface HolderSettings {
  url: string;
  shard: number;
  shards: number;
  capacity: number;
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
  const cards = chooseCards(undefined).slice(0, 1);
  await serveTable(connection, { ...shapeOf(shards), shard, shards, capacity, cards });
  process.send?.(describeCard(cards[0]));
}

process.on('disconnect', () => process.exit());
void main(JSON.parse(process.argv[2]));
