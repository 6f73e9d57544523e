// Copies matches to a new array on other cards, or on several, in one job.
//
// Step by step, each source shard packs its matches, and each target shard fetches all those packs and
// takes what is its own. So only matches cross the links, and the host touches none.
import type { ArrayCore } from '../../array/core';
import { resultsOf, type Routine } from '../../array/schedule/task';
import type { Span } from '../../checks';
import { joinBytes, viewOf } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import { addUpCounts } from '../../job/compaction';
import { Extent, fetchExtents, fetchRange } from '../../job/exchange/moves';
import type { CommandList, Job } from '../../job/job';
import { ulong, ulongAt } from '../../job/kernel-types';
import { MAX_SEGMENTS_IN_STEP, PageSegments } from '../../job/exchange/page-segments';
import { policyOf } from '../../job/policy';
import type { Program } from '../../job/programs/program';
import type { Subject } from '../../job/query';
import {
  type ArrayShard,
  cutInto,
  narrow,
  rangesOf,
  scratchBeside,
  type ShardRange,
} from '../../job/shards';
import { Sweep, variantFor } from '../../job/sweep';
import { windowSizeFor, windowsOf } from '../../job/windows';
import type { DeviceBuffer } from '../../native-job';
import { gathering } from './gather';
import { packTables, placePrograms, Source, Step } from './place';

/** Room for a step's matches, and for the number of them before each segment. */
interface Room {
  matches: ShardRange;
  starts: ShardRange;
}

interface Sender extends Room {
  shard: ArrayShard;
  /** Of all its range. */
  sweep: Sweep;
  counts: number;
  total: number;
}

interface Receiver extends Room {
  range: ShardRange<ArrayShard>;
  program: Program<{ slabs: number }>;
  sources: number;
  tables: number;
  totals: number;
}

/** What one sender has for the receivers in one step. */
interface Pack {
  sender: Sender;
  /** Its count is known only once the card has packed the matches. */
  extent: Uint8Array;
  segments: Span;
  firstStart: number;
  firstMatch: number;
}

const MAX_STEP_BYTES = 256 * 2 ** 20;
/** A step takes at most this part of a card's memory. */
const MAX_STEP_SHARE = 1 / 64;

export function canCopyAcrossCards<T>({ core, span }: Subject<T>, target: ArrayCore<T>): boolean {
  return target.runsKernels && rangesOf(core, span).every(({ shard }) => PageSegments.suit(shard));
}

/** Returns a function that gives the number of matches, once the job has ended. */
export function* planCopyAcrossCards<T>(
  job: Job,
  { core, span, predicate }: Subject<T>,
  target: ArrayCore<T>,
): Routine<() => number> {
  const sources = rangesOf(core, span);
  const targets = rangesOf(target, target.spanOf({}));
  const selections = sources.map((range) => ({ range, predicate }));
  const picking = selections.map((it) =>
    gathering.programs.prepare(it.range.shard.card, variantFor(it)),
  );
  const placing = targets.map((range) =>
    placePrograms.prepare(range.shard.card, { slabs: windowSizeFor(range) }),
  );
  const [pickers, placers] = [yield* resultsOf(picking), yield* resultsOf(placing)];

  const cut = new PageSegments(sources[0].shard);
  const steps = cutInto(span, stepLengthFor(cut, [...sources, ...targets]));
  function roomOn(shard: ArrayShard, length: number): Room {
    const starts = Math.ceil(length / cut.length) + 3 * sources.length;
    return {
      matches: scratchBeside(job, shard, length),
      starts: scratchBeside(job, shard, starts, u64.size),
    };
  }
  const senders = sources.map(({ shard }, n): Sender => {
    const commands = job.on(shard.card);
    const room = roomOn(
      shard,
      steps.reduce((most, it) => Math.max(most, shard.rangeOf(it).count), 0),
    );
    const sweep = new Sweep(commands, pickers[n], selections[n], cut.length);
    const counts = commands.scratch(room.starts.count * u32.size);
    return { ...room, shard, sweep, counts, total: commands.scratch(u64.size) };
  });
  const receivers = targets.map((range, n): Receiver => {
    const commands = job.on(range.shard.card);
    return {
      ...roomOn(range.shard, steps[0].count),
      range,
      program: placers[n],
      sources: commands.scratch(sources.length * Source.codec.size),
      tables: commands.scratchWith(packTables([range, ...sources].map(({ shard }) => shard))),
      totals: commands.zeroedScratch((steps.length + 1) * u64.size),
    };
  });

  steps.forEach((step, number) => {
    job.nextStage();
    const packs = packMatches(job, senders, cut, step);
    job.nextStage();
    for (const receiver of receivers) {
      const commands = job.on(receiver.range.shard.card);
      fetchPacks(commands, receiver, senders, packs);
      placeMatches(commands, receiver, { cut, packs, number, segments: cut.segmentsOf(step) });
    }
  });
  job.nextStage();
  const [{ range, totals }] = receivers;
  const total = job.on(range.shard.card).download(totals, u64.size, steps.length * u64.size);
  return () => ulongAt(viewOf(total), 0);
}

