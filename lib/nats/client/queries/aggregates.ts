// The queries whose answers are numbers, or the best few rows.
import { checkBoolean, checkChoice, checkInteger, checkOptions } from '../../../checks';
import { kindOf } from '../../../codec/memory';
import { runsOf } from '../../../io/strided';
import { compileWhere } from '../../../job/conditions/compile';
import { chooseNullableField, NUMBERS, type ScalarValue } from '../../../job/fields';
import { MAX_RESULTS, mergeSorted } from '../../../job/query';
import { beats } from '../../../ops/extreme/ranked';
import { checkQueries, checkQuery } from '../../../ops/nearest/queries';
import { chooseVectors, METRICS, type Search } from '../../../ops/nearest/vectors';
import { encodeValue } from '../../format/values';
import { askForValues, type QueryOptions, type Shards } from './ask-all';

interface Best {
  key: unknown;
  value: ScalarValue;
}

type Given = QueryOptions | undefined;

const KEYS = ['signal', 'where', 'field'];

export async function count(shards: Shards, where: unknown, given: Given): Promise<number> {
  const options = checkOptions('options', given, ['signal']);
  if (where !== undefined) compileWhere(shards.schema.codec, where);
  const counts = await askForValues<number>(shards, 'count', options, where);
  return counts.reduce((total, it) => total + it);
}

/** Integers travel as bigints, so that the total is rounded once. */
export async function sum(shards: Shards, given: Given): Promise<number | bigint> {
  const options = checkOptions('options', given, [...KEYS, 'bigint']);
  const field = chooseNullableField(shards.schema.codec, 'field', options.field, NUMBERS);
  const wantsBigint = checkBoolean('bigint', options.bigint, false);
  if (field.kind === 'float') {
    return (await askForValues<number>(shards, 'sum', options)).reduce((total, it) => total + it);
  }
  const sums = await askForValues<bigint>(shards, 'sum', { ...options, bigint: true });
  const total = sums.reduce((all, it) => all + it);
  return wantsBigint || field.codec.size === 8 ? total : Number(total);
}

export async function extreme(
  shards: Shards,
  name: 'min' | 'max',
  given: Given,
): Promise<Best | undefined> {
  const bests = await askForValues<Best | undefined>(
    shards,
    name,
    checkOptions('options', given, KEYS),
  );
  return bestOf(
    bests.map((best) => (best ? [best] : [])),
    name === 'max',
    1,
  ).at(0);
}

export async function topK(shards: Shards, k: number, given: Given): Promise<Best[]> {
  const options = checkOptions('options', given, [...KEYS, 'smallest']);
  const largest = !options.smallest;
  return bestOf(await askForValues<Best[]>(shards, 'topK', options, k), largest, k);
}

export async function nearest(shards: Shards, query: unknown, given: Given): Promise<Best[]> {
  const options = checkOptions('options', given, [...KEYS, 'k', 'metric']);
  const { search, k } = checkSearch(shards, options);
  checkQuery('query', query, search);
  const vector = Float32Array.from(query as ArrayLike<number>);
  const lists = await askForValues<Best[]>(shards, 'nearest', options, vector);
  return bestOf(lists, search.metric !== 'euclidean', k);
}

export async function nearestMany(
  shards: Shards,
  queries: unknown,
  given: Given,
): Promise<Best[][]> {
  const options = checkOptions('options', given, [...KEYS, 'k', 'metric']);
  const { room } = shards.schema;
  const { search, k } = checkSearch(shards, options);
  const { length } = checkQueries(queries, search);
  const items = flatten(queries, length, search.dimensions);

  const otherBytes = encodeValue([
    'nearestMany',
    { ...options, signal: undefined },
    new Float32Array(),
  ]).length;
  const base64Bytes = Math.ceil((4 * search.dimensions) / 3) * 4;
  const perMessage = Math.max(1, Math.floor((room - otherBytes) / base64Bytes));
  const runs = [...runsOf(length, perMessage)].map(async ([start, vectors]) => {
    const some = items.subarray(start * search.dimensions, (start + vectors) * search.dimensions);
    const answers = await askForValues<Best[][]>(shards, 'nearestMany', options, some);
    const largest = search.metric !== 'euclidean';
    return answers[0].map((_, n) =>
      bestOf(
        answers.map((lists) => lists[n]),
        largest,
        k,
      ),
    );
  });
  return (await Promise.all(runs)).flat();
}

function checkSearch({ schema }: Shards, options: QueryOptions): { search: Search; k: number } {
  const metric = checkChoice('metric', options.metric ?? 'euclidean', METRICS);
  const k = checkInteger('k', options.k ?? 10, 0, MAX_RESULTS);
  return { search: { metric, ...chooseVectors(schema.codec, options.field) }, k };
}

function flatten(queries: unknown, length: number, dimensions: number): Float32Array {
  if (kindOf(queries) !== undefined) return Float32Array.from(queries as Float32Array);
  const items = new Float32Array(length * dimensions);
  let start = -dimensions;
  for (const query of queries as Iterable<ArrayLike<number>>)
    items.set(query, (start += dimensions));
  return items;
}

function bestOf(lists: Best[][], largest: boolean, k: number): Best[] {
  return mergeSorted(lists, (a, b) => !beats(b.value, a.value, largest), k);
}
