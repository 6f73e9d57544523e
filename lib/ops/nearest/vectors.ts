// The vectors of a search, its query, and what a score means.
import type { Codec } from '../../codec/codec';
import { requireLayout } from '../../codec/layout';
import { allocateItems, kindOf } from '../../codec/memory';
import { resolvePath } from '../../codec/path';
import { f16, f32 } from '../../codec/scalars';
import { codedError, invalidArgument, outOfRange } from '../../errors';

export const METRICS = ['dot', 'cosine', 'euclidean'] as const;

interface VectorField {
  item: 'f16' | 'f32';
  dimensions: number;
  offset: number;
  elementBytes: number;
}

export interface Search extends VectorField {
  metric: (typeof METRICS)[number];
}

export function chooseVectors(element: Codec<unknown>, path: unknown): VectorField {
  requireLayout(element);
  const { codec, offset } = resolvePath(element, path, 'field');
  const layout = requireLayout(codec);
  if (layout.kind === 'array' && layout.element.kind === 'scalar') {
    const item = layout.element.name;
    const dimensions = layout.length;
    if (item === 'f16' || item === 'f32')
      return { item, dimensions, offset, elementBytes: element.size };
  }
  const message = 'Expected the element, or the field that `field` names, to be arrayOf f16 or f32';
  throw codedError('ERR_VMA_INVALID_ARG', message);
}

/** A copy, which for 'cosine' has length 1. */
export function checkQuery(given: unknown, { dimensions, metric }: Search): Float32Array {
  if (!Array.isArray(given) && kindOf(given) !== 'Float32Array') {
    throw invalidArgument('query', 'a Float32Array or an array of numbers', given);
  }
  const { length } = given as ArrayLike<unknown>;
  if (length !== dimensions) throw outOfRange('query.length', String(dimensions), length);
  const query = allocateItems(Float32Array, dimensions);
  let squares = 0;
  for (let i = 0; i < dimensions; i++) {
    const value = (given as ArrayLike<unknown>)[i];
    if (typeof value !== 'number') throw invalidArgument(`query[${i}]`, 'a number', value);
    query[i] = value;
    if (!Number.isFinite(query[i])) throw outOfRange(`query[${i}]`, 'a finite f32', value);
    squares += query[i] ** 2;
  }
  if (metric !== 'cosine') return query;
  if (squares === 0) throw outOfRange('query', "a vector that isn't zero, for 'cosine',", given);
  for (let i = 0; i < dimensions; i++) query[i] /= Math.sqrt(squares);
  return query;
}

/** Gives the score of the element at a byte offset, in f64 arithmetic. */
export function scorerOf(
  { metric, item, dimensions, offset }: Search,
  query: Float32Array,
): (view: DataView, element: number) => number {
  const { decode, size } = item === 'f16' ? f16 : f32;
  return (view, element) => {
    let sum = 0;
    let squares = 0;
    for (let i = 0; i < dimensions; i++) {
      const value = decode(view, element + offset + i * size);
      sum += metric === 'euclidean' ? (value - query[i]) ** 2 : value * query[i];
      squares += value ** 2;
    }
    if (metric === 'cosine') return Math.max(-1, Math.min(sum / Math.sqrt(squares), 1));
    return metric === 'euclidean' ? Math.sqrt(sum) : sum;
  };
}