function stepLengthFor(cut: PageSegments, ranges: ShardRange[]): number {
  const limits = ranges.map(({ shard: { card } }) =>
    Math.min(policyOf(card).maxBufferBytes, card.memoryBytes * MAX_STEP_SHARE),
  );
  const length = Math.floor(Math.min(MAX_STEP_BYTES, ...limits) / ranges[0].shard.elementBytes);
  return Math.min(Math.max(length, 1), MAX_SEGMENTS_IN_STEP * cut.length);
}

function packMatches(job: Job, senders: Sender[], cut: PageSegments, step: Span): Pack[] {
  const packs: Pack[] = [];
  let [firstStart, firstMatch] = [0, 0];
  for (const sender of senders) {
    const range = sender.shard.rangeOf(step);
    if (range.count === 0) continue;
    const sweep = sender.sweep.over(range, job.on(range.shard.card));
    const { counts, total } = sender;
    const starts = bufferOf(sender.starts);
    sweep.launch('count_matches', counts);
    addUpCounts(sweep, { counts, starts, total }, { start: 0, count: sweep.segments });
    sweep.launch('copy_matches', starts, ulong(0), ulong(range.count), bufferOf(sender.matches));

    const extent = Extent.pack({ source_start: 0n, target_start: BigInt(firstMatch), count: 0n });
    const count = extent.subarray(Extent.codec.offsetOf('count'));
    sweep.commands.add({ kind: 'download', source: total, offset: 0, target: count });
    packs.push({ sender, extent, segments: cut.segmentsOf(range), firstStart, firstMatch });
    firstStart += sweep.segments + 1;
    firstMatch += range.count;
  }
  return packs;
}

function fetchPacks(
  commands: CommandList,
  receiver: Receiver,
  senders: Sender[],
  packs: Pack[],
): void {
  const sources = packs.map(({ sender, extent, segments, firstStart, firstMatch }) => {
    const count = segments.count + 1;
    const starts = narrow(receiver.starts, { start: firstStart, count });
    fetchRange(commands, { ...sender.starts, count }, starts);
    const move = { source: bufferOf(sender.matches), target: bufferOf(receiver.matches), extent };
    fetchExtents(commands, sender.matches.shard, receiver.matches.shard, [move]);

    const tablesBefore = senders.indexOf(sender) * (sender.shard.channelCount + 1);
    return Source.pack({
      first_segment: BigInt(segments.start),
      segments: segments.count,
      table: receiver.range.shard.channelCount + 1 + tablesBefore,
      first_start: firstStart,
      first_match: firstMatch,
    });
  });
  commands.upload(joinBytes(sources), receiver.sources);
}

function placeMatches(
  commands: CommandList,
  { range, program, sources, tables, starts, matches, totals }: Receiver,
  {
    cut,
    packs,
    number,
    segments,
  }: { cut: PageSegments; packs: Pack[]; number: number; segments: Span },
): void {
  const step = Step.pack({
    first_segment: BigInt(segments.start),
    number,
    sources: packs.length,
    segments_per_page: cut.perPage,
    source_channels: packs[0].sender.shard.channelCount,
    target_page_size: range.shard.pageSize,
    target_channels: range.shard.channelCount,
  });
  const buffers = [sources, tables, bufferOf(starts), bufferOf(matches), totals];
  const bytes = 2 * cut.length * range.shard.elementBytes;
  for (const { args } of windowsOf(range, program.variant.slabs)) {
    commands.launch(program, 'place_matches', segments.count, [...args, step, ...buffers], bytes);
  }
}

function bufferOf({ shard }: ShardRange): DeviceBuffer {
  return shard.slab(0);
}
