// `setManyAsync` of a whole array: its elements as they are at the call, a chunk at a time.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withSnapshot } from '../../array/transfer/snapshot';
import { sameLayout } from '../../codec/layout';
import { mismatchOf } from '../../codec/describe/outline';
import { codedError } from '../../errors';
import { temporaryPathBeside } from '../../io/replace/temporary-files';
import { itemsIn } from '../../io/strided';
import type { VirtualMultiArray } from '../../virtual-multi-array';
import { PAST_CAPACITY, type Write } from '../format/writes';
import type { Schema } from '../schema';
import type { LogWriter } from './log-writer';
import { setsOf } from './rows';
import type { ShardQueue } from './shard-queue';
import { partlyWritten, pastCapacity, sumOfParts } from './verdicts';

/** A chunk has about one message for each shard, and at most so many. */
const MAX_MESSAGES = 64;

export async function upload(
  schema: Schema,
  queues: readonly ShardQueue[],
  array: VirtualMultiArray<unknown>,
): Promise<void> {
  if (!sameLayout(array.codec, schema.codec)) {
    const message = `Expected an array of the same codec for rows: ${mismatchOf(array.codec, schema.codec)}`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  const settings = {
    start: 0,
    count: array.length,
    chunkSize: itemsIn(schema.room, schema.codec.size) * Math.min(schema.shards, MAX_MESSAGES),
    spillPath: temporaryPathBeside(join(tmpdir(), schema.name)),
    signal: undefined,
  };
  let release = (): void => {};
  const ended = new Promise<void>((resolve) => (release = resolve));
  const writers = queues.map((queue) => holdUntil(queue, ended));

  async function send(shard: number, writes: Write[]): Promise<number> {
    const writer = await writers[shard];
    for (const write of writes) {
      const [result] = await writer.send([write]);
      if (result === PAST_CAPACITY) throw pastCapacity(queues[shard].link);
    }
    return 0;
  }

  let hasSent = false;
  try {
    await withSnapshot(array, settings, async (chunks) => {
      for await (const { bytes } of chunks) {
        hasSent = true;
        const sets = setsOf(schema, bytes);
        const writesOf = (shard: number): Write[] =>
          sets.filter(([it]) => it === shard).map(([, write]) => write);
        await sumOfParts(queues.map((_, shard) => send(shard, writesOf(shard))));
      }
    });
  } catch (error) {
    throw hasSent ? partlyWritten(error as Error) : error;
  } finally {
    release();
  }
}

/** Gives the shard's writer after its earlier calls, and keeps later ones back until `ended`. */
function holdUntil(queue: ShardQueue, ended: Promise<void>): Promise<LogWriter> {
  return new Promise((resolve) => {
    void queue.exclusively((writer) => {
      resolve(writer);
      return ended;
    });
  });
}
