// Exact nearest neighbours: score every element into a second array, and take that one's topK.
import { checkChoice, checkInteger, checkOptions, checkSignal } from '../checks';
import { allocateBytes, bytesOf } from '../codec/memory';
import type { Path } from '../codec/path';
import { f32 } from '../codec/scalars';
import { computeAddon, type NativeRanked, type Region } from '../compute/addon';
import { scalarAt, type ScalarField } from '../compute/fields';
import { EVERY_ELEMENT } from '../compute/predicate';
import type { Ranked } from '../compute/types';
import * as vectors from '../compute/vectors';
import type { Ticket } from '../native';
import { type Call, landing, type Plan, runCall } from './calls';
import { ArrayCore } from './core';
import { optionsAlongside } from './filter';
import type { Cancel, Range } from './options';
import { MAX_RESULTS, QUERY_KEYS, rankedOf, regionOf } from './queries';

export interface NearestOptions<T> extends Range, Cancel {
  /** Default: 10. */
  k?: number;
  /** Default: 'euclidean', for which less is nearer. */
  metric?: 'dot' | 'cosine' | 'euclidean';
  /** An `arrayOf` f16 or f32. Default: the whole element. */
  field?: Path<T>;
}

/** The host scores this much in one turn of the event loop. */
const HOST_BLOCK_BYTES = 256 * 1024;

const SCORE = scalarAt(f32, 0) as ScalarField;

export async function nearest<T>(
  core: ArrayCore<T>,
  givenQuery: unknown,
  given: NearestOptions<T> | undefined,
): Promise<Ranked<number>[]> {
  const options = checkOptions('options', given, [...QUERY_KEYS, 'k', 'metric', 'field']);
  const { start, count } = regionOf(core, options);
  const signal = checkSignal(options.signal);
  const k = checkInteger('k', options.k ?? 10, 0, MAX_RESULTS);
  const metric = checkChoice('metric', options.metric ?? 'euclidean', vectors.METRICS);
  const field = vectors.chooseVectors(core.codec, options.field);
  const query = vectors.checkQuery(givenQuery, field, metric);
  const addon = computeAddon();

  function* scoreOnCards(call: Call, scores: Region): Plan<void> {
    const job = {
      source: vectors.scoringSource(field, metric),
      worksInPlace: false,
      hasSmallElements: false,
      groupSize: vectors.SCORING_GROUP_SIZE,
      inputs: [core.handle],
      tables: [{ name: 'query', records: bytesOf('query', query), elementBytes: f32.size }],
      parameters: [],
    };
    yield* landing(call.launch((done) => addon.transform(scores, job, done) as Ticket));
  }

  function* scoreOnHost(call: Call, scores: Region): Plan<void> {
    const step = Math.ceil(HOST_BLOCK_BYTES / core.elementBytes);
    for (let at = start; at < start + count; at += step) {
      const block = allocateBytes(Math.min(step, start + count - at) * core.elementBytes);
      yield* landing(call.launch((done) => core.addon.read(core.handle, at, block, done)));
      const values = vectors.scoreOnHost(block, field, query, metric);
      core.addon.write(scores.array, at, bytesOf('scores', values));
    }
  }

  // With the same cards and page size, each score lies on the card of its element.
  const placement = { ...optionsAlongside(core, {}), pageSize: core.frameSize, activePages: 1 };
  let scores: ArrayCore<number> | undefined;
  try {
    return await runCall(
      { reads: [core.order], signal, staysAwake: core.isOnGpus },
      function* (call) {
        scores = ArrayCore.create(f32, start + count, placement, { zeroed: false });
        const region = { array: scores.handle, start, count };
        yield* (core.runsKernels ? scoreOnCards : scoreOnHost)(call, region);
        const ranking = call.launch<NativeRanked>((done) =>
          addon.topK(region, EVERY_ELEMENT, SCORE.native, metric !== 'euclidean', k, done),
        );
        return ranking.result().then((best) => rankedOf<number>(SCORE, best));
      },
    );
  } finally {
    scores?.order.close();
  }
}
