// Makes runs: sorted copies of consecutive elements, each in one buffer on its card.
import { u32 } from '../../codec/scalars';
import { type FieldKey, fieldOfKey, type ScalarField } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { Field, fieldIn, Ranking, rankingOf, uint, ulong } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/program';
import { Sample } from '../../job/samples';
import { copyRange, cutInto, scratchRange, type ShardRange } from '../../job/shards';
import { windowSource, windowsOf } from '../../job/windows';
import kernels from './elements.cl';
import { RADIX_SOURCE, radixMacros, RadixSorter, type Side, tileOf } from './radix';
import { sortedBytes } from './self-test';

export type RunProgram = Program<{ slabs: number }>;

export interface SortOrder {
  field: ScalarField;
  descending: boolean;
}

export interface SortedCopy<R extends ShardRange> {
  readonly source: R;
  readonly elements: ShardRange;
  /** A buffer with the u32 position that each element had in the source. */
  readonly origins: number;
}

/** Ranks are sorted 32 bits at a time. */
const RANK = fieldOfKey(['u32', 0]);
const MAX_WORDS_IN_LAUNCH = 2 ** 30;
/** What a load costs that shares its cache line with no neighbour. */
const LINE_BYTES = 64;
/** What the host needs for each element that it sorts. */
const HOST_WORKSPACE_BYTES = 16;

export const runPrograms = new ProgramFamily<{ slabs: number }>({
  name: 'sort',
  macros: () => ({ ...radixMacros(RANK), WITH_POSITIONS: 1 }),
  source: ({ slabs }) => [windowSource(slabs), kernels, ...RADIX_SOURCE],
  examples: [{ slabs: 1 }],
  selfTest: (program, newList) => [
    trySorting(newList(), program, ['i16', 2], 4, tileOf(program, RANK) + 300),
    trySorting(newList(), program, ['f64', 3], 13, 300),
    trySorting(newList(), program, ['u64', 8], 16, 300),
  ],
});

/** Scratch memory for the run of each of `sources`. */
export function planCopies<R extends ShardRange>(
  commands: CommandList,
  sources: R[],
): SortedCopy<R>[] {
  return sources.map((source) => {
    const { count: length, shard } = source;
    const shape = { length, elementBytes: shard.elementBytes, slabLength: length };
    const elements = scratchRange(commands.job, commands.card, shape);
    return { source, elements, origins: commands.scratch(length * u32.size) };
  });
}

export function hostWorkspaceFor(commands: CommandList, longest: number): number {
  return commands.scratch(longest * HOST_WORKSPACE_BYTES);
}

/** The runs share their temporary memory. The first is the longest. */
export function sortRunsOnCard(
  commands: CommandList,
  program: RunProgram,
  runs: readonly SortedCopy<ShardRange>[],
  { field, descending }: SortOrder,
): void {
  const { count: longest, shard } = runs[0].source;
  const { elementBytes } = shard;
  const sorter = new RadixSorter(commands, program, RANK, longest);
  const [keys, otherKeys, otherPositions] = [0, 1, 2].map(() =>
    commands.scratch(longest * u32.size),
  );
  const by = [
    Field.pack(fieldIn(field, elementBytes)),
    Ranking.pack(rankingOf(field, descending, 'last')),
  ];
  const { bytes } = field.native;
  const passes = bytes === 8 ? 2 * sorter.passesFor(4) : sorter.passesFor(bytes);

  for (const { source, elements, origins } of runs) {
    const length = source.count;
    const windows = windowsOf(source, program.variant.slabs).map(({ range, args }) => ({
      count: range.count,
      args: [...args, ulong(source.start)],
    }));
    let sides: Side[] = [
      { keys, start: 0, positions: origins },
      { keys: otherKeys, start: 0, positions: otherPositions },
    ];
    if (passes % 2 === 1) sides.reverse(); // So that the positions end in the run's own buffer.

    for (const { count, args } of windows) {
      const own = [...by, sides[0].keys, sides[0].positions];
      commands.launchItems(program, 'take_low_ranks', count, [...args, ...own], LINE_BYTES);
    }
    sides = sorter.sort(sides, length, Math.min(bytes, 4));
    if (bytes === 8) {
      const own = [...by, sides[0].keys, sides[0].positions, uint(length)];
      for (const { args } of windows) {
        commands.launchItems(program, 'take_high_ranks', length, [...args, ...own], LINE_BYTES);
      }
      sorter.sort(sides, length, 4);
    }

    const wordBytes = Math.min(elementBytes & -elementBytes, 16);
    const allWords = { start: 0, count: (length * elementBytes) / wordBytes };
    for (const words of cutInto(allWords, MAX_WORDS_IN_LAUNCH)) {
      const own = [origins, uint(length), elements.shard.slab(0), ulong(words.start)];
      for (const { args } of windows) {
        commands.launchItems(
          program,
          'arrange_elements',
          words.count,
          [...args, ...own],
          LINE_BYTES,
        );
      }
    }
  }
}

function trySorting(
  commands: CommandList,
  program: RunProgram,
  key: FieldKey,
  elementBytes: number,
  length: number,
): Verdict {
  const field = fieldOfKey(key);
  const descending = field.kind === 'float';
  const sample = new Sample(length, elementBytes, [field]);
  const range = { ...sample.upload(commands, program.variant.slabs), start: 3, count: length - 4 };
  const runs = planCopies(commands, [range]);
  sortRunsOnCard(commands, program, runs, { field, descending });
  copyRange(commands, runs[0].elements, range);
  const found = sample.download(commands, range);
  return () => Buffer.compare(found, sortedBytes(sample, field, range, descending)) === 0;
}
