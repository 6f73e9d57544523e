// A codec as plain data, for kernels and file formats, which read its bytes without calling it.
import { createHash } from 'node:crypto';
import { codedError, describe } from '../errors';
import { memoized } from '../util/memoized';
import type { Codec } from './codec';
import { type LeafShape, type ScalarName, type Shape, shapeOf } from './shape';

export type { ScalarName };

export interface LayoutField {
  readonly name: string;
  readonly offset: number;
  readonly layout: Layout;
}

export type Layout = { readonly size: number; readonly alignment: number } & (
  | LeafShape
  | { readonly kind: 'struct'; readonly packed: boolean; readonly fields: readonly LayoutField[] }
  | { readonly kind: 'array'; readonly element: Layout; readonly length: number }
  | { readonly kind: 'nullable'; readonly value: Layout }
);

const FLAG: Layout = { kind: 'scalar', name: 'bool', size: 1, alignment: 1 };

/** Undefined for a user's own codec, and for anything that contains one. */
export const layoutOf = memoized((codec: Codec<unknown>): Layout | undefined => {
  const shape = shapeOf(codec);
  if (!shape) return undefined;
  const extent = { size: codec.size, alignment: codec.alignment };
  switch (shape.kind) {
    case 'array': {
      const element = layoutOf(shape.element);
      return element && { ...extent, kind: 'array', element, length: shape.length };
    }
    case 'nullable': {
      const value = layoutOf(shape.value);
      return value && { ...extent, kind: 'nullable', value };
    }
    case 'struct': {
      const fields: LayoutField[] = [];
      for (const { name, offset, codec: member } of shape.members) {
        const layout = layoutOf(member);
        if (!layout) return undefined;
        fields.push({ name, offset, layout });
      }
      return { ...extent, kind: 'struct', packed: shape.packed, fields };
    }
    default:
      return { ...extent, ...shape };
  }
});

/** A nullable as the struct that has its bytes. */
export function structOfNullable(
  layout: Layout & { kind: 'nullable' },
): Layout & { kind: 'struct' } {
  const { size, alignment, value } = layout;
  const fields = [
    { name: 'value', offset: 0, layout: value },
    { name: 'valid', offset: value.size, layout: FLAG },
  ];
  return { size, alignment, kind: 'struct', packed: false, fields };
}

/** The integer that holds an enum's position. */
export function positionOfEnum({ size }: { size: number }): Layout & { kind: 'scalar' } {
  return { size, alignment: size, kind: 'scalar', name: `u${8 * size}` as ScalarName };
}

/** For files and kernels. The refusal names the part of the codec that is a user's own. */
export function requireLayout(codec: Codec<unknown>, owner = 'the array', path = ''): Layout {
  const layout = layoutOf(codec);
  if (layout) return layout;
  const shape = shapeOf(codec);
  if (shape?.kind === 'array') requireLayout(shape.element, owner, path);
  for (const { name, codec: member } of shape?.kind === 'struct' ? shape.members : []) {
    requireLayout(member, owner, path === '' ? name : `${path}.${name}`);
  }
  const part = path === '' ? 'the element' : `the field ${describe(path)}`;
  const message = `This call needs a known layout, and ${part} of ${owner} has a custom codec`;
  throw codedError('ERR_VMA_UNSUPPORTED', message);
}

/**
 * A short text that is equal for two codecs when they have the same names and types at the same
 * offsets in the same size. `packed` matters only where it changes those. Of a user's own codec,
 * only the size and alignment are known.
 */
export const fingerprint = memoized((codec: Codec<unknown>): string => {
  const shape = shapeOf(codec);
  return shape ? fingerprintOf(shape, codec.size) : `custom(${codec.size}, ${codec.alignment})`;
});

/** Whether the bytes of one codec can be read with the other. */
export function sameLayout(a: Codec<unknown>, b: Codec<unknown>): boolean {
  return a === b || (layoutOf(a) !== undefined && fingerprint(a) === fingerprint(b));
}

function fingerprintOf(shape: Shape, size: number): string {
  switch (shape.kind) {
    case 'scalar':
      return shape.name;
    case 'array':
      return `arrayOf(${fingerprint(shape.element)}, ${shape.length})`;
    case 'nullable':
      return `nullable(${fingerprint(shape.value)})`;
    case 'enum':
      return `enumOf(${digestOf(shape.values)})`;
    case 'struct': {
      // Hashed, since structs that share their members can double in text at every level.
      const fields = shape.members.map((it) => [it.name, it.offset, fingerprint(it.codec)]);
      return `struct(${size} bytes, ${digestOf(fields)})`;
    }
    default:
      return `${shape.kind}(${size})`;
  }
}

function digestOf(data: unknown): string {
  return createHash('sha256').update(JSON.stringify(data)).digest('hex').slice(0, 32);
}
