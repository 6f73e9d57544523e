// Counts the matches, makes an array for them, and copies them into it.
//
// This thread's writes wait for all of that. Another thread's may come between counting and copying,
// so the copy counts again, and the array is made anew if its length turns out wrong. Where the card
// can do it in one pass, an estimate takes the place of the count, and the array may be a little roomy.
import type { ArrayCore } from '../../array/core';
import { ARRAY_OPTION_KEYS, type ArrayOptions, type Cancel, type Range } from '../../array/options';
import type { Call } from '../../array/schedule/call';
import type { Routine } from '../../array/schedule/task';
import { checkOptions, checkSignal } from '../../checks';
import { compileWhere } from '../../job/conditions/compile';
import { NewArrays } from '../../job/new-arrays';
import { QUERY_KEYS, runQuery } from '../../job/query';
import { copyFirst, countMatches, startCopy, startCopyInOnePass } from './copy-matches';
import { estimateMatches } from './one-pass';

export type FilterOptions = Range & Cancel & ArrayOptions;

/** An array keeps the room that it was made with, unless more than this share of it stays unused. */
const MAX_EXCESS = 1 / 8;

/** `present` makes the public array. It compiles code, so it runs while the card is copying. */
export async function filter<T, A>(
  core: ArrayCore<T>,
  where: unknown,
  given: FilterOptions | undefined,
  present: (result: ArrayCore<T>) => A,
): Promise<A> {
  const options = checkOptions('options', given, [...QUERY_KEYS, ...ARRAY_OPTION_KEYS]);
  const span = core.spanOf(options);
  const signal = checkSignal(options.signal);
  const subject = { core, span, predicate: compileWhere(core.codec, where) };
  using arrays = new NewArrays(core.codec, core.optionsAlongside(options), { zeroed: false });

  const mayBeRoomy =
    !options.shared &&
    options.maxLength === undefined &&
    options.cards === undefined &&
    options.memMult === undefined;

  /** Undefined if the estimate is of no use. */
  function* estimateAndCopy(call: Call): Routine<[ArrayCore<T>, A] | undefined> {
    const estimate = yield* estimateMatches(call, subject);
    if (!estimate) return undefined;
    const target = yield* arrays.make(call, estimate.room);
    const copying = startCopyInOnePass(call, subject, estimate, target);
    if (copying) {
      const result = present(target);
      const found = yield* copying;
      if (found <= target.length) return yield* cutDown(call, [target, result], found);
    }
    target.schedule.close();
    return undefined;
  }

  function* cutDown(
    call: Call,
    made: [ArrayCore<T>, A],
    length: number,
  ): Routine<[ArrayCore<T>, A]> {
    const [target] = made;
    if (length === target.length) return made;
    if (mayBeRoomy && target.length - length <= length * MAX_EXCESS) {
      target.shorten(length);
      return made;
    }
    const shorter = yield* arrays.make(call, length);
    yield* copyFirst(call, target, shorter);
    return [shorter, present(shorter)];
  }

  function* countAndCopy(call: Call): Routine<[ArrayCore<T>, A]> {
    const inOnePass = mayBeRoomy && (yield* estimateAndCopy(call));
    if (inOnePass) return inOnePass;
    const { tally, counted } = yield* countMatches(call, subject);
    let target = yield* arrays.make(call, counted);
    while (target.length > 0) {
      const copying = yield* startCopy(call, subject, tally, target);
      const result = present(target);
      const found = yield* copying;
      if (found <= target.length) return yield* cutDown(call, [target, result], found);
      target.schedule.close();
      target = yield* arrays.make(call, Math.min(2 * found, span.count));
    }
    return [target, present(target)];
  }

  const [made, result] = await runQuery(core, signal, countAndCopy);
  arrays.handOver(made);
  return result;
}
