// The jobs of a filter, which count its matches and copy them by the way that suits the two arrays.
import type { ArrayCore } from '../../array/core';
import type { Call } from '../../array/schedule/call';
import { type Outcome, resultOf, type Routine } from '../../array/schedule/task';
import type { Span } from '../../checks';
import { viewOf } from '../../codec/memory';
import { u64 } from '../../codec/scalars';
import { Job } from '../../job/job';
import { ulong, ulongAt } from '../../job/kernel-types';
import { policyOf } from '../../job/policy';
import type { Program } from '../../job/programs/program';
import type { Subject } from '../../job/query';
import { areOnOneCard, piecesOf, rangesOf } from '../../job/shards';
import { type Selection, Sweep, type SweepVariant, variantFor } from '../../job/sweep';
import { planCopy } from '../copy/copy';
import { counting, totalOf } from '../count/count';
import { canCopyAcrossCards, planCopyAcrossCards } from './across-cards';
import { gathering, interleave, numberMatches } from './gather';
import { type Estimate, planCopyInOnePass } from './one-pass';

/** What counting on one card leaves for the copy. */
interface Tally {
  selection: Selection;
  program: Program<SweepVariant>;
  /** The matches before each segment, and last their total, as u64. */
  starts: DataView;
}

/** These keep one block through the host to a few milliseconds of the event loop. */
const MAX_BLOCK_LENGTH = 2 ** 18;
const MAX_BLOCK_BYTES = 4 * 2 ** 20;

export function* countMatches<T>(
  call: Call,
  subject: Subject<T>,
): Routine<{ counted: number; tally: Tally | undefined }> {
  const tally = yield* tallyOnOneCard(call, subject);
  const counted = tally ? totalIn(tally) : totalOf(yield* counting.answer(call, subject));
  return { counted, tally };
}

/** Undefined unless all the elements lie on one card that runs kernels. */
function* tallyOnOneCard<T>(
  call: Call,
  { core, span, predicate }: Subject<T>,
): Routine<Tally | undefined> {
  const ranges = rangesOf(core, span);
  if (ranges.length !== 1 || !policyOf(ranges[0].shard.card).runsKernels) return undefined;
  const { card } = ranges[0].shard;
  const selection = { range: ranges[0], predicate };
  const program = yield* resultOf(gathering.programs.prepare(card, variantFor(selection)));

  const job = new Job('filter');
  job.use(core, span, 'read');
  const sweep = new Sweep(job.on(card), program, selection);
  const { starts, startsBytes } = numberMatches(sweep);
  const bytes = sweep.commands.download(starts, startsBytes);
  yield* resultOf(call.submit(job.start));
  return { selection, program, starts: viewOf(bytes) };
}

function totalIn({ starts }: Tally): number {
  return ulongAt(starts, starts.byteLength - u64.size);
}

function liesOnCardOf<T>({ range }: Selection, target: ArrayCore<T>): boolean {
  const ranges = rangesOf(target, target.spanOf({}));
  return ranges.length === 1 && areOnOneCard(ranges[0].shard, range.shard);
}

/**
 * The returned routine ends the copy, and gives the number of matches. If those don't fit, the
 * target's content is unspecified.
 */
export function* startCopy<T>(
  call: Call,
  subject: Subject<T>,
  tally: Tally | undefined,
  target: ArrayCore<T>,
): Routine<Routine<number>> {
  const staysOnCard = tally && liesOnCardOf(tally.selection, target);
  if (!staysOnCard && !canCopyAcrossCards(subject, target)) {
    return copyThroughHost(call, subject, target);
  }
  const job = jobFor(subject, target);
  const readTotal = staysOnCard
    ? planCopyOnCard(job, subject.core, tally, target)
    : yield* planCopyAcrossCards(job, subject, target);
  return totalAfter(call.submit(job.start), readTotal);
}

/** Like `startCopy`. Undefined unless the target lies in one slab, on the source's card. */
export function startCopyInOnePass<T>(
  call: Call,
  subject: Subject<T>,
  estimate: Estimate,
  target: ArrayCore<T>,
): Routine<number> | undefined {
  const pieces = rangesOf(target, target.spanOf({})).flatMap(piecesOf);
  if (pieces.length > 1 || !liesOnCardOf(estimate.selection, target)) return undefined;
  const job = jobFor(subject, target);
  const readTotal = planCopyInOnePass(job, estimate, pieces[0]);
  return totalAfter(call.submit(job.start), readTotal);
}

function jobFor<T>({ core, span }: Subject<T>, target: ArrayCore<T>): Job {
  core.expectJob(); // The lane has gone to sleep while the target was being made.
  const job = new Job('filter');
  job.use(core, span, 'read');
  job.use(target, target.spanOf({}), 'write');
  return job;
}

function* totalAfter(copying: Outcome, readTotal: () => number): Routine<number> {
  yield* resultOf(copying);
  return readTotal();
}

function planCopyOnCard<T>(
  job: Job,
  core: ArrayCore<T>,
  tally: Tally,
  target: ArrayCore<T>,
): () => number {
  const [targetRange] = rangesOf(target, target.spanOf({}));
  const commands = job.on(targetRange.shard.card);
  const sweep = new Sweep(commands, tally.program, tally.selection);
  const recount = core.shared ? numberMatches(sweep) : undefined;
  const starts = recount?.starts ?? commands.scratchWith(new Uint8Array(tally.starts.buffer));

  for (const { slab, before, count } of piecesOf(targetRange)) {
    const all = { start: 0, count: sweep.segments };
    const segments = recount ? all : segmentsWithMatches(tally, { start: before, count });
    sweep.launchSome(segments, 'copy_matches', starts, ulong(before), ulong(before + count), slab);
  }
  const total = recount && commands.download(recount.total, u64.size);
  return () => (total ? ulongAt(viewOf(total), 0) : totalIn(tally));
}

/** For the host card, and for tiny pages. Other cards still pick out their matches themselves. */
function* copyThroughHost<T>(
  call: Call,
  subject: Subject<T>,
  target: ArrayCore<T>,
): Routine<number> {
  const { elementBytes } = target;
  const blockLength = Math.min(Math.ceil(MAX_BLOCK_BYTES / elementBytes), MAX_BLOCK_LENGTH);
  let found = 0;
  for (let start = 0; start < subject.span.count; start += blockLength) {
    const count = Math.min(blockLength, subject.span.count - start);
    const span = { start: subject.span.start + start, count };
    const lists = yield* gathering.answer(call, { ...subject, span });
    const elements = interleave(lists, elementBytes);
    const at = found;
    found += elements.length / elementBytes;
    if (found === at || found > target.length) continue;
    yield* resultOf(call.submit((done) => target.addon.write(target.handle, at, elements, done)));
  }
  return found;
}

/** The segments that have the matches with these numbers. */
function segmentsWithMatches({ starts }: Tally, numbers: Span): Span {
  function segmentOf(number: number): number {
    let [low, high] = [0, starts.byteLength / u64.size - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (ulongAt(starts, middle * u64.size) <= number) low = middle;
      else high = middle;
    }
    return low;
  }
  const start = segmentOf(numbers.start);
  return { start, count: segmentOf(numbers.start + numbers.count - 1) + 1 - start };
}

export function* copyFirst<T>(
  call: Call,
  source: ArrayCore<T>,
  target: ArrayCore<T>,
): Routine<void> {
  const job = new Job('filter');
  const span = target.spanOf({});
  job.use(target, span, 'write');
  yield* planCopy(job, { core: source, span }, { core: target, span });
  yield* resultOf(call.submit(job.start));
}
