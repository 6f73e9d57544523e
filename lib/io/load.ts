// Loads a file whose blocks can be read in any order, several at a time.
import type { Codec } from '../codec/codec';
import type { Records } from '../codec/records';
import { fillDestination } from './destination';
import type { Destination, Sink } from './into';
import { type ImportOptions, type Progress, tracker } from './options';

/** Blocks in flight. Each may keep one of libuv's four threads busy, so one stays free. */
const LANES = 3;

export interface Block {
  readonly start: number;
  readonly count: number;
  /** Puts the elements into `target`, which holds an earlier block or zeros. */
  read(target: Uint8Array): Promise<void>;
}

/** A file as elements of a codec. */
export interface Decoder<T> {
  readonly codec: Codec<T>;
  readonly length: number;
  /** The most elements in a block. */
  readonly perBlock: number;
  readonly blocks: IterableIterator<Block>;
}

export function load<T>(
  decoder: Decoder<T>,
  options: ImportOptions<T> & Progress,
): Promise<Destination> {
  return fillDestination(decoder.codec, decoder.length, options, (sink) =>
    fill(sink, decoder, options),
  );
}

async function fill<T>(
  sink: Sink<T>,
  { codec, length, perBlock, blocks }: Decoder<T>,
  progress: Progress,
): Promise<void> {
  const advance = tracker(progress, length * codec.size);
  const failures: unknown[] = [];
  /** Resolves when the block that was begun last has gone to the sink, or has failed. */
  let lastTurn = Promise.resolve();

  async function move(block: Block, records: Records<T>): Promise<void> {
    const earlier = lastTurn;
    let endTurn = (): void => {};
    lastTurn = new Promise((resolve) => (endTurn = resolve));
    try {
      await block.read(records.bytes).finally(() => earlier);
      if (failures.length > 0) return;
      const writing = sink.writeAsync(block.start, records);
      endTurn();
      await writing;
    } catch (error) {
      failures.push(error);
    } finally {
      endTurn();
    }
  }

  async function lane(): Promise<void> {
    using pinned = sink.allocate(Math.min(perBlock, length));
    for (const block of blocks) {
      await move(block, pinned.subarray(0, block.count));
      if (failures.length > 0) return;
      advance(block.count * codec.size);
    }
  }

  // Every lane ends before a failure is passed on, so that none outlives the file or the array.
  const lanes = Math.min(LANES, Math.ceil(length / perBlock));
  await Promise.all(
    Array.from({ length: lanes }, () => lane().catch((error) => failures.push(error))),
  );
  if (failures.length > 0) throw failures[0];
}
