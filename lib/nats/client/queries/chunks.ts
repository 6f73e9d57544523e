// A remote table's rows, shard after shard. All shards take their instants before the first is read.
import { checkInteger, checkOptions, checkSignal } from '../../../checks';
import { joinBytes } from '../../../codec/memory';
import { Records } from '../../../codec/records';
import { withOwnSignal } from '../../../io/abort';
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

interface Opened {
  pieces: Pieces;
  first: Uint8Array;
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
  let openings: Promise<Opened>[] = [];
  try {
    const opened = await withOwnSignal(signal, (own) => {
      openings = queues.map((queue) => queue.read(() => open(queue.link, own)));
      return Promise.all(openings);
    });
    for (const [shard, { pieces, first }] of opened.entries()) {
      const { link } = queues[shard];
      for (let piece: Uint8Array | undefined = first; ; piece = await pieces.next(signal)) {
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
function open(link: Link, signal: AbortSignal): Promise<Opened> {
  return fromAnyHolder(link, async () => {
    const pieces = new Pieces(link, encodeValue(['chunks', {}]));
    let first: Uint8Array | undefined;
    try {
      first = await pieces.next(signal);
      return first && { pieces, first };
    } finally {
      if (!first) pieces[Symbol.dispose]();
    }
  });
}
