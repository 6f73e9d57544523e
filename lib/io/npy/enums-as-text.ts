// A .npy file holds an enum's text, so that a changed list cannot relabel it.
import { arrayOf } from '../../codec/array-of';
import type { Codec } from '../../codec/codec';
import { type Member, shapeOf } from '../../codec/definition';
import { nullable } from '../../codec/derived/nullable';
import { type Layout, requireLayout } from '../../codec/layout';
import { Records } from '../../codec/records';
import { structOf } from '../../codec/struct/struct';
import { utf8 } from '../../codec/utf8';
import { viewOf } from '../../codec/memory';
import { memoized } from '../../util/memoized';
import { positionReader } from '../convert/enums';
import { joinPath, placeOf } from '../refusals';
import { type Converter, copyItem, shifted } from '../strided';
import { arrayConverter, copier, nullableConverter } from './convert';

/** Without enums, `codec` is the same one, and there is nothing to convert. */
export interface Saved {
  readonly codec: Codec<unknown>;
  /** Its target is zeroed to begin with. */
  readonly convert?: Converter;
}

export function withEnumsAsText(codec: Codec<unknown>, path = ''): Saved {
  if (!hasEnum(requireLayout(codec))) return { codec };
  const shape = shapeOf(codec);
  switch (shape?.kind) {
    case 'enum':
      return savedEnum({ size: codec.size, values: shape.values }, path);
    case 'nullable': {
      const text = withEnumsAsText(shape.value, path) as Required<Saved>;
      const convert = nullableConverter(text.convert, text.codec.size, shape.value.size);
      return { codec: nullable(text.codec), convert };
    }
    case 'array': {
      const { element, length } = shape;
      const item = withEnumsAsText(element, path) as Required<Saved>;
      const convert = arrayConverter(item.convert, length, element.size, item.codec.size);
      return { codec: arrayOf(item.codec, length), convert };
    }
    case 'struct':
      return savedStruct(shape.members, shape.packed, path);
    default:
      return { codec };
  }
}

// Structs may share their members at every level, and each is looked at once.
const hasEnum = memoized((layout: Layout): boolean => {
  if (layout.kind === 'nullable') return hasEnum(layout.value);
  if (layout.kind === 'array') return hasEnum(layout.element);
  if (layout.kind === 'struct') return layout.fields.some((field) => hasEnum(field.layout));
  return layout.kind === 'enum';
});

function savedEnum(layout: { size: number; values: readonly string[] }, path: string): Saved {
  const size = layout.values.reduce((most, value) => Math.max(most, Buffer.byteLength(value)), 1);
  const codec = utf8(size);
  const texts = viewOf(Records.from(codec, layout.values).bytes);
  const positionAt = positionReader(layout, placeOf(path));
  const convert: Converter = ({ view, offset, stride }, target, count, skip) => {
    for (let i = 0; i < count; i++) {
      if (skip?.[i]) continue;
      const position = positionAt(view, offset + i * stride);
      copyItem(texts, position * size, target.view, target.offset + i * target.stride, size);
    }
  };
  return { codec, convert };
}

function savedStruct(members: readonly Member[], packed: boolean, path: string): Saved {
  const parts = members.map(({ name, codec }) => withEnumsAsText(codec, joinPath(path, name)));
  const codec = structOf(
    members.map(({ name }, i) => [name, parts[i].codec]),
    packed,
  );
  const { fields } = requireLayout(codec) as Layout & { kind: 'struct' };
  const moves = parts.map((part, i) => ({
    from: members[i].offset,
    to: fields[i].offset,
    move: part.convert ?? copier(part.codec.size),
  }));
  const convert: Converter = (source, target, count) => {
    for (const { from, to, move } of moves) move(shifted(source, from), shifted(target, to), count);
  };
  return { codec, convert };
}
