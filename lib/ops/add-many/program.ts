import { viewOf } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import { type FieldKey, fieldOfKey, type ScalarField } from '../../job/fields';
import { type CommandList, launchOf } from '../../job/job';
import { Field, fieldIn, kernelStruct, uint, ulong } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/programs/program';
import { randomWords, Sample } from '../../job/programs/samples';
import type { ArrayShard, ShardRange } from '../../job/shards';
import { windowSource, windowsOf } from '../../job/windows';
import type { Launch } from '../../native-job';
import kernels from './add_many.cl';

export type AddProgram = Program<{ slabs: number }>;

const Paging = kernelStruct('Paging', { page_size: u64, own_channels: u32, all_channels: u32 });

type Pages = Pick<ArrayShard, 'pageSize' | 'channels' | 'channelCount'>;

/** add_many.cl has the same. */
const ELSEWHERE = 2 ** 32 - 1;

export const addPrograms = new ProgramFamily<{ slabs: number }>({
  name: 'addMany',
  isLaunchedByEngine: true,
  source: ({ slabs }) => [windowSource(slabs), Paging.declaration, kernels],
  examples: [{ slabs: 1 }],
  selfTest: (program, newList) => [
    tryAdding(newList(), program, ['u32', 4], { pageSize: 5, channels: [0], channelCount: 1 }),
    tryAdding(newList(), program, ['u64', 8], { pageSize: 5, channels: [0, 2], channelCount: 3 }),
    tryAdding(newList(), program, ['u64', 3], { pageSize: 1, channels: [1], channelCount: 2 }),
  ],
});

/** The engine adds the batch to their arguments, and gives them their number of groups. */
export function launchesFor(
  commands: CommandList,
  program: AddProgram,
  { range, pages, field }: { range: ShardRange; pages: Pages; field: ScalarField },
): Launch[] {
  const { pageSize, channels, channelCount } = pages;
  const own = [
    Field.pack(fieldIn(field, range.shard.elementBytes)),
    Paging.pack({
      page_size: BigInt(pageSize),
      own_channels: channels.length,
      all_channels: channelCount,
    }),
    channels.length < channelCount ? uploadRanks(commands, pages) : null,
  ];
  return windowsOf(range, program.variant.slabs).map(({ args }) =>
    launchOf(program, 'add_many', 0, [...args, ...own]),
  );
}

/** The memory is taken only in the list's course, so that a card which skips that may be lost. */
function uploadRanks(commands: CommandList, { channels, channelCount }: Pages): number {
  const ranks = new Uint32Array(channelCount).fill(ELSEWHERE);
  channels.forEach((channel, rank) => (ranks[channel] = rank));
  const size = { counter: ulong(channelCount), most: channelCount, unitBytes: u32.size };
  const buffer = commands.countedScratch(size);
  commands.upload(new Uint8Array(ranks.buffer), buffer);
  return buffer;
}

/** The sample is a shard with these pages. Indices come several times, and some lie elsewhere. */
function tryAdding(
  commands: CommandList,
  program: AddProgram,
  key: FieldKey,
  pages: Pages,
): Verdict {
  const [count, arrayLength] = [150, 61];
  const field = fieldOfKey(key);
  const { offset, bytes } = field.native;
  const owned = Array.from({ length: arrayLength }, (_, index) => index).filter((index) =>
    pages.channels.includes(Math.floor(index / pages.pageSize) % pages.channelCount),
  );
  const sample = new Sample(owned.length, 16, []);
  const range = sample.upload(commands, program.variant.slabs);
  const indices = BigUint64Array.from({ length: count }, (_, n) => BigInt((7 * n) % arrayLength));
  const deltas = new Uint8Array(randomWords(2 * count).buffer);
  const batch = [
    commands.scratchWith(new Uint8Array(indices.buffer)),
    uint(count),
    commands.scratchWith(deltas),
    uint(u64.size),
  ];
  for (const { kernel, args } of launchesFor(commands, program, { range, pages, field })) {
    commands.launchItems(program, kernel, count, [...args, ...batch]);
  }
  const found = sample.download(commands, range);

  const expected = viewOf(sample.bytes.slice());
  indices.forEach((index, n) => {
    const local = owned.indexOf(Number(index));
    if (local < 0) return;
    const at = local * sample.elementBytes + offset;
    const sum = expected.getBigUint64(at, true) + viewOf(deltas).getBigUint64(n * u64.size, true);
    if (bytes === 8) expected.setBigUint64(at, sum, true);
    else expected.setUint32(at, Number(BigInt.asUintN(32, sum)), true);
  });
  return () => Buffer.compare(found, new Uint8Array(expected.buffer)) === 0;
}
