// Moves a block of an array to one card, in index order, and back.
//
// Pages alternate between the shards, but each shard's part of a block is one range of that shard. So
// the parts cross the link whole, however small the pages, and a kernel on the hub interleaves them.
import type { ArrayCore } from '../../array/core';
import { resultOf, type Routine } from '../../array/schedule/task';
import type { Span } from '../../checks';
import type { CommandList, Job } from '../job';
import { policyOf } from '../policy';
import {
  type ArrayShard,
  narrow,
  pieceAt,
  rangesOf,
  scratchBeside,
  type Shard,
  type ShardRange,
} from '../shards';
import { type Direction, interleave, interleavePrograms, uploadChannels } from './interleave';
import { fetchRange, type Move } from './moves';

/** Elements of an array that the job uses. */
export interface Block<T> {
  core: ArrayCore<T>;
  span: Span;
}

/** The kernel counts a block's words in 32 bits. */
const MAX_BLOCK_BYTES = 2 ** 30;

/** A card on which blocks are collected. It needs kernels only for those on several shards. */
export class Hub {
  readonly site: Shard;
  readonly blockLength: number;
  readonly #job: Job;
  readonly #channels = new Map<ArrayShard, number>();
  #parted: ShardRange | undefined;

  /**
   * It lies on the card of `site`, and takes elements of that one's size. `blockLength` is the
   * longest block's, and at most `Hub.longestBlockOn(site)`.
   */
  constructor(job: Job, site: Shard, blockLength: number) {
    this.site = site;
    this.blockLength = blockLength;
    this.#job = job;
  }

  static longestBlockOn({ card, elementBytes }: Pick<Shard, 'card' | 'elementBytes'>): number {
    const bytes = Math.min(MAX_BLOCK_BYTES, policyOf(card).maxBufferBytes);
    return Math.max(Math.floor(bytes / elementBytes), 1);
  }

  /** Scratch memory for one block, in one buffer. */
  newBlock(length = this.blockLength): ShardRange {
    return scratchBeside(this.#job, this.site, length);
  }

  /** The list is on the hub's card. `target` lies there in one buffer, and has the block's length. */
  *collect<T>(commands: CommandList, block: Block<T>, target: ShardRange): Routine<void> {
    const parts = rangesOf(block.core, block.span);
    if (parts.length === 1) return fetchRange(commands, parts[0], target);
    const places = this.#placesFor(parts);
    parts.forEach((part, n) => fetchRange(commands, part, places[n]));
    yield* this.#interleave(commands, 'collect', block, target);
  }

  /**
   * The reverse. It returns the moves that finish the work, which must be delivered before the hub or
   * `source` is used again.
   */
  *distribute<T>(commands: CommandList, source: ShardRange, block: Block<T>): Routine<Move[]> {
    const parts = rangesOf(block.core, block.span);
    if (parts.length === 1) return [{ source, target: parts[0] }];
    yield* this.#interleave(commands, 'distribute', block, source);
    return this.#placesFor(parts).map((place, n) => ({ source: place, target: parts[n] }));
  }

  /** Where the parts lie on the hub, one after another. */
  #placesFor(parts: readonly ShardRange[]): ShardRange[] {
    const parted = (this.#parted ??= this.newBlock());
    let end = 0;
    return parts.map(({ count }) => {
      end += count;
      return narrow(parted, { start: end - count, count });
    });
  }

  *#interleave<T>(
    commands: CommandList,
    direction: Direction,
    { core, span }: Block<T>,
    ordered: ShardRange,
  ): Routine<void> {
    const program = yield* resultOf(interleavePrograms.prepare(this.site.card, null));
    const parts = rangesOf(core, span);
    const places = this.#placesFor(parts);
    for (const [n, { shard, start }] of parts.entries()) {
      const channels = this.#channels.get(shard) ?? uploadChannels(commands, shard.channels);
      this.#channels.set(shard, channels);
      interleave(commands, program, direction, {
        shard,
        channels,
        localStart: start,
        blockStart: span.start,
        parted: pieceAt(places[n], 0),
        ordered: pieceAt(ordered, 0),
      });
    }
  }
}
