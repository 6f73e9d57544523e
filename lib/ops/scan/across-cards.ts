// A scan of pages that alternate between cards. A segment is a page, or an even part of a large one.
// Every card gets all the segments' sums, and works out the carries for itself.
import type { Span } from '../../checks';
import { allocateBytes, joinBytes } from '../../codec/memory';
import { u64 } from '../../codec/scalars';
import { EVERY_ELEMENT } from '../../job/conditions/predicate';
import type { ScalarField } from '../../job/fields';
import type { Job } from '../../job/job';
import { uint } from '../../job/kernel-types';
import { MAX_SEGMENTS_IN_STEP, PageSegments } from '../../job/exchange/page-segments';
import type { Program } from '../../job/programs/program';
import { type ArrayShard, cutInto, type ShardRange } from '../../job/shards';
import { Sweep, type SweepVariant } from '../../job/sweep';
import { type Carries, findCarries, Route } from './segments';

export interface Member {
  shard: ArrayShard;
  program: Program<SweepVariant>;
}

export function scanAcrossCards(
  job: Job,
  members: Member[],
  span: Span,
  field: ScalarField,
  inclusive: boolean,
): void {
  const cut = new PageSegments(members[0].shard);
  const mostSegments = Math.min(cut.segmentsOf(span).count, MAX_SEGMENTS_IN_STEP + 1);
  const allSums = allocateBytes(mostSegments * u64.size);
  const steps = cutInto(span, MAX_SEGMENTS_IN_STEP * cut.length);
  const buffers: Carries[] = members.map(({ shard }) => {
    const commands = job.on(shard.card);
    const carry = steps.length > 1 ? commands.zeroedScratch(u64.size) : null;
    return { sums: commands.scratch(allSums.length), carry };
  });
  function sweepOf(n: number, range: ShardRange): Sweep {
    const selection = { range, predicate: EVERY_ELEMENT, field };
    return new Sweep(job.on(range.shard.card), members[n].program, selection, cut.length);
  }

  for (const step of steps) {
    const ranges = members.map(({ shard }) => shard.rangeOf(step));
    // Each shard's sums lie together, in the order of the members.
    const firstSums = [0];
    ranges.forEach((range, n) => firstSums.push(firstSums[n] + cut.segmentsOf(range).count));
    const segments = cut.segmentsOf(step);
    const routes = routesFor(cut, ranges, firstSums, segments);

    job.nextStage();
    ranges.forEach((range, n) => {
      if (range.count === 0) return;
      const sweep = sweepOf(n, range);
      const [offset, end] = [firstSums[n] * u64.size, firstSums[n + 1] * u64.size];
      sweep.launch('add_up_segments', buffers[n].sums, uint(firstSums[n]));
      const target = allSums.subarray(offset, end);
      sweep.commands.add({ kind: 'download', source: buffers[n].sums, offset, target });
    });

    job.nextStage();
    ranges.forEach((range, n) => {
      if (range.count === 0) return; // Only the last step can be so short.
      const sweep = sweepOf(n, range);
      const { commands } = sweep;
      commands.upload(allSums.subarray(0, segments.count * u64.size), buffers[n].sums);
      findCarries(sweep, buffers[n], {
        segments: segments.count,
        routes: commands.scratchWith(routes),
        routeCount: routes.length / Route.codec.size,
      });
      sweep.launch('scan_segments', buffers[n].sums, uint(firstSums[n]), uint(inclusive));
    });
  }
}

/** A route for each segment of one round of the channels, from the first of `segments` on. */
function routesFor(
  { perPage, perRound }: PageSegments,
  ranges: ShardRange<ArrayShard>[],
  firstSums: number[],
  segments: Span,
): Uint8Array {
  const owners: number[] = [];
  ranges.forEach(({ shard }, n) => shard.channels.forEach((channel) => (owners[channel] = n)));
  const nextSums = [...firstSums];
  const routes = Array.from({ length: Math.min(perRound, segments.count) }, (_, segment) => {
    const n = owners[Math.floor(((segments.start + segment) % perRound) / perPage)];
    return Route.pack({ first: nextSums[n]++, step: ranges[n].shard.channels.length * perPage });
  });
  return joinBytes(routes);
}
