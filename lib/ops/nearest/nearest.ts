// Exact nearest neighbours: each card scores its vectors into scratch memory, 4 bytes for each, and
// takes the topK of those scores.
import type { ArrayCore } from '../../array/core';
import type { Cancel, Range } from '../../array/options';
import type { Call } from '../../array/schedule/call';
import { resultOf, resultsOf, type Routine } from '../../array/schedule/task';
import { checkChoice, checkInteger, checkOptions, checkSignal } from '../../checks';
import { allocateBytes, viewOf } from '../../codec/memory';
import type { Path } from '../../codec/path';
import { EVERY_ELEMENT } from '../../job/conditions/predicate';
import type { Ranked } from '../../job/conditions/types';
import { fieldOfKey } from '../../job/fields';
import { type HostLoop, runOnHost } from '../../job/host-loop';
import { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import { MAX_RESULTS, mergeSorted, QUERY_KEYS, runQuery } from '../../job/query';
import { rangesOf, type ShardRange } from '../../job/shards';
import { type Selection, Sweep, variantFor } from '../../job/sweep';
import { orderOf, type RankedScalar } from '../extreme/ranked';
import { ranking, rankOnCard, rankOnHost, type Wanted, wanted } from '../top-k/top-k';
import { scoreOnCard, scoringPrograms } from './program';
import { checkQuery, chooseVectors, METRICS, scorerOf, type Search } from './vectors';

export interface NearestOptions<T> extends Range, Cancel {
  /** Default: 10. */
  k?: number;
  /** Default: 'euclidean', for which less is nearer. */
  metric?: 'dot' | 'cosine' | 'euclidean';
  /** An `arrayOf` f16 or f32. Default: the whole element. */
  field?: Path<T>;
}

const SCORE = fieldOfKey(['f32', 0]);

export async function nearest<T>(
  core: ArrayCore<T>,
  givenQuery: unknown,
  given: NearestOptions<T> | undefined,
): Promise<Ranked<number>[]> {
  const options = checkOptions('options', given, [...QUERY_KEYS, 'k', 'metric', 'field']);
  const span = core.spanOf(options);
  const signal = checkSignal(options.signal);
  const k = checkInteger('k', options.k ?? 10, 0, MAX_RESULTS);
  const metric = checkChoice('metric', options.metric ?? 'euclidean', METRICS);
  const search = { metric, ...chooseVectors(core.codec, options.field) };
  const query = checkQuery(givenQuery, search);
  const best = wanted(k, metric !== 'euclidean');

  function* scoreAndRank(call: Call): Routine<Promise<RankedScalar[][]>> {
    const ranges = rangesOf(core, span);
    const onCards = ranges.filter(({ shard }) => policyOf(shard.card).runsKernels);
    const scorers = yield* resultsOf(
      onCards.map(({ shard }) => scoringPrograms.prepare(shard.card, search)),
    );

    const job = new Job('nearest');
    job.use(core, span, 'read');
    const readers: (() => RankedScalar[])[] = [];
    for (const [n, range] of onCards.entries()) {
      const { card } = range.shard;
      const commands = job.on(card);
      const scores = scoresOf(range, scoreOnCard(commands, scorers[n], range, query));
      const ranker = yield* resultOf(ranking.programs.prepare(card, variantFor(scores)));
      readers.push(rankOnCard(new Sweep(commands, ranker, scores), best));
    }
    const running = call.submit(job.start);

    const fromHost: RankedScalar[][] = [];
    for (const range of ranges.filter((it) => !onCards.includes(it))) {
      const all = { range, predicate: EVERY_ELEMENT };
      fromHost.push(
        yield* runOnHost(call, { core, span }, all, hostLoop(range, search, query, best)),
      );
    }
    return running.toPromise().then(() => [...readers.map((read) => read()), ...fromHost]);
  }

  const lists = await runQuery(core, signal, scoreAndRank);
  return mergeSorted(lists, orderOf(best.largest), k) as Ranked<number>[];
}

/** The scores, under the indices that their elements have in the array. */
function scoresOf(elements: ShardRange, scores: ShardRange): Selection {
  const arrayIndexOf = (local: number): number =>
    elements.shard.arrayIndexOf(elements.start + local);
  const range = { ...scores, shard: { ...scores.shard, arrayIndexOf } };
  return { range, predicate: EVERY_ELEMENT, field: SCORE };
}

function hostLoop(
  range: ShardRange,
  search: Search,
  query: Float32Array,
  best: Wanted,
): HostLoop<RankedScalar[]> {
  const scoreAt = scorerOf(search, query);
  const score = viewOf(allocateBytes(SCORE.native.bytes));
  const ranker = rankOnHost({ range, predicate: EVERY_ELEMENT, field: SCORE }, best);
  return {
    visit(view, offset, index) {
      score.setFloat32(0, scoreAt(view, offset), true);
      ranker.visit(score, 0, index);
    },
    answer: ranker.answer,
  };
}
