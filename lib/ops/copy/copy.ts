// Ranges that lie alongside each other never leave their cards. An overlap then takes a block of
// scratch memory. Other ranges go a block at a time to a hub, which distributes them.
import { type ArrayCore, coreOf } from '../../array/core';
import type { Range } from '../../array/options';
import { overlap } from '../../array/schedule/span-index';
import type { Routine } from '../../array/schedule/task';
import { checkInteger, checkOptions, type Span } from '../../checks';
import { sameLayout } from '../../codec/layout';
import { mismatchOf } from '../../codec/describe/outline';
import { allocateBytes } from '../../codec/memory';
import { codedError, outOfRange } from '../../errors';
import { type Block, Hub } from '../../job/exchange/hub';
import { deliver, fetchRange, type Move } from '../../job/exchange/moves';
import type { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import { rewrite } from '../../job/rewrite';
import {
  blockLengthFor,
  copyRange,
  cutInto,
  lieAlongside,
  narrow,
  rangesOf,
  scratchRange,
  type Shard,
  type ShardRange,
} from '../../job/shards';

/** So short a range is through the host sooner than a hub has launched its kernels. */
const MAX_BYTES_THROUGH_HOST = 2 ** 16;
/** Less crosses the link sooner than a second hub has made its copies and launches. */
const LEAST_SHARE_BYTES = 2 ** 20;
/** A larger element crosses the link in several chunks, so a failure could tear it. */
const MAX_RELAYED_ELEMENT_BYTES = 8 * 2 ** 20;

export async function copyFrom<T>(
  core: ArrayCore<T>,
  array: unknown,
  given: (Range & { to?: number }) | undefined,
): Promise<void> {
  core.schedule.checkOpen();
  const from = sourceFor(core, array);
  const options = checkOptions('options', given, ['start', 'count', 'to']);
  const source = from.spanOf(options);
  const { to = 0 } = options;
  const room = core.length - checkInteger('to', to, 0, core.length);
  if (source.count > room) {
    const expected = `at most ${room} elements, the room from index ${to} on,`;
    throw outOfRange('count', expected, source.count);
  }
  const span = core.spanOf({ start: to, count: source.count });
  return rewrite({ name: 'copyFrom', core, span, alsoReads: [from] }, (job) =>
    planCopy(job, { core: from as ArrayCore<T>, span: source }, { core, span }),
  );
}

export function sourceFor<T>(core: ArrayCore<T>, array: unknown): ArrayCore<unknown> {
  const from = coreOf('source', array);
  if (sameLayout(from.codec, core.codec)) return from;
  const mismatch = mismatchOf(from.codec, core.codec);
  throw codedError('ERR_VMA_INVALID_ARG', `Expected the same codec for source: ${mismatch}`);
}

/** The job must use the target already. The two may overlap. */
export function* planCopy<T>(job: Job, source: Block<T>, target: Block<T>): Routine<void> {
  if (!planAlongside(job, source, target)) yield* copyBetweenCards(job, source, target);
}

/** The same without waiting for a program, and so more slowly where the ranges are placed unlike. */
export function planCopyAtOnce<T>(job: Job, source: Block<T>, target: Block<T>): void {
  if (!planAlongside(job, source, target)) copyThroughHost(job, source, target);
}

/** Uses the source, and plans the copy if no element has to change its card. */
function planAlongside<T>(job: Job, source: Block<T>, target: Block<T>): boolean {
  job.use(source.core, source.span, 'read');
  const isOneArray = source.core.id === target.core.id;
  if (isOneArray && source.span.start === target.span.start) return true;
  const sources = rangesOf(source.core, source.span);
  const targets = rangesOf(target.core, target.span);
  if (!lieAlongside(sources, targets)) return false;

  sources.forEach((from, n) => {
    const to = targets[n];
    const isOneShard = isOneArray && from.shard.name.shard === to.shard.name.shard;
    if (isOneShard && overlap(from, to)) copyThroughScratch(job, from, to);
    else copyRange(job.on(from.shard.card), from, to);
  });
  return true;
}

function copyThroughScratch(job: Job, source: ShardRange, target: ShardRange): void {
  const { card, elementBytes } = source.shard;
  const length = Math.min(blockLengthFor(elementBytes), source.count);
  const scratch = scratchRange(job, card, { length, elementBytes });
  const commands = job.on(card);
  for (const block of blocksOf(source, target, length)) {
    const between = { ...scratch, count: block.count };
    copyRange(commands, narrow(source, block), between);
    copyRange(commands, between, narrow(target, block));
  }
}

function* copyBetweenCards<T>(job: Job, source: Block<T>, target: Block<T>): Routine<void> {
  const { elementBytes } = target.core;
  const [sources, targets] = [source, target].map(({ core, span }) => rangesOf(core, span));
  const sites = [sources.length === 1 ? sources : [], targets, sources]
    .map((ranges) => ranges.map(({ shard }) => shard))
    .map((shards) => shards.filter(({ card }) => policyOf(card).runsKernels))
    .find((shards) => shards.length > 0);
  const isShort = source.span.count * elementBytes <= MAX_BYTES_THROUGH_HOST;
  if (!sites || isShort || elementBytes > MAX_RELAYED_ELEMENT_BYTES) {
    return copyThroughHost(job, source, target);
  }
  if (sources.length > 1 || targets.length > 1)
    return yield* copyByHubs(job, sites, source, target);
  fetchRange(job.on(targets[0].shard.card), sources[0], targets[0]);
}

/** In each round, every hub takes a block. All of those are read before any is written. */
function* copyByHubs<T>(
  job: Job,
  sites: readonly Shard[],
  source: Block<T>,
  target: Block<T>,
): Routine<void> {
  const longest = sites.map((site) => Hub.longestBlockOn(site));
  const { count } = source.span;
  const { elementBytes } = target.core;
  const share = Math.ceil(Math.max(count / sites.length, LEAST_SHARE_BYTES / elementBytes));
  const length = Math.min(blockLengthFor(elementBytes), share, count, ...longest);
  const blocks = blocksOf(source.span, target.span, length);
  const hubs = sites.slice(0, blocks.length).map((site) => new Hub(job, site, length));
  const rooms = hubs.map((hub) => hub.newBlock());
  for (let first = 0; first < blocks.length; first += hubs.length) {
    const moves: Move[] = [];
    for (const [n, block] of blocks.slice(first, first + hubs.length).entries()) {
      const commands = job.on(sites[n].card);
      const ordered = { ...rooms[n], count: block.count };
      const [from, to] = [source, target].map((it) => ({ ...it, span: narrow(it.span, block) }));
      yield* hubs[n].collect(commands, from, ordered);
      moves.push(...(yield* hubs[n].distribute(commands, ordered, to)));
    }
    deliver(job, moves);
  }
}

function copyThroughHost<T>(job: Job, source: Block<T>, target: Block<T>): void {
  const { elementBytes, cards, cycle } = target.core;
  const length = Math.min(blockLengthFor(elementBytes), source.span.count);
  const bytes = allocateBytes(length * elementBytes);
  const from = { array: source.core.handle, ...source.span };
  const to = { array: target.core.handle, ...target.span };
  const commands = job.on(cards[cycle[0]]);
  for (const block of blocksOf(from, to, length)) {
    commands.add({ kind: 'readElements', source: narrow(from, block), target: bytes });
    commands.add({ kind: 'writeElements', source: bytes, target: narrow(to, block) });
  }
}

/** Blocks, counted from 0, in an order in which none overwrites a later one's source. */
function blocksOf(source: Span, target: Span, length: number): Span[] {
  const blocks = cutInto({ start: 0, count: source.count }, length);
  return target.start > source.start ? blocks.reverse() : blocks;
}
