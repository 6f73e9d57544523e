// Copies between buffers on any two cards, in which the host touches no element.
import { u64 } from '../../codec/scalars';
import type { BufferMove } from '../../native-job';
import type { CommandList, Job } from '../job';
import { kernelStruct } from '../kernel-types';
import { areOnOneCard, pairPieces, type Shard, type ShardRange } from '../shards';

/** Consecutive elements to copy. native/job/relay.h declares the same struct. */
export const Extent = kernelStruct('Extent', { source_start: u64, target_start: u64, count: u64 });

/** Ranges of one length, which must not overlap. */
export interface Move {
  readonly source: ShardRange;
  readonly target: ShardRange;
}

/** The list is on the target's card. A source on another card must be from an earlier stage. */
export function fetchRange(commands: CommandList, source: ShardRange, target: ShardRange): void {
  const moves = pairPieces([source, target]).map(([from, to]) => {
    const extent = Extent.pack({
      source_start: BigInt(from.start),
      target_start: BigInt(to.start),
      count: BigInt(from.count),
    });
    return { source: from.slab, target: to.slab, extent };
  });
  fetchExtents(commands, source.shard, target.shard, moves);
}

/** The same for single buffers, with extents that an earlier download may fill. */
export function fetchExtents(
  commands: CommandList,
  source: Shard,
  target: Shard,
  moves: readonly BufferMove[],
): void {
  const { elementBytes } = source;
  if (areOnOneCard(source, target)) commands.add({ kind: 'copyExtents', moves, elementBytes });
  else commands.add({ kind: 'relay', card: source.card.id, moves, elementBytes });
}

/** Makes the moves in a stage of their own, and begins the next. */
export function deliver(job: Job, moves: readonly Move[]): void {
  job.nextStage();
  const lists = new Map<Shard, CommandList>();
  for (const { source, target } of moves) {
    const commands = lists.get(target.shard) ?? job.on(target.shard.card);
    lists.set(target.shard, commands);
    fetchRange(commands, source, target);
  }
  job.nextStage();
}
