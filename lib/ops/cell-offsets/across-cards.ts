// The offsets of an array on several OpenCL cards, or on another than the offsets' own.
//
// Each shard of a sorted array is sorted too, so a cell's offset is the sum of its offsets in the shards.
import { resultsOf, type Routine } from '../../array/schedule/task';
import { u32, u64 } from '../../codec/scalars';
import { type Block, Hub } from '../../job/exchange/hub';
import { fetchRange } from '../../job/exchange/moves';
import type { NullableField } from '../../job/fields';
import type { CommandList, Job } from '../../job/job';
import {
  blockLengthFor,
  cutInto,
  rangesOf,
  scratchBeside,
  type ShardRange,
} from '../../job/shards';
import { windowSizeFor } from '../../job/windows';
import { CellSearch, offsetsPrograms } from './program';

interface Searcher {
  readonly range: ShardRange;
  readonly search: CellSearch;
  /** Its list in the job's first stage. */
  readonly commands: CommandList;
}

/** Returns flags, of which one will be set if the array isn't sorted. Nothing is then written. */
export function* searchAcrossCards(
  job: Job,
  sorted: Block<unknown>,
  field: NullableField,
  offsets: Block<number>,
): Routine<Uint8Array[]> {
  const ranges = rangesOf(sorted.core, sorted.span);
  const programs = yield* resultsOf(
    ranges.map((range) =>
      offsetsPrograms.prepare(range.shard.card, { slabs: windowSizeFor(range) }),
    ),
  );
  const searchers = ranges.map((range, n) => {
    const commands = job.on(range.shard.card);
    return { range, commands, search: new CellSearch(commands, programs[n], field) };
  });
  const flags: Uint8Array[] = [];
  for (const n of searchers.keys()) flags.push(yield* checkShare(job, sorted, searchers, n));
  yield* addUpOffsets(job, searchers, offsets, flags);
  return flags;
}

/** Neighbours may lie on different cards, so the cards take turns to collect a block and check it. */
function* checkShare(
  job: Job,
  { core, span: whole }: Block<unknown>,
  searchers: readonly Searcher[],
  own: number,
): Routine<Uint8Array> {
  const { range, search, commands } = searchers[own];
  if (searchers.length === 1) {
    search.checkSorted(commands, range);
    return commands.download(search.unsorted, u64.size);
  }
  const limits = searchers.map((it) => Hub.longestBlockOn(it.range.shard));
  const length = Math.max(Math.min(blockLengthFor(core.elementBytes), whole.count, ...limits), 2);
  const hub = new Hub(job, range.shard, length);
  const room = hub.newBlock();
  const pairs = cutInto({ start: 0, count: whole.count - 1 }, length - 1);
  for (let n = own; n < pairs.length; n += searchers.length) {
    const span = { start: pairs[n].start, count: pairs[n].count + 1 };
    const block = { ...room, count: span.count };
    yield* hub.collect(commands, { core, span }, block);
    search.checkSorted(commands, block);
  }
  return commands.download(search.unsorted, u64.size);
}

/** A block of cells at a time, on the first card. */
function* addUpOffsets(
  job: Job,
  searchers: readonly Searcher[],
  { core, span: whole }: Block<number>,
  flags: readonly Uint8Array[],
): Routine<void> {
  const sites = searchers.map(({ range }) => range.shard);
  const limits = sites.map(({ card }) => Hub.longestBlockOn({ card, elementBytes: u32.size }));
  const length = Math.min(blockLengthFor(u32.size), whole.count, ...limits);
  const rooms = sites.map((site) => scratchBeside(job, site, length, u32.size));
  const hub = new Hub(job, rooms[0].shard, length);
  const arrived = hub.newBlock();

  for (const span of cutInto(whole, length)) {
    const { start, count } = span;
    const [sums, ...addends] = rooms.map((room) => ({ ...room, count }));
    const isFirst = start === whole.start;
    if (!isFirst) job.nextStage();
    searchers.forEach(({ range, search, commands }, n) => {
      const list = isFirst ? commands : job.on(range.shard.card);
      search.findOffsets(list, range, { ...rooms[n], count }, start);
    });

    job.nextStage();
    const commands = job.on(hub.site.card);
    for (const addend of addends) {
      fetchRange(commands, addend, { ...arrived, count });
      searchers[0].search.addOffsets(commands, sums, arrived);
    }
    const moves = yield* hub.distribute(commands, sums, { core, span });

    job.nextStage();
    for (const { source, target } of moves) {
      const writing = job.on(target.shard.card);
      for (const flag of flags) writing.continueIf(flag, 0, 0);
      fetchRange(writing, source, target);
    }
  }
}
