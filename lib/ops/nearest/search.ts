// One pass over an array's shards, which answers any number of queries.
import type { ArrayCore } from '../../array/core';
import type { Call } from '../../array/schedule/call';
import { resultOf, type Routine } from '../../array/schedule/task';
import type { Span } from '../../checks';
import { Heap } from '../../util/heap';
import type { Ranked } from '../../job/conditions/types';
import { type HostLoop, runOnHost } from '../../job/host-loop';
import { Job } from '../../job/job';
import { policyOf } from '../../job/policy';
import { mergeSorted } from '../../job/query';
import { rangesOf, type ShardRange } from '../../job/shards';
import {
  type Method,
  planSearch,
  preparePrograms,
  type Programs,
  type Question,
} from './card/plan';
import { readVector, scoreOf } from './vectors';

/** For each query its nearest, best first. */
export type Answers = Ranked<number>[][];

interface Extent<T> {
  core: ArrayCore<T>;
  span: Span;
}

/** The host scores a block between two turns of the event loop, for at most so many queries. */
const QUERIES_ON_HOST = 16;

export function* searchShards<T>(
  call: Call,
  extent: Extent<T>,
  question: Question,
): Routine<Answers> {
  const { search, queries, k } = question;
  const ranges = k > 0 && queries.length > 0 ? rangesOf(extent.core, extent.span) : [];
  const onCards = ranges.filter(({ shard }) => policyOf(shard.card).runsKernels);
  const onHost = ranges.filter((range) => !onCards.includes(range));
  const byShard = yield* searchOnCards(call, extent, onCards, question);
  for (const range of onHost) byShard.push(yield* searchOnHost(call, extent, range, question));

  [...onCards, ...onHost].forEach(({ shard }, n) => {
    for (const list of byShard[n]) for (const it of list) it.index = shard.arrayIndexOf(it.index);
  });
  const comesBefore = orderFor(search.metric !== 'euclidean');
  return queries.map((_, query) =>
    mergeSorted(
      byShard.map((answers) => answers[query]),
      comesBefore,
      k,
    ),
  );
}

/** If a method fails on any card, all search again, so that their answers are of one instant. */
function* searchOnCards<T>(
  call: Call,
  { core, span }: Extent<T>,
  ranges: readonly ShardRange[],
  question: Question,
): Routine<Answers[]> {
  if (ranges.length === 0) return [];
  for (let method: Method = 'screened'; ;) {
    const programs: Programs[] = [];
    for (const range of ranges) programs.push(yield* preparePrograms(range, question, method));
    const job = new Job('nearest');
    job.use(core, span, 'read');
    const readers = ranges.map((range, n) =>
      planSearch(job.on(range.shard.card), range, { question, programs: programs[n], method }),
    );
    yield* resultOf(call.submit(job.start));
    const answers = readers.map((read) => read());
    if (method === 'sure' || !answers.includes(undefined)) return answers as Answers[];
    method = programs.some((it) => it.screening) ? 'sampled' : 'sure';
  }
}

function* searchOnHost<T>(
  call: Call,
  extent: Extent<T>,
  range: ShardRange,
  question: Question,
): Routine<Answers> {
  const answers: Answers = [];
  const selection = { range, predicate: question.predicate };
  for (let first = 0; first < question.queries.length; first += QUERIES_ON_HOST) {
    const queries = question.queries.slice(first, first + QUERIES_ON_HOST);
    answers.push(
      ...(yield* runOnHost(call, extent, selection, hostLoop({ ...question, queries }))),
    );
  }
  return answers;
}

function hostLoop({ search, queries, k }: Question): HostLoop<Answers> {
  const comesBefore = orderFor(search.metric !== 'euclidean');
  const vector = new Float32Array(search.dimensions);
  const worstFirst = queries.map(() => new Heap<Ranked<number>>((a, b) => comesBefore(b, a)));
  return {
    visit(view, offset, index) {
      readVector(search, view, offset, vector);
      worstFirst.forEach((best, query) => {
        // As on a card, -0 becomes 0.
        const value = Math.fround(scoreOf(search, vector, queries[query].items)) + 0;
        const found = { index, value };
        if (Number.isNaN(value)) return;
        if (best.size === k) {
          const worst = best.first as Ranked<number>;
          if (!comesBefore(found, worst)) return;
          best.delete(worst);
        }
        best.add(found);
      });
    },
    answer: () =>
      worstFirst.map((best) => best.toArray().sort((a, b) => (comesBefore(a, b) ? -1 : 1))),
  };
}

/** The better score first, and among equals the lower index. */
function orderFor(largerWins: boolean): (a: Ranked<number>, b: Ranked<number>) => boolean {
  return (a, b) => (a.value === b.value ? a.index < b.index : a.value > b.value === largerWins);
}
