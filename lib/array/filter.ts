// Stream compaction: count the matches, make an array for them, and copy them into it.
import { checkOptions, checkSignal } from '../checks';
import { computeAddon, type Region, type Tally } from '../compute/addon';
import { compileWhere } from '../compute/predicate';
import { type Call, landing, type Plan, runCall } from './calls';
import { ArrayCore } from './core';
import { ARRAY_OPTION_KEYS, type ArrayOptions, type Cancel, type Range } from './options';
import { QUERY_KEYS, regionOf } from './queries';

export type FilterOptions = Range & Cancel & ArrayOptions;

/** `present` makes the public array. It compiles code, so it runs while the card is copying. */
export async function filter<T, A>(
  core: ArrayCore<T>,
  where: unknown,
  given: FilterOptions | undefined,
  present: (result: ArrayCore<T>) => A,
): Promise<A> {
  const options = checkOptions('options', given, [...QUERY_KEYS, ...ARRAY_OPTION_KEYS]);
  const source = regionOf(core, options);
  const signal = checkSignal(options.signal);
  const predicate = compileWhere(core.codec, where);
  const arrayOptions = optionsAlongside(core, options);
  const addon = computeAddon();

  const made: ArrayCore<T>[] = [];
  function make(length: number): Region {
    made.unshift(ArrayCore.create(core.codec, length, arrayOptions, { zeroed: false }));
    return { array: made[0].handle, start: 0, count: length };
  }

  // This thread's writes wait for the whole plan. Another thread's may come between the passes, but
  // the second pass counts too, and is one instant: it only needs room enough.
  function* plan(call: Call): Plan<A> {
    const tally = yield* landing(
      call.launch<Tally>((done) => addon.count(source, predicate, done)),
    );
    let target = make(tally.total);
    while (target.count > 0) {
      const copying = call.launch<number>((done) =>
        addon.copyMatches(source, predicate, target, tally.segments, done),
      );
      const result = present(made[0]);
      const found = yield* landing(copying);
      if (found === target.count) return result;
      if (found < target.count) {
        const matches = { ...target, count: found };
        yield* landing(call.launch((done) => addon.copy(matches, make(found), done)));
        break;
      }
      made.pop()?.order.close();
      target = make(Math.min(2 * found, source.count));
    }
    return present(made[0]);
  }

  try {
    const result = await runCall({ reads: [core.order], signal, staysAwake: core.isOnGpus }, plan);
    made.shift();
    return result;
  } finally {
    for (const spare of made) spare.order.close();
  }
}

/** The given array options, where the cards default to those of `core`. */
export function optionsAlongside<T>(core: ArrayCore<T>, options: ArrayOptions): ArrayOptions {
  const given = Object.fromEntries(ARRAY_OPTION_KEYS.map((key) => [key, options[key]]));
  if (options.cards !== undefined) return given;
  return { ...given, cards: core.cards, memMult: options.memMult ?? core.memMult };
}
