// A stable sort with NaN last, and nulls after that. This file chooses the way.
import type { ArrayCore } from '../../array/core';
import type { Range } from '../../array/options';
import { resultOf, type Routine } from '../../array/schedule/task';
import { checkBoolean, checkOptions } from '../../checks';
import { keyOfField } from '../../job/fields';
import type { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import { rewrite } from '../../job/rewrite';
import { copyRange, rangesOf } from '../../job/shards';
import { LONG_RANGE } from '../../job/sweep';
import type { ArrayRange } from '../../native-job';
import { ElementSorter, sortedCopy } from './elements';
import { sortOnHost } from './on-host';
import { chooseOrders, type SortOrder } from './order';
import { sortInRuns } from './runs';
import { scalarPrograms, ScalarSorter, sortScalars } from './scalars';

export async function sort<T>(
  core: ArrayCore<T>,
  given: (Range & { by?: unknown; descending?: boolean }) | undefined,
): Promise<void> {
  const options = checkOptions('options', given, ['start', 'count', 'by', 'descending']);
  const span = core.spanOf(options);
  const descending = checkBoolean('descending', options.descending, false);
  const orders = chooseOrders(core.codec, options.by, descending);

  const reuse = { key: `${keyOfField(orders[0].field)} ${descending} ${orders.length}` };
  return rewrite({ name: 'sort', core, span, reuse }, (job, target) =>
    planSort(job, core, target, orders),
  );
}

function* planSort<T>(
  job: Job,
  core: ArrayCore<T>,
  span: ArrayRange,
  orders: readonly SortOrder[],
): Routine<void> {
  if (span.count < 2) return;
  const ranges = rangesOf(core, span);
  if (ranges.some(({ shard }) => !policyOf(shard.card).runsKernels)) {
    for (const order of orders) {
      yield* sortOnHost(job, ranges, span, order);
      job.nextStage();
    }
    return;
  }

  // Each type of scalar has a program of its own, which only a long range is worth.
  const [{ field, descending, textRanks }] = orders;
  const areScalars = field.native.bytes === core.elementBytes && !textRanks;
  const asScalars = areScalars && span.count >= LONG_RANGE;
  const [range] = ranges;
  const { card } = range.shard;
  const fitsOneSort = asScalars
    ? span.count <= ScalarSorter.mostElementsOn(range.shard)
    : ElementSorter.takes(range);
  if (ranges.length > 1 || !fitsOneSort) {
    yield* sortInRuns(job, { core, span, orders, asScalars });
  } else if (asScalars) {
    const program = yield* resultOf(scalarPrograms.prepare(card, field.name));
    sortScalars(job.on(card), program, range, descending);
  } else {
    const commands = job.on(card);
    copyRange(commands, yield* sortedCopy(commands, range, orders), range);
  }
}
