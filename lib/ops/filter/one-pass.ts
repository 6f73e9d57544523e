// On a card that can look back, a long range is read only once. The new array must then be made before
// the matches are counted, so a sample says how many to make room for.
import type { Call } from '../../array/schedule/call';
import { resultOf, type Routine } from '../../array/schedule/task';
import { viewOf } from '../../codec/memory';
import { u32 } from '../../codec/scalars';
import { matcherOf } from '../../job/conditions/predicate';
import { visitBlock } from '../../job/host-loop';
import { IdleJobs } from '../../job/idle-jobs';
import { Job } from '../../job/job';
import { uint } from '../../job/kernel-types';
import { launchLookingBack, LOOK_BACK_SOURCE } from '../../job/look-back';
import { fastPathsOf } from '../../job/policy';
import { type Program, ProgramFamily, type Verdict } from '../../job/programs/program';
import type { Subject } from '../../job/query';
import { type Sample, SWEEP_EXAMPLES, sweepTrials } from '../../job/programs/samples';
import { rangesOf } from '../../job/shards';
import {
  lanesOf,
  LONG_RANGE,
  type Selection,
  shapeKeyOf,
  Sweep,
  sweepMacros,
  sweepSource,
  type SweepVariant,
  tileLengthOf,
  variantFor,
} from '../../job/sweep';
import type { DeviceBuffer } from '../../native-job';
import { totalOf } from '../count/count';
import { pickOnHost } from './gather';
import kernels from './one_pass.cl';
import staging from './staging.cl';

/** What sampling leaves for the copy. */
export interface Estimate {
  selection: Selection;
  program: Program<SweepVariant>;
  /** Most likely a few more than there are matches. */
  room: number;
}

interface Sampling {
  job: Job;
  sweep: Sweep;
  counts: Uint32Array;
}

/** With fewer matches in the sample, a second pass skips most segments and costs little. */
const MIN_SAMPLED_MATCHES = 16;
/** The kernel counts matches in 32 bits. */
const MAX_LENGTH = 2 ** 32 - 1;

const idleJobs = new IdleJobs<Sampling>();

const programs = new ProgramFamily<SweepVariant>({
  name: 'filter in one pass',
  hasFastPaths: () => true,
  macros: (variant) => ({
    ...sweepMacros(variant),
    Sum: 'uint',
    STAGED_TILES: stagedTilesOf(variant),
  }),
  source: (variant) => [...sweepSource(variant), ...LOOK_BACK_SOURCE, staging, kernels],
  examples: SWEEP_EXAMPLES.filter(({ shape }) => shape),
  // A wrong sample costs only time, so that kernel needs no test.
  selfTest(program, newList) {
    if (!program.fastPaths.looksBack) return [];
    const [{ sample, sweepOn }] = sweepTrials(program, stagedTilesOf(program.variant));
    return [32 * lanesOf(program.variant), segmentLengthOf(program)].map((length) => {
      const { commands, selection } = sweepOn(newList());
      return tryCopying(new Sweep(commands, program, selection, length), sample);
    });
  },
});

/** Undefined where two passes are the better way. */
export function* estimateMatches<T>(
  call: Call,
  subject: Subject<T>,
): Routine<Estimate | undefined> {
  const { core, span, predicate } = subject;
  const ranges = rangesOf(core, span);
  if (ranges.length !== 1 || span.count < LONG_RANGE || span.count > MAX_LENGTH) return undefined;
  const selection = { range: ranges[0], predicate };
  const { card, slabLength } = ranges[0].shard;
  if (!fastPathsOf(card).looksBack) return undefined;
  const program = yield* resultOf(programs.prepare(card, variantFor(selection)));
  if (!program.fastPaths.looksBack) return undefined;

  const shape = shapeKeyOf(predicate, undefined);
  const key = `${span.start} ${span.count} ${shape}`;
  const idle = idleJobs.take(core, key);
  idle?.sweep.changeBounds(predicate);
  const sampling = idle ?? planSampling(subject, program, selection);
  yield* resultOf(call.submit(sampling.job.start));
  const matches = totalOf(sampling.counts);
  if (shape !== undefined) idleJobs.keep(core, key, sampling);

  const { segments, segmentLength } = sampling.sweep;
  const sampled = segments * Math.min(program.groupSize * lanesOf(program.variant), segmentLength);
  const most = 1.01 * matches + 4 * Math.sqrt(matches);
  const room = Math.min(Math.ceil((most / sampled) * span.count), span.count);
  if (matches < MIN_SAMPLED_MATCHES || room > slabLength) return undefined;
  return { selection, program, room };
}

/** Returns a function that gives the number of matches, once the job has ended. */
export function planCopyInOnePass(
  job: Job,
  { selection, program }: Estimate,
  target: { slab: DeviceBuffer; count: number },
): () => number {
  const commands = job.on(selection.range.shard.card);
  const sweep = new Sweep(commands, program, selection, segmentLengthOf(program));
  return launchLookingBack(sweep, 'copy_in_one_pass', target.slab, uint(target.count));
}

function planSampling<T>(
  { core, span }: Subject<T>,
  program: Program<SweepVariant>,
  selection: Selection,
): Sampling {
  const job = new Job('filter');
  job.use(core, span, 'read');
  const sweep = new Sweep(job.on(selection.range.shard.card), program, selection);
  const size = sweep.segments * u32.size;
  const bytes = sweep.commands.report(size, (counts) => sweep.launch('count_sample', counts));
  return { job, sweep, counts: new Uint32Array(bytes.buffer) };
}

/** Scalars fill a group's local memory with two tiles. Small structs take more, to be worth a look back. */
function stagedTilesOf(variant: SweepVariant): number {
  if (lanesOf(variant) > 1) return 2;
  return Math.min(Math.ceil(64 / (variant.shape?.elementBytes ?? 1)), 8);
}

function segmentLengthOf(program: Program<SweepVariant>): number {
  return stagedTilesOf(program.variant) * tileLengthOf(program);
}

function tryCopying(sweep: Sweep, { bytes, elementBytes }: Sample): Verdict {
  const { commands, selection } = sweep;
  const { range, predicate } = selection;
  const loop = pickOnHost(selection);
  const view = viewOf(bytes.subarray(range.start * elementBytes));
  visitBlock(view, elementBytes, range, matcherOf(predicate), loop);
  const { indices, elements } = loop.answer();

  const target = commands.scratch(elements.length);
  const readTotal = launchLookingBack(sweep, 'copy_in_one_pass', target, uint(indices.length));
  const found = commands.download(target, elements.length);
  return () => readTotal() === indices.length && Buffer.compare(found, elements) === 0;
}
