// How near an element's vector is to a query: the kernel's source, and the host's plain loop.
import type { Codec } from '../codec/codec';
import { requireLayout } from '../codec/layout';
import { kindOf, viewOf } from '../codec/memory';
import { resolvePath } from '../codec/path';
import { f16, f32 } from '../codec/scalars';
import { codedError, invalidArgument, outOfRange } from '../errors';
import { kernelFile } from './addon';

export const METRICS = ['dot', 'cosine', 'euclidean'] as const;
export type Metric = (typeof METRICS)[number];

export const SCORING_GROUP_SIZE = 256;

export interface VectorField {
  item: Codec<number>;
  dimensions: number;
  offset: number;
  elementBytes: number;
}

export function chooseVectors(element: Codec<unknown>, path: unknown): VectorField {
  requireLayout(element);
  const { codec, offset } = resolvePath(element, path, 'field');
  const layout = requireLayout(codec);
  if (layout.kind === 'array' && layout.element.kind === 'scalar') {
    const item = ({ f16, f32 } as Partial<Record<string, Codec<number>>>)[layout.element.name];
    if (item) return { item, dimensions: layout.length, offset, elementBytes: element.size };
  }
  const message = 'Expected the element, or the field that `field` names, to be arrayOf f16 or f32';
  throw codedError('ERR_VMA_INVALID_ARG', message);
}

/** A copy, which for 'cosine' has length 1. */
export function checkQuery(
  given: unknown,
  { dimensions }: VectorField,
  metric: Metric,
): Float32Array {
  if (!Array.isArray(given) && kindOf(given) !== 'Float32Array') {
    throw invalidArgument('query', 'a Float32Array or an array of numbers', given);
  }
  const { length } = given as ArrayLike<unknown>;
  if (length !== dimensions) throw outOfRange('query.length', String(dimensions), length);
  const query = new Float32Array(dimensions);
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
  return query.map((value) => value / Math.sqrt(squares));
}

export function scoringSource(field: VectorField, metric: Metric): string {
  const { item, dimensions, offset, elementBytes } = field;
  const definitions = {
    GROUP: SCORING_GROUP_SIZE,
    METRIC: metric.toUpperCase(),
    DIMENSIONS: dimensions,
    ELEMENT_BYTES: elementBytes,
    FIELD_OFFSET: offset,
    ITEM_BYTES: item.size,
    IS_WIDE: Number((offset | elementBytes | (dimensions * item.size)) % 16 === 0),
  };
  const lines = Object.entries(definitions).map(([name, value]) => `#define ${name} ${value}`);
  return [...lines, kernelFile('transform.cl'), kernelFile('nearest.cl')].join('\n');
}

export function scoreOnHost(
  elements: Uint8Array,
  { item, dimensions, offset, elementBytes }: VectorField,
  query: Float32Array,
  metric: Metric,
): Float32Array {
  const view = viewOf(elements);
  return Float32Array.from({ length: elements.length / elementBytes }, (_, row) => {
    let sum = 0;
    let squares = 0;
    for (let i = 0; i < dimensions; i++) {
      const value = item.decode(view, row * elementBytes + offset + i * item.size);
      sum += metric === 'euclidean' ? (value - query[i]) ** 2 : value * query[i];
      squares += value ** 2;
    }
    if (metric === 'cosine') return sum / Math.sqrt(squares);
    return metric === 'euclidean' ? Math.sqrt(sum) : sum;
  });
}
