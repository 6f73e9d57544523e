// min and max. They read the range once.
import type { ArrayCore } from '../../array/core';
import { checkOptions } from '../../checks';
import { viewOf } from '../../codec/memory';
import { withoutNulls } from '../../job/conditions/predicate';
import type { Ranked } from '../../job/conditions/types';
import { ANY_SCALAR, chooseNullableField, type ScalarField, valueAt } from '../../job/fields';
import { Ranking, rankingOf } from '../../job/kernel-types';
import {
  AGGREGATE_KEYS,
  type AnyAggregate,
  mergeSorted,
  predicateOf,
  Query,
} from '../../job/query';
import {
  beats,
  BEST_MATCH_SOURCE,
  INDEX_OFFSET,
  orderOf,
  RANKED_BYTES,
  rankedAt,
  type RankedScalar,
} from './ranked';

/** Its answer has the best match, or is empty. */
const searching = new Query<{ largest: boolean }, RankedScalar[]>({
  name: 'min and max',
  ranks: true,
  source: BEST_MATCH_SOURCE,
  isLight: true,
  examples: [{ largest: false }, { largest: true }],

  onCard(sweep, { largest }) {
    const { commands, selection, segments } = sweep;
    const ranking = rankingOf(selection.field as ScalarField, largest, 'first');
    const order = Ranking.pack(ranking);
    const size = segments * RANKED_BYTES;
    const view = viewOf(commands.report(size, (bests) => sweep.launch('best_match', order, bests)));
    return () => {
      const offset = offsetOfBest(view);
      return offset === undefined ? [] : [rankedAt(selection, view, offset)];
    };
  },

  onHost({ range, field }, { largest }) {
    let best: RankedScalar | undefined;
    return {
      visit(view, offset, index) {
        const value = valueAt(field as ScalarField, view, offset);
        if (!best || beats(value, best.value, largest)) best = { index, value };
      },
      answer: () => (best ? [{ ...best, index: range.shard.arrayIndexOf(best.index) }] : []),
    };
  },
});

export async function extreme<T, V>(
  core: ArrayCore<T>,
  largest: boolean,
  given: AnyAggregate | undefined,
): Promise<Ranked<V> | undefined> {
  const options = checkOptions('options', given, AGGREGATE_KEYS);
  const field = chooseNullableField(core.codec, 'field', options.field, ANY_SCALAR);
  const predicate = withoutNulls(predicateOf(core, options), field);
  const bests = await searching.ask(core, options, { predicate, field }, { largest });
  return mergeSorted(bests, orderOf(largest), 1).at(0) as Ranked<V> | undefined;
}

/** The first of the segments' bests with the lowest rank. Ranks compare by halves, without bigints. */
function offsetOfBest(view: DataView): number | undefined {
  let best: number | undefined;
  let [bestHigh, bestLow] = [Infinity, Infinity];
  for (let offset = 0, end = view.byteLength; offset < end; offset += RANKED_BYTES) {
    const low = view.getUint32(offset, true);
    const high = view.getUint32(offset + 4, true);
    if (high > bestHigh || (high === bestHigh && low >= bestLow)) continue;
    const hasMatch = view.getInt32(offset + INDEX_OFFSET + 4, true) >= 0;
    if (hasMatch) [best, bestHigh, bestLow] = [offset, high, low];
  }
  return best;
}
