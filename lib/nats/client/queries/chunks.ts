// A remote table's rows, shard after shard. All shards take their instants before the first is read.
import { checkInteger, checkOptions, checkSignal } from '../../../checks';
import { joinBytes } from '../../../codec/memory';
import { Records } from '../../../codec/records';
import { runsOf } from '../../../io/strided';
import { encodeValue } from '../../format/values';
import type { Schema } from '../../schema';
import type { Link } from '../link';
import { fromAnyHolder, Pieces } from './pieces';
import type { ShardQueue } from '../shard-queue';

export interface ChunkSettings {
  chunkSize: number;
  signal: AbortSignal | undefined;
}

export function checkChunks(
  given: { chunkSize?: unknown; signal?: unknown } | undefined,
): ChunkSettings {
  const { chunkSize = Number.MAX_SAFE_INTEGER, signal } = checkOptions('options', given, [
    'chunkSize',
    'signal',
  ]);
  return {
    chunkSize: checkInteger('chunkSize', chunkSize, 1, Infinity),
    signal: checkSignal(signal),
  };
}

export async function* streamChunks(
  { codec }: Schema,
  queues: readonly ShardQueue[],
  { chunkSize, signal }: ChunkSettings,
  checkOpen: () => void,
): AsyncGenerator<Records<unknown>, void, void> {
  const check = (): void => {
    checkOpen();
    signal?.throwIfAborted();
  };
  check();
  const openings = queues.map((queue) => queue.read(() => open(queue.link, signal)));
  try {
    for (const [shard, { pieces, first }] of (await Promise.all(openings)).entries()) {
      const { link } = queues[shard];
      for (let piece: Uint8Array | undefined = first; ; piece = await pieces.next()) {
        if (!piece) throw link.unavailable('has lost the holder that its chunks came from');
        const records = new Records(codec, joinBytes([piece])); // A copy is aligned.
        for (const [start, count] of runsOf(records.length, chunkSize)) {
          yield records.subarray(start, start + count);
          check();
        }
        if (pieces.isAtEnd) break;
      }
    }
  } finally {
    for (const opening of openings)
      opening.then(
        ({ pieces }) => pieces[Symbol.dispose](),
        () => {},
      );
  }
}

/** A holder has taken its instant by the time that it gives a piece. */
function open(
  link: Link,
  signal: AbortSignal | undefined,
): Promise<{ pieces: Pieces; first: Uint8Array }> {
  return fromAnyHolder(link, async () => {
    const pieces = new Pieces(link, encodeValue(['chunks', {}]), signal);
    let first: Uint8Array | undefined;
    try {
      first = await pieces.next();
      return first && { pieces, first };
    } finally {
      if (!first) pieces[Symbol.dispose]();
    }
  });
}
