// The host's side of interleave.cl.
import { u32, u64 } from '../../codec/scalars';
import type { CommandList } from '../job';
import { kernelStruct } from '../kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../programs/program';
import { Sample } from '../programs/samples';
import { type ArrayShard, type Piece, pieceAt } from '../shards';
import kernels from './interleave.cl';

const MAX_WORD_BYTES = 16;

const Interleaving = kernelStruct('Interleaving', {
  page_size: u64,
  local_start: u64,
  parted_start: u64,
  /** The array's word that would lie at the start of the buffer `ordered`. It may wrap round. */
  ordered_origin: u64,
  count: u32,
  own_channel_count: u32,
  channel_count: u32,
  word_bytes: u32,
  collects: u32,
});

/** One shard's part of a block of an array. */
export interface BlockPart {
  shard: Pick<ArrayShard, 'elementBytes' | 'pageSize' | 'channels' | 'channelCount'>;
  /** A buffer with the shard's channels, as u32. */
  channels: number;
  /** The local index of the part's first element, and the array's index of the block's. */
  localStart: number;
  blockStart: number;
  /** Where the part lies, and where the block does. */
  parted: Piece;
  ordered: Piece;
}

export type Direction = 'collect' | 'distribute';

export const interleavePrograms = new ProgramFamily<null>({
  name: 'exchange',
  source: () => [Interleaving.declaration, kernels],
  examples: [null],
  selfTest: (program, newList) => [
    tryInterleaving(newList(), program, 'collect', 3),
    tryInterleaving(newList(), program, 'distribute', 16),
  ],
});

export function interleave(
  commands: CommandList,
  program: Program<null>,
  direction: Direction,
  { shard, channels, localStart, blockStart, parted, ordered }: BlockPart,
): void {
  const origin = blockStart - ordered.start;
  const edges = [shard.pageSize, localStart, parted.start, origin, parted.count];
  let wordBytes = MAX_WORD_BYTES;
  while (edges.some((edge) => (edge * shard.elementBytes) % wordBytes !== 0)) wordBytes /= 2;
  const wordsIn = (elements: number): number => (elements * shard.elementBytes) / wordBytes;

  const count = wordsIn(parted.count);
  const plan = Interleaving.pack({
    page_size: BigInt(wordsIn(shard.pageSize)),
    local_start: BigInt(wordsIn(localStart)),
    parted_start: BigInt(wordsIn(parted.start)),
    ordered_origin: BigInt.asUintN(64, BigInt(wordsIn(origin))),
    count,
    own_channel_count: shard.channels.length,
    channel_count: shard.channelCount,
    word_bytes: wordBytes,
    collects: Number(direction === 'collect'),
  });
  const args = [plan, channels, parted.slab, ordered.slab];
  commands.launchItems(program, 'interleave', count, args, 2 * MAX_WORD_BYTES);
}

export function uploadChannels(commands: CommandList, channels: readonly number[]): number {
  return commands.scratchWith(new Uint8Array(Uint32Array.from(channels).buffer));
}

/** The shard has two pages of every three, and the block begins inside one of those. */
function tryInterleaving(
  commands: CommandList,
  program: Program<null>,
  direction: Direction,
  elementBytes: number,
): Verdict {
  const shard = { elementBytes, pageSize: 5, channels: [0, 2], channelCount: 3 };
  const [blockStart, localStart, blockLength] = [12, 7, 90];
  const places = Array.from({ length: blockLength }, (_, place) => place).filter((place) =>
    shard.channels.includes(Math.floor((blockStart + place) / shard.pageSize) % shard.channelCount),
  );
  const sample = new Sample(blockLength + places.length, elementBytes, []);
  const range = sample.upload(commands, 1);
  interleave(commands, program, direction, {
    shard,
    channels: uploadChannels(commands, shard.channels),
    localStart,
    blockStart,
    parted: pieceAt(range, blockLength),
    ordered: pieceAt(range, 0),
  });
  const found = sample.download(commands, range);

  const expected = sample.bytes.slice();
  places.forEach((place, n) => {
    const [to, from] =
      direction === 'collect' ? [place, blockLength + n] : [blockLength + n, place];
    expected.copyWithin(to * elementBytes, from * elementBytes, (from + 1) * elementBytes);
  });
  return () => Buffer.compare(found, expected) === 0;
}
