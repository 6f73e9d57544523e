// Runs a query on the host card, with a plain loop.
import type { ArrayCore } from '../array/core';
import type { Call } from '../array/schedule/call';
import { resultOf, type Routine } from '../array/schedule/task';
import type { Span } from '../checks';
import { allocateBytes, viewOf } from '../codec/memory';
import { type Matcher, matcherOf } from './conditions/predicate';
import { Job } from './job';
import { downloadRange, narrow } from './shards';
import type { Selection } from './sweep';

/** An operation's plain loop over one range. `P` is its answer for that range. */
export interface HostLoop<P> {
  /** Gets each match, in order: its byte offset in `view`, and its local index. */
  visit(view: DataView, offset: number, index: number): void;
  /** If it comes true, the loop may end early. */
  isSatisfied?(): boolean;
  answer(): P;
}

/** These keep one turn of the event loop to about a millisecond. */
const MAX_BLOCK_BYTES = 512 * 1024;
const MAX_TESTS_IN_BLOCK = 2 ** 16;

/** Fetches the range block by block, and lets the event loop turn between blocks. */
export function* runOnHost<T, P>(
  call: Call,
  { core, span }: { core: ArrayCore<T>; span: Span },
  { range, predicate, costInBytes = 0 }: Selection,
  loop: HostLoop<P>,
): Routine<P> {
  const { card, elementBytes } = range.shard;
  const byTests = MAX_TESTS_IN_BLOCK / Math.max(predicate.tests.length, 1);
  const byBytes = MAX_BLOCK_BYTES / Math.max(elementBytes, costInBytes);
  const blockLength = Math.ceil(Math.min(byBytes, byTests, range.count));
  const bytes = allocateBytes(blockLength * elementBytes);
  const matches = matcherOf(predicate);
  for (let start = 0; start < range.count && !loop.isSatisfied?.(); start += blockLength) {
    const block = narrow(range, { start, count: Math.min(blockLength, range.count - start) });
    const job = new Job('a query');
    job.use(core, span, 'read');
    downloadRange(job.on(card), block, bytes);
    yield* resultOf(call.submit(job.start));
    visitBlock(viewOf(bytes), elementBytes, block, matches, loop);
  }
  return loop.answer();
}

/** `view` begins with the block's first element. */
export function visitBlock(
  view: DataView,
  elementBytes: number,
  { start, count }: Span,
  matches: Matcher,
  loop: HostLoop<unknown>,
): void {
  for (let n = 0; n < count; n++) {
    if (matches(view, n * elementBytes)) loop.visit(view, n * elementBytes, start + n);
  }
}
