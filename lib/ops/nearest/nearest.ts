// Exact nearest neighbours. These files follow a call: passes.ts, search.ts, and card/plan.ts.
import type { ArrayCore } from '../../array/core';
import type { Cancel, Range } from '../../array/options';
import { checkChoice, checkInteger, checkOptions, checkSignal } from '../../checks';
import type { Path } from '../../codec/path';
import { codedError } from '../../errors';
import type { Ranked, Where } from '../../job/conditions/types';
import { AGGREGATE_KEYS, MAX_RESULTS, predicateOf } from '../../job/query';
import { searchInPass } from './passes';
import { checkQueries, checkQuery, type QueryVector } from './queries';
import { chooseVectors, METRICS, type Search } from './vectors';

export interface NearestOptions<T> extends Range, Cancel {
  /** Default: 10. */
  k?: number;
  /** Default: 'euclidean', for which less is nearer. */
  metric?: 'dot' | 'cosine' | 'euclidean';
  /** An `arrayOf` f16, f32, i8 or u8. Default: the whole element. */
  field?: Path<T>;
  /** Only the elements that match are searched. */
  where?: Where<T>;
}

export async function nearest<T>(
  core: ArrayCore<T>,
  query: unknown,
  given: NearestOptions<T> | undefined,
): Promise<Ranked<number>[]> {
  const [answer] = await ask(core, given, (search) => [checkQuery('query', query, search)]);
  return answer;
}

export async function nearestMany<T>(
  core: ArrayCore<T>,
  queries: unknown,
  given: NearestOptions<T> | undefined,
): Promise<Ranked<number>[][]> {
  return ask(core, given, (search) => checkQueries(queries, search));
}

function ask<T>(
  core: ArrayCore<T>,
  given: NearestOptions<T> | undefined,
  queriesFor: (search: Search) => QueryVector[],
): Promise<Ranked<number>[][]> {
  const options = checkOptions('options', given, [...AGGREGATE_KEYS, 'k', 'metric']);
  const span = core.spanOf(options);
  const signal = checkSignal(options.signal);
  const k = checkInteger('k', options.k ?? 10, 0, MAX_RESULTS);
  const metric = checkChoice('metric', options.metric ?? 'euclidean', METRICS);
  const search = { metric, ...chooseVectors(core.codec, options.field) };
  const predicate = predicateOf(core, options);
  const queries = queriesFor(search);
  if (queries.length * Math.min(k, span.count) > MAX_RESULTS) {
    const message = `${queries.length} queries with a k of ${k} ask for over ${MAX_RESULTS} results`;
    throw codedError('ERR_VMA_OUT_OF_RANGE', message);
  }
  return searchInPass(core, { span, signal }, { search, predicate, queries, k });
}
