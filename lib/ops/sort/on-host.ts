// Sorts a range of which the host card has some or all. Each card sorts copies of its own elements, in
// runs that fit one buffer, and the host merges those.
import { resultOf, type Routine } from '../../array/schedule/task';
import { u32 } from '../../codec/scalars';
import type { CommandList, Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import {
  type ArrayShard,
  copyRange,
  cutInto,
  scratchBeside,
  type ShardRange,
} from '../../job/shards';
import { windowSizeFor } from '../../job/windows';
import type { ArrayRange, NativeOrder, Run } from '../../native-job';
import { elementPrograms, ElementSorter } from './elements';
import { placeOrder, type SortOrder } from './order';
import { MAX_KEYS } from './radix/sorter';

interface SortedCopy {
  readonly source: ShardRange<ArrayShard>;
  readonly elements: ShardRange;
  /** A buffer with the u32 position that each element had in the source. */
  readonly origins: number;
}

/** What the host needs for each element that it sorts. */
const WORKSPACE_BYTES = 16;
/** Where a merge is needed anyway, shorter runs save scratch memory. */
const MAX_MERGED_RUN = 2 ** 28;

export function* sortOnHost(
  job: Job,
  ranges: readonly ShardRange<ArrayShard>[],
  target: ArrayRange,
  order: SortOrder,
): Routine<void> {
  const isOneRun = ranges.length === 1 && target.count <= longestRun(ranges[0]);
  const runs: Run[] = [];
  for (const range of ranges) {
    const { shard } = range;
    const commands = job.on(shard.card);
    const length = isOneRun ? range.count : Math.min(longestRun(range), MAX_MERGED_RUN);
    const copies = cutInto(range, length).map((source) => ({
      source,
      elements: scratchBeside(job, shard, source.count),
      origins: commands.scratch(source.count * u32.size),
    }));
    if (policyOf(shard.card).runsKernels) yield* sortByKernels(commands, copies, order);
    else sortByLoops(commands, copies, order);
    if (isOneRun) return copyRange(commands, copies[0].elements, range);
    runs.push(...copies.map(runOf));
  }
  job.nextStage();
  job.on(ranges[0].shard.card).add({ kind: 'mergeRuns', runs, target, ...nativeOrderOf(order) });
}

function sortByLoops(commands: CommandList, copies: SortedCopy[], order: SortOrder): void {
  const workspace = commands.scratch(copies[0].source.count * WORKSPACE_BYTES);
  for (const copy of copies) {
    commands.add({ kind: 'sortRunOnHost', run: runOf(copy), workspace, ...nativeOrderOf(order) });
  }
}

function* sortByKernels(
  commands: CommandList,
  copies: SortedCopy[],
  order: SortOrder,
): Routine<void> {
  const { count: longest, shard } = copies[0].source;
  const slabs = Math.max(...copies.map(({ source }) => windowSizeFor(source)));
  const program = yield* resultOf(elementPrograms.prepare(shard.card, { slabs }));
  const sorter = new ElementSorter(commands, program, longest);
  const orders = [placeOrder(commands, order, shard.elementBytes)];
  for (const { source, elements, origins } of copies) {
    const positions = sorter.sortInto(commands, source, elements, orders);
    const bytes = { start: 0, count: source.count * u32.size };
    commands.add({ kind: 'copy', source: positions, ...bytes, target: origins, offset: 0 });
  }
}

/** On a card with kernels, a run lies in two slabs at most, so that one launch reaches all of it. */
function longestRun({ shard }: ShardRange): number {
  const { runsKernels, maxBufferBytes } = policyOf(shard.card);
  const inOneBuffer = Math.floor(maxBufferBytes / Math.max(shard.elementBytes, u32.size));
  return Math.max(Math.min(inOneBuffer, runsKernels ? shard.slabLength : MAX_KEYS), 1);
}

function runOf({ source, elements, origins }: SortedCopy): Run {
  const { shard, start, count } = source;
  return { ...shard.name, start, count, elements: elements.shard.slab(0), origins };
}

function nativeOrderOf({ field, descending, textRanks }: SortOrder): NativeOrder {
  return { field: field.native, descending, textRanks: textRanks ?? new Uint32Array() };
}
