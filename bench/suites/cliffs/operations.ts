// The operations that the grid times. One more is one more entry here.
import { cellOffsets, type VirtualMultiArray } from 'virtual-multi-array';
import type { Line, Point } from './grid';

export interface Operation {
  name: string;
  /** By default it runs at every point. */
  suits?: (line: Line) => boolean;
  /** Longer arrays are left out. */
  mostLength?: number;
  /** The keys are then written anew after each call, and the array is its answer. */
  changesArray?: boolean;
  /**
   * Returns the call to time. Its answer must be the same on any cards. `another` makes an array like
   * the point's, but with other shares of its cards.
   */
  prepare(point: Point, another: () => VirtualMultiArray<unknown>): () => Promise<unknown>;
}

const CELLS = 128;
const MOST_INDICES = 2 ** 20;
const QUERIES = 16;
const VECTOR = 'vector' as never;

/** The keys' types are known only as the grid runs. */
const keyOf = ({ type }: Point): never => type.field as never;

function keysBelow({ type }: Point, share: number): object {
  const condition = { lt: share * type.keyLimit };
  return type.field ? { [type.field]: condition } : condition;
}

const hasVectors = ({ type }: Line): boolean => type.dimensions !== undefined;

function queryFor({ type }: Point, number: number): Float32Array {
  return new Float32Array(type.dimensions ?? 0).map((_, item) => (37 * number + 101 * item) % 256);
}

export const OPERATIONS: readonly Operation[] = [
  { name: 'count', prepare: (it) => () => it.array.count(keysBelow(it, 1 / 2)) },
  { name: 'find', prepare: (it) => () => it.array.find(keysBelow(it, 2 ** -20), { limit: 1000 }) },
  { name: 'sum', prepare: (it) => () => it.array.sum({ field: keyOf(it) }) },
  { name: 'max', prepare: (it) => () => it.array.max({ field: keyOf(it) }) },
  { name: 'topK', prepare: (it) => () => it.array.topK(100, { field: keyOf(it) }) },
  {
    name: 'select',
    prepare: (it) => async () => {
      const where = keysBelow(it, 1 / 2);
      const { indices } = await it.array.select({ where, orderBy: keyOf(it) ?? true });
      return indices;
    },
  },
  {
    name: 'quantiles',
    prepare: (it) => () => it.array.quantiles([0.01, 0.5, 0.99], { field: keyOf(it) }),
  },
  {
    name: 'groupBy',
    mostLength: 2 ** 27,
    prepare: (it) => async () =>
      (await it.array.groupBy(it.type.field ?? true, { n: 'count' }, { limit: 100 })).toArray(),
  },
  {
    name: 'countDistinct',
    mostLength: 2 ** 27,
    prepare: (it) => () => it.array.countDistinct({ field: keyOf(it) }),
  },
  {
    name: 'nearest',
    suits: hasVectors,
    prepare: (it) => () => it.array.nearest(queryFor(it, 1), { field: VECTOR }),
  },
  {
    name: 'nearestMany',
    suits: hasVectors,
    prepare(it) {
      const queries = Array.from({ length: QUERIES }, (_, n) => queryFor(it, n));
      return () => it.array.nearestMany(queries, { field: VECTOR, where: keysBelow(it, 1 / 2) });
    },
  },
  { name: 'filter', prepare: (it) => () => it.array.filter(keysBelow(it, 1 / 2)) },
  { name: 'scan', changesArray: true, prepare: (it) => () => it.array.scan({ field: keyOf(it) }) },
  { name: 'sort', changesArray: true, prepare: (it) => () => it.array.sort({ by: keyOf(it) }) },
  {
    name: 'cellOffsets',
    mostLength: 2 ** 32 - 1,
    suits: ({ type, keys }) => type.keyType !== 'f64' && keys !== 'random',
    prepare: (it) => () => cellOffsets(it.array, { by: keyOf(it), cells: CELLS }),
  },
  {
    name: 'addMany',
    suits: ({ type }) => type.keyType === 'u32',
    changesArray: true,
    prepare(it) {
      const { length } = it.array;
      const count = Math.min(length / 4, MOST_INDICES);
      const strides = { random: 2654435761, sorted: Math.floor(length / count), equal: 0 };
      const indices = new Float64Array(count).map((_, n) => (n * strides[it.keys]) % length);
      return () => it.array.addMany(indices, 1, { field: keyOf(it) });
    },
  },
  {
    name: 'copyFrom',
    suits: ({ keys }) => keys === 'random',
    changesArray: true,
    prepare({ array }, another) {
      const source = another();
      source.fill(array.get(0));
      return () => array.copyFrom(source, { start: 1 });
    },
  },
  {
    name: 'transform',
    suits: ({ keys }) => keys === 'random',
    changesArray: true,
    prepare({ array, type }, another) {
      const inputs = { y: another() };
      inputs.y.fill(array.get(0));
      const key = type.field ? `.${type.field}` : '';
      return () => array.transform(`x${key} += y${key};`, { inputs });
    },
  },
];
