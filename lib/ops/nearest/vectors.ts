// The vectors of a search, and what a score means.
import type { Codec } from '../../codec/codec';
import { describeBriefly } from '../../codec/describe/describe';
import { requireLayout } from '../../codec/layout';
import { resolvePath } from '../../codec/path';
import { scalarNamed } from '../../codec/scalars';
import { codedError } from '../../errors';

export const METRICS = ['dot', 'cosine', 'euclidean'] as const;
const ITEMS = ['f16', 'f32', 'i8', 'u8'] as const;

/** Kernels go through a vector in steps of so many items. */
export const STEP_ITEMS = 8;
const WIDEST_LOAD = 16;

interface VectorField {
  item: (typeof ITEMS)[number];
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
    const { name } = layout.element;
    const item = ITEMS.find((it) => it === name);
    if (item) return { item, dimensions: layout.length, offset, elementBytes: element.size };
  }
  const message =
    'Expected the element, or the field that `field` names, to be arrayOf f16 or f32, or of i8 ' +
    `or u8, but it is ${describeBriefly(codec)}`;
  throw codedError('ERR_VMA_INVALID_ARG', message);
}

export function stepsOf({ dimensions }: Search): number {
  return Math.ceil(dimensions / STEP_ITEMS);
}

export function vectorBytesOf({ item, dimensions }: Search): number {
  return dimensions * scalarNamed(item).size;
}

/** What items.cl needs. */
export function vectorMacros(search: Search): Record<string, string | number> {
  const { metric, item, dimensions, offset, elementBytes } = search;
  const bits = offset | elementBytes | WIDEST_LOAD;
  return {
    METRIC: metric.toUpperCase(),
    [`ITEM_IS_${item.toUpperCase()}`]: 1,
    DIMENSIONS: dimensions,
    ELEMENT_BYTES: elementBytes,
    FIELD_OFFSET: offset,
    ALIGNMENT: bits & -bits,
  };
}

/** Copies the vector of the element at a byte offset. */
export function readVector(
  { item, dimensions, offset }: Search,
  view: DataView,
  element: number,
  vector: Float32Array,
): void {
  const { decode, size } = scalarNamed(item) as Codec<number>;
  for (let i = 0; i < dimensions; i++) vector[i] = decode(view, element + offset + i * size);
}

/** In f64 arithmetic. For 'cosine', the query has length 1. */
export function scoreOf({ metric }: Search, vector: Float32Array, query: Float32Array): number {
  let sum = 0;
  if (metric === 'euclidean') {
    for (let i = 0; i < vector.length; i++) sum += (vector[i] - query[i]) ** 2;
    return Math.sqrt(sum);
  }
  let squares = 0;
  for (let i = 0; i < vector.length; i++) {
    sum += vector[i] * query[i];
    squares += vector[i] * vector[i];
  }
  return metric === 'dot' ? sum : Math.max(-1, Math.min(sum / Math.sqrt(squares), 1));
}
