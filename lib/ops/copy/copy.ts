// Ranges that lie alongside each other never leave their cards. An overlap then takes a block of
// scratch memory. Other ranges go through the host, a block at a time.
import { type ArrayCore, coreOf } from '../../array/core';
import type { Range } from '../../array/options';
import { overlap } from '../../array/schedule/span-index';
import { checkInteger, checkOptions, type Span } from '../../checks';
import { sameLayout } from '../../codec/layout';
import { mismatchOf } from '../../codec/describe/outline';
import { allocateBytes } from '../../codec/memory';
import { codedError, outOfRange } from '../../errors';
import type { Job } from '../../job/job';
import { rewrite } from '../../job/rewrite';
import {
  blockLengthFor,
  copyRange,
  cutInto,
  lieAlongside,
  narrow,
  rangesOf,
  scratchRange,
  type ShardRange,
} from '../../job/shards';

interface Side<T> {
  core: ArrayCore<T>;
  span: Span;
}

export async function copyFrom<T>(
  core: ArrayCore<T>,
  array: unknown,
  given: (Range & { to?: number }) | undefined,
): Promise<void> {
  core.schedule.checkOpen();
  const from = coreOf('source', array);
  if (!sameLayout(from.codec, core.codec)) {
    const mismatch = mismatchOf(from.codec, core.codec);
    throw codedError('ERR_VMA_INVALID_ARG', `Expected the same codec for source: ${mismatch}`);
  }
  const options = checkOptions('options', given, ['start', 'count', 'to']);
  const source = from.spanOf(options);
  const { to = 0 } = options;
  const room = core.length - checkInteger('to', to, 0, core.length);
  if (source.count > room) {
    const expected = `at most ${room} elements, the room from index ${to} on,`;
    throw outOfRange('count', expected, source.count);
  }
  const span = core.spanOf({ start: to, count: source.count });
  return rewrite({ name: 'an overlapping copy', core, span, alsoReads: [from] }, (job) => {
    planCopy(job, { core: from as ArrayCore<T>, span: source }, { core, span });
  });
}

/** The job must use the target already. The two may overlap. */
export function planCopy<T>(job: Job, source: Side<T>, target: Side<T>): void {
  job.use(source.core, source.span, 'read');
  const isOneArray = source.core.id === target.core.id;
  if (isOneArray && source.span.start === target.span.start) return;
  const sources = rangesOf(source.core, source.span);
  const targets = rangesOf(target.core, target.span);
  if (!lieAlongside(sources, targets)) return copyThroughHost(job, source, target);

  sources.forEach((from, n) => {
    const to = targets[n];
    const isOneShard = isOneArray && from.shard.name.shard === to.shard.name.shard;
    if (isOneShard && overlap(from, to)) copyThroughScratch(job, from, to);
    else copyRange(job.on(from.shard.card), from, to);
  });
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

function copyThroughHost<T>(job: Job, source: Side<T>, target: Side<T>): void {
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
