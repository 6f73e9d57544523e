// A prefix sum in place. The cards add up each segment, turn those sums into carries, and scan each
// segment from its carry: the range is read twice and written once. One card that can look back reads
// integers only once. Floats add up as doubles, in an order that depends only on the placement.
import type { ArrayCore } from '../../array/core';
import type { Range } from '../../array/options';
import { resultsOf, type Routine } from '../../array/schedule/task';
import { checkBoolean, checkOptions } from '../../checks';
import { EVERY_ELEMENT } from '../../job/conditions/predicate';
import { chooseField, keyOfField, NUMBERS, type ScalarField } from '../../job/fields';
import type { Job } from '../../job/job';
import { PageSegments } from '../../job/exchange/page-segments';
import { policyOf } from '../../job/policy';
import { rewrite } from '../../job/rewrite';
import { type ArrayShard, rangesOf, type ShardRange } from '../../job/shards';
import { type Selection, variantFor } from '../../job/sweep';
import type { ArrayRange } from '../../native-job';
import { scanAcrossCards } from './across-cards';
import { scanPrograms } from './program';
import { scanOnCard } from './segments';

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
  if (!ranges.every(({ shard }) => suitsKernels(shard, ranges.length))) {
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
    scanOnCard(commands, programs[0], allOf(ranges[0], field), inclusive);
  }
}

function suitsKernels(shard: ArrayShard, shards: number): boolean {
  return shards === 1 ? policyOf(shard.card).runsKernels : PageSegments.suit(shard);
}

function allOf(range: ShardRange, field: ScalarField): Selection {
  return { range, predicate: EVERY_ELEMENT, field };
}
