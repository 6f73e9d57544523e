// Finds some matches at a time, and removes those rows by their keys. Another thread may write in
// between, so a row is removed only if the fields that the condition tests are still the same.
import { type Call, runCall } from '../array/schedule/call';
import { resultOf, type Routine } from '../array/schedule/task';
import type { Span } from '../checks';
import { allocateBytes } from '../codec/memory';
import { compileDeletion } from '../job/conditions/compile';
import type { Predicate } from '../job/conditions/predicate';
import { finding } from '../ops/find/find';
import type { TableCore } from './core';
import { COMPARES, EXPECTS_ROW } from './exchange';

/** What one round takes at most from each card. The first bounds its turn of the event loop. */
export const rounds = { rows: 2 ** 19, bytes: 32 * 2 ** 20 };

/** The list of matches then fits in what a full table leaves free. */
const CARD_BYTES_PER_MATCH = 512;

export async function deleteWhere<T>(core: TableCore<T>, where: unknown): Promise<number> {
  const predicate = compileDeletion(core.codec, where);
  core.checkWritable();
  return runCall({ array: core.schedule, effect: 'writes' }, (call) =>
    removeMatches(core, call, predicate),
  );
}

function* removeMatches<T>(core: TableCore<T>, call: Call, predicate: Predicate): Routine<number> {
  const { addon, handle, atRest, codec } = core;
  const byScratch = core.rows.cards.map(({ memoryBytes }) => memoryBytes / CARD_BYTES_PER_MATCH);
  const limit = Math.ceil(Math.min(rounds.rows, rounds.bytes / codec.size, ...byScratch));
  const parts = partsTestedBy(predicate);
  let mostRounds = Infinity;
  let mayBeMore = true;
  let removed = 0;

  function* fetchMatches(window: Span | undefined): Routine<Uint8Array> {
    mostRounds = Math.min(mostRounds, Math.max(...atRest.lengths) / limit + 1);
    const span = { start: 0, count: core.rows.length };
    const subject = { core: core.rows, span, window, predicate };
    const lists = (yield* finding.answer(call, subject, {
      limit,
      refusesMore: false,
    })) as number[][];
    mayBeMore = lists.some((list) => list.length === limit);
    return yield* atRest.gather(call, ([] as number[]).concat(...lists));
  }

  function* runRound(window?: Span): Routine<void> {
    const rows = (yield* atRest.hold(call, () => fetchMatches(window))) as Uint8Array;
    const count = rows.length / codec.size;
    if (count === 0) return;
    const steps = allocateBytes(count).fill(COMPARES | EXPECTS_ROW);
    const taken = allocateBytes(count);
    yield* resultOf(
      call.submit((done) =>
        addon.exchangeRows(handle, steps, rows, rows, parts, false, taken, done),
      ),
    );
    for (let n = 0; n < count; n++) removed += taken[n];
  }

  for (; mayBeMore && mostRounds > 0; mostRounds--) yield* runRound();
  if (!mayBeMore) return removed;

  // Other threads keep adding matches, which crowd the old ones out of each round, perhaps for ever.
  // Rows only ever move toward the front, so one pass from the back meets all that are there now.
  for (let end = core.rows.length; end > 0; end -= limit) {
    const count = Math.min(limit, end);
    yield* runRound({ start: end - count, count });
  }
  return removed;
}

function partsTestedBy({ tests }: Predicate): [start: number, count: number][] {
  const parts = tests.map((test): [number, number] =>
    test.mode === 'bytesEqual'
      ? [test.offset, test.operand.length]
      : [test.field.native.offset, test.field.native.bytes],
  );
  return [...new Map(parts.map((part) => [String(part), part])).values()];
}
