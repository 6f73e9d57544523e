// A prefix sum in place. The cards add up each segment, turn those sums into carries, and scan each
// segment from its carry: the range is read twice and written once. Where pages interleave across
// cards, a segment is a page, and every card gets all the pages' sums. Floats add up as doubles, in an
// order that depends only on the placement.
import type { ArrayCore } from '../../array/core';
import type { Range } from '../../array/options';
import { resultsOf, type Routine } from '../../array/schedule/task';
import { checkBoolean, checkOptions, type Span } from '../../checks';
import { allocateBytes, joinBytes } from '../../codec/memory';
import { u64 } from '../../codec/scalars';
import { EVERY_ELEMENT } from '../../job/conditions/predicate';
import { chooseField, keyOfField, NUMBERS, type ScalarField } from '../../job/fields';
import type { Job } from '../../job/job';
import { uint } from '../../job/kernel-types';
import { policyOf } from '../../job/policy';
import type { Program } from '../../job/program';
import { rewrite } from '../../job/rewrite';
import { type ArrayShard, cutInto, rangesOf, type ShardRange } from '../../job/shards';
import { type Selection, Sweep, type SweepVariant, variantFor } from '../../job/sweep';
import type { ArrayRange } from '../../native-job';
import { SUM_BYTES } from '../sum/sum';
import { scanPrograms } from './program';
import { type Carries, findCarries, Route, scanOnCard } from './segments';

/** The sums of shorter pages would outweigh the elements. */
const MIN_PAGE_SIZE = 32;
/** Bounds the memory for the pages' sums. */
const MAX_PAGES_IN_STEP = 2 ** 18;

export async function scan<T>(
  core: ArrayCore<T>,
  given: (Range & { field?: unknown; inclusive?: boolean }) | undefined,
): Promise<void> {
  const options = checkOptions('options', given, ['start', 'count', 'field', 'inclusive']);
  const span = core.spanOf(options);
  const field = chooseField(core.codec, 'field', options.field, NUMBERS);
  const inclusive = checkBoolean('inclusive', options.inclusive, false);

  const reuse = { key: `${keyOfField(field)} ${inclusive}` };
  return rewrite({ name: 'scan', core, span, reuse }, (job, target) =>
    planScan(job, core, target, field, inclusive),
  );
}

function* planScan<T>(
  job: Job,
  core: ArrayCore<T>,
  target: ArrayRange,
  field: ScalarField,
  inclusive: boolean,
): Routine<void> {
  const ranges = rangesOf(core, target);
  if (!ranges.every(({ shard }) => suitsKernels(shard, field, ranges.length))) {
    job
      .on(ranges[0].shard.card)
      .add({ kind: 'scanOnHost', target, field: field.native, inclusive });
    return;
  }
  const programs = yield* resultsOf(
    ranges.map((it) => scanPrograms.prepare(it.shard.card, variantFor(allOf(it, field)))),
  );
  if (ranges.length > 1) {
    const members = ranges.map(({ shard }, n) => ({ shard, program: programs[n] }));
    scanAcrossCards(job, members, target, field, inclusive);
  } else if (ranges.length === 1) {
    const commands = job.on(ranges[0].shard.card);
    scanOnCard(new Sweep(commands, programs[0], allOf(ranges[0], field)), inclusive);
  }
}

function suitsKernels(shard: ArrayShard, field: ScalarField, shards: number): boolean {
  const { runsKernels, hasDoubles } = policyOf(shard.card);
  const pagesSuit = shard.pageSize >= MIN_PAGE_SIZE && shard.pageSize <= shard.slabLength;
  return runsKernels && (hasDoubles || field.kind !== 'float') && (shards === 1 || pagesSuit);
}

function allOf(range: ShardRange, field: ScalarField): Selection {
  return { range, predicate: EVERY_ELEMENT, field };
}

interface Member {
  shard: ArrayShard;
  program: Program<SweepVariant>;
}

function scanAcrossCards(
  job: Job,
  members: Member[],
  span: Span,
  field: ScalarField,
  inclusive: boolean,
): void {
  const { pageSize } = members[0].shard;
  const mostPages = Math.min(Math.ceil(span.count / pageSize), MAX_PAGES_IN_STEP) + 1;
  const allSums = allocateBytes(mostPages * SUM_BYTES);
  const buffers: Carries[] = members.map(({ shard }) => {
    const commands = job.on(shard.card);
    return { sums: commands.scratch(allSums.length), carry: commands.zeroedScratch(u64.size) };
  });

  for (const step of cutInto(span, MAX_PAGES_IN_STEP * pageSize)) {
    const ranges = members.map(({ shard }) => shard.rangeOf(step));
    // Each shard's sums lie together, in the order of the members.
    const firstSums = [0];
    ranges.forEach((range, n) => firstSums.push(firstSums[n] + pagesOf(range, pageSize).count));
    const pages = pagesOf(step, pageSize);
    const routes = routesFor(ranges, firstSums, pages);
    const sweepOf = (n: number, range: ShardRange): Sweep =>
      new Sweep(job.on(range.shard.card), members[n].program, allOf(range, field), pageSize);

    job.nextStage();
    ranges.forEach((range, n) => {
      if (range.count === 0) return;
      const sweep = sweepOf(n, range);
      const [offset, end] = [firstSums[n] * SUM_BYTES, firstSums[n + 1] * SUM_BYTES];
      sweep.launch('sum_matches', buffers[n].sums, uint(firstSums[n]));
      const target = allSums.subarray(offset, end);
      sweep.commands.add({ kind: 'download', source: buffers[n].sums, offset, target });
    });

    job.nextStage();
    ranges.forEach((range, n) => {
      if (range.count === 0) return; // Only the last step can be so short.
      const sweep = sweepOf(n, range);
      const { commands } = sweep;
      commands.upload(allSums.subarray(0, pages.count * SUM_BYTES), buffers[n].sums);
      findCarries(commands, sweep, buffers[n], {
        segments: pages.count,
        routes: commands.scratchWith(routes),
        routeCount: routes.length / Route.codec.size,
      });
      sweep.launch('scan_segments', buffers[n].sums, uint(firstSums[n]), uint(inclusive));
    });
  }
}

function pagesOf({ start, count }: Span, pageSize: number): Span {
  const first = Math.floor(start / pageSize);
  return { start: first, count: count === 0 ? 0 : Math.ceil((start + count) / pageSize) - first };
}

/** A route for each page of one round of the channels, from the first of `pages` on. */
function routesFor(ranges: ShardRange<ArrayShard>[], firstSums: number[], pages: Span): Uint8Array {
  const { channelCount } = ranges[0].shard;
  const owners: number[] = [];
  ranges.forEach(({ shard }, n) => shard.channels.forEach((channel) => (owners[channel] = n)));
  const nextSums = [...firstSums];
  const routes = Array.from({ length: Math.min(channelCount, pages.count) }, (_, page) => {
    const n = owners[(pages.start + page) % channelCount];
    return Route.pack({ first: nextSums[n]++, step: ranges[n].shard.channels.length });
  });
  return joinBytes(routes);
}
