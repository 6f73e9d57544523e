// A stable sort with NaN last. Each card sorts copies of its elements in runs that fit one buffer. A
// lone run, which is the usual case, is copied back on its card. Several are merged through the host.
// Scratch memory is a copy of the range, and 16 bytes an element unless they are many bare scalars.
// A nullable is sorted twice, by its value and then by its flag, and takes twice the memory.
import type { ArrayCore } from '../../array/core';
import type { Range } from '../../array/options';
import { resultOf, type Routine } from '../../array/schedule/task';
import { checkBoolean, checkOptions } from '../../checks';
import { u32 } from '../../codec/scalars';
import { ANY_SCALAR, chooseNullableField, keyOfField, type NullableField } from '../../job/fields';
import type { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import { rewrite } from '../../job/rewrite';
import { type ArrayShard, copyRange, cutInto, rangesOf, type ShardRange } from '../../job/shards';
import { LONG_RANGE } from '../../job/sweep';
import { windowSizeFor } from '../../job/windows';
import type { Run, ArrayRange } from '../../native-job';
import { MAX_KEYS } from './radix';
import {
  hostWorkspaceFor,
  planCopies,
  runPrograms,
  type SortedCopy,
  type SortOrder,
  sortRunsOnCard,
} from './runs';
import { scalarPrograms, sortScalars } from './scalars';

type OwnRange = ShardRange<ArrayShard>;

/** Where a merge is needed anyway, shorter runs save scratch memory. */
const MAX_MERGED_RUN = 2 ** 28;

export async function sort<T>(
  core: ArrayCore<T>,
  given: (Range & { by?: unknown; descending?: boolean }) | undefined,
): Promise<void> {
  const options = checkOptions('options', given, ['start', 'count', 'by', 'descending']);
  const span = core.spanOf(options);
  const field = chooseNullableField(core.codec, 'by', options.by, ANY_SCALAR);
  const descending = checkBoolean('descending', options.descending, false);

  const reuse = { key: `${keyOfField(field)} ${descending} ${field.validity !== undefined}` };
  return rewrite({ name: 'sort', core, span, reuse }, (job, target) =>
    planNullsLast(job, core, target, { field, descending }),
  );
}

function* planNullsLast<T>(
  job: Job,
  core: ArrayCore<T>,
  span: ArrayRange,
  order: SortOrder & { field: NullableField },
): Routine<void> {
  yield* planSort(job, core, span, order);
  const { validity } = order.field;
  if (!validity) return;
  job.nextStage();
  yield* planSort(job, core, span, { field: validity, descending: true });
}

function* planSort<T>(
  job: Job,
  core: ArrayCore<T>,
  span: ArrayRange,
  order: SortOrder,
): Routine<void> {
  const { field, descending } = order;
  if (span.count < 2) return;
  const ranges = rangesOf(core, span);
  const { card } = ranges[0].shard;
  const areManyScalars = field.native.bytes === core.elementBytes && span.count >= LONG_RANGE;
  const fitsOneBuffer =
    ranges.length === 1 && span.count <= longestRun(ranges[0], core.elementBytes);
  if (areManyScalars && fitsOneBuffer && policyOf(card).runsKernels) {
    const program = yield* resultOf(scalarPrograms.prepare(card, field.name));
    sortScalars(job.on(card), program, ranges[0], descending);
  } else {
    yield* sortInRuns(job, ranges, span, order);
  }
}

function* sortInRuns(
  job: Job,
  ranges: OwnRange[],
  target: ArrayRange,
  order: SortOrder,
): Routine<void> {
  const bytesEach = Math.max(ranges[0].shard.elementBytes, u32.size);
  const isOneRun = ranges.length === 1 && target.count <= longestRun(ranges[0], bytesEach);
  const onHost = { field: order.field.native, descending: order.descending };
  const builds = ranges.map((range) => {
    const { card } = range.shard;
    return policyOf(card).runsKernels && runPrograms.prepare(card, { slabs: windowSizeFor(range) });
  });

  const runs: Run[] = [];
  for (const [n, range] of ranges.entries()) {
    const commands = job.on(range.shard.card);
    const length = isOneRun ? range.count : Math.min(longestRun(range, bytesEach), MAX_MERGED_RUN);
    const copies = planCopies(commands, cutInto(range, length));
    const build = builds[n];
    if (build) {
      sortRunsOnCard(commands, yield* resultOf(build), copies, order);
    } else {
      const workspace = hostWorkspaceFor(commands, copies[0].source.count);
      for (const copy of copies) {
        commands.add({ kind: 'sortRunOnHost', run: runOf(copy), workspace, ...onHost });
      }
    }
    if (isOneRun) return copyRange(commands, copies[0].elements, range);
    for (const copy of copies) runs.push(runOf(copy));
  }
  job.nextStage();
  job.on(ranges[0].shard.card).add({ kind: 'mergeRuns', runs, target, ...onHost });
}

function longestRun({ shard }: ShardRange, bytesEach: number): number {
  const inOneBuffer = Math.floor(policyOf(shard.card).maxBufferBytes / bytesEach);
  return Math.min(Math.max(inOneBuffer, 1), MAX_KEYS);
}

function runOf({ source, elements, origins }: SortedCopy<OwnRange>): Run {
  const { shard, start, count } = source;
  return { ...shard.name, start, count, elements: elements.shard.slab(0), origins };
}
