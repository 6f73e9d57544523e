// The query vectors of a search: checked, copied, and packed for a card.
import { allocateBytes, allocateUnfilled, bytesOf, kindOf, viewOf } from '../../codec/memory';
import { isRecords } from '../../codec/records';
import { f32 } from '../../codec/scalars';
import { invalidArgument, outOfRange } from '../../errors';
import type { CommandList } from '../../job/job';
import { type Search, STEP_ITEMS, stepsOf } from './vectors';

type TypedQuery = Float32Array | Int8Array | Uint8Array;

export interface QueryVector {
  /** For 'cosine' they are scaled to a length of 1. */
  items: Float32Array;
  length: number;
  /** The sizes of its smallest item but zero, and of its largest. */
  least: number;
  greatest: number;
}

/** Queries in a card's scratch memory. */
export interface QueriesOnCard {
  count: number;
  /** Each query's items, with zeros up to a whole step. */
  items: number;
  /** A `QueryFacts` of items.cl for each. */
  facts: number;
}

/** Between items of at least this size, no difference, square or product underflows. */
export const TINY = 2 ** -35;
/** What underflow takes from a sum of at least this is far below its last bit. */
const LEAST_SAFE_SUM = 2 ** -70;
const LEAST_NORMAL = 2 ** -126;
const FACTS_BYTES = 3 * f32.size;
const TYPED_QUERIES = ['Float32Array', 'Int8Array', 'Uint8Array'];

/** The copy goes to `items`. */
export function checkQuery(
  name: string,
  given: unknown,
  search: Search,
  items: Float32Array = allocateUnfilled(Float32Array, search.dimensions),
): QueryVector {
  if (!Array.isArray(given) && !isTypedQuery(given)) {
    throw invalidArgument(name, 'a Float32Array or an array of numbers', given);
  }
  const values = given as ArrayLike<number>;
  const { dimensions, metric } = search;
  if (values.length !== dimensions) {
    throw outOfRange(`${name}.length`, String(dimensions), values.length);
  }
  if (Array.isArray(given)) copyNumbers(name, given, items);
  else items.set(values);

  const query = measure(items);
  if (!Number.isFinite(query.length)) {
    const i = items.findIndex((item) => !Number.isFinite(item));
    throw outOfRange(`${name}[${i}]`, 'a finite f32', values[i]);
  }
  if (metric !== 'cosine') return query;
  const { length, least, greatest } = query;
  if (length === 0) throw outOfRange(name, "a vector that isn't zero, for 'cosine',", given);
  for (let i = 0; i < dimensions; i++) items[i] /= length;
  return { items, length: 1, least: least / length, greatest: greatest / length };
}

/** Takes a list of vectors, Records of them, or one typed array with all in a row. */
export function checkQueries(given: unknown, search: Search): QueryVector[] {
  const { dimensions } = search;
  const list = Array.isArray(given) || isRecords(given) ? [...given] : rowsOf(given, dimensions);
  // One allocation for each query would take longer than all the rest.
  const copies = rowsOf(allocateUnfilled(Float32Array, list.length * dimensions), dimensions);
  return list.map((query, n) =>
    checkQuery(`queries[${n}]`, query, search, copies[n] as Float32Array),
  );
}

function rowsOf(flat: unknown, dimensions: number): TypedQuery[] {
  if (!isTypedQuery(flat)) {
    throw invalidArgument('queries', 'an array of vectors, Records or a Float32Array', flat);
  }
  if (bytesOf('queries', flat).length % (dimensions * flat.BYTES_PER_ELEMENT) !== 0) {
    throw outOfRange('queries.length', `a multiple of ${dimensions}`, flat.length);
  }
  return Array.from({ length: flat.length / dimensions }, (_, n) =>
    flat.subarray(n * dimensions, (n + 1) * dimensions),
  );
}

export function uploadQueries(
  commands: CommandList,
  search: Search,
  queries: readonly QueryVector[],
): QueriesOnCard {
  const stride = stepsOf(search) * STEP_ITEMS;
  const items = allocateUnfilled(Float32Array, queries.length * stride);
  const facts = allocateBytes(queries.length * FACTS_BYTES);
  const view = viewOf(facts);
  queries.forEach((query, n) => {
    items.set(query.items, n * stride);
    items.fill(0, n * stride + search.dimensions, (n + 1) * stride);
    factsOf(search, query).forEach((fact, i) => {
      view.setFloat32(n * FACTS_BYTES + i * f32.size, fact, true);
    });
  });
  return {
    count: queries.length,
    items: commands.scratchWith(bytesOf('queries', items)),
    facts: commands.scratchWith(facts),
  };
}

function factsOf({ metric }: Search, { length, least, greatest }: QueryVector): number[] {
  // A card may take a denormal for zero, and in a dot product the other factor magnifies that loss.
  const forDot = least < LEAST_NORMAL ? Infinity : LEAST_SAFE_SUM * Math.max(greatest, 1);
  const leastSafe = metric === 'dot' ? forDot : LEAST_SAFE_SUM;
  const hasTinyItem = least < TINY && metric !== 'cosine';
  return [length, leastSafe, hasTinyItem ? leastSafe : 0];
}

function isTypedQuery(value: unknown): value is TypedQuery {
  return TYPED_QUERIES.includes(kindOf(value) as string);
}

function copyNumbers(name: string, values: readonly unknown[], items: Float32Array): void {
  for (let i = 0; i < items.length; i++) {
    const value = values[i];
    if (typeof value !== 'number') throw invalidArgument(`${name}[${i}]`, 'a number', value);
    items[i] = value;
  }
}

function measure(items: Float32Array): QueryVector {
  let squares = 0;
  let least = Infinity;
  let greatest = 0;
  for (let i = 0; i < items.length; i++) {
    const size = Math.abs(items[i]);
    squares += size * size;
    if (size < least && size > 0) least = size;
    if (size > greatest) greatest = size;
  }
  return { items, length: Math.sqrt(squares), least, greatest };
}
