// Says where two codecs differ. An outline is plain data, so it can come from another thread.
import { describe } from '../../errors';
import { memoized } from '../../util/memoized';
import type { Codec } from '../codec';
import { describeBriefly } from './describe';
import { fingerprint } from '../layout';
import { shapeOf } from '../shape';

export interface Outline {
  readonly fingerprint: string;
  readonly text: string;
  readonly size: number;
  readonly fields?: readonly { name: string; offset: number; outline: Outline }[];
  /** An array's item, or a nullable's value, and what is around it. */
  readonly inner?: { around: string; outline: Outline };
  readonly values?: readonly string[];
}

export const outlineOf = memoized((codec: Codec<unknown>): Outline => {
  const shape = shapeOf(codec);
  const base = { fingerprint: fingerprint(codec), text: describeBriefly(codec), size: codec.size };
  switch (shape?.kind) {
    case 'struct': {
      const fields = shape.members.map(({ name, offset, codec: member }) => {
        return { name, offset, outline: outlineOf(member) };
      });
      return { ...base, fields };
    }
    case 'array':
      return { ...base, inner: { around: `${shape.length}`, outline: outlineOf(shape.element) } };
    case 'nullable':
      return { ...base, inner: { around: 'nullable', outline: outlineOf(shape.value) } };
    case 'enum':
      return { ...base, values: shape.values };
    default:
      return base;
  }
});

/** "the field 'pos.x' is f64, where f32 is needed", for two codecs whose layouts differ. */
export function mismatchOf(found: Codec<unknown>, needed: Codec<unknown>): string {
  return differenceOf(outlineOf(found), outlineOf(needed));
}

export function differenceOf(found: Outline, needed: Outline, path = ''): string {
  const place = path === '' ? 'the element' : `the field ${describe(path)}`;
  if (found.fingerprint === needed.fingerprint) {
    return `${place} has a custom codec, and is not the very same one`;
  }
  if (found.fields && needed.fields) {
    const size = `${place} takes ${found.size} bytes, where ${needed.size} are needed`;
    return fieldDifference(found.fields, needed.fields, path) ?? size;
  }
  if (found.values && needed.values) {
    const { values } = needed;
    const changed = found.values.findIndex((value, position) => value !== values[position]);
    const at = changed < 0 ? found.values.length : changed;
    const [has, needs] = [found.values, values].map((it) =>
      at < it.length ? describe(it[at]) : 'nothing',
    );
    return `${place} has ${has} at position ${at} of its list, where ${needs} is needed`;
  }
  if (found.inner && found.inner.around === needed.inner?.around) {
    const { outline } = found.inner;
    if (outline.fields ?? outline.values) return differenceOf(outline, needed.inner.outline, path);
  }
  return `${place} is ${found.text}, where ${needed.text} is needed`;
}

type Fields = NonNullable<Outline['fields']>;

/** Names come first, then types, then offsets: each difference causes those after it. */
function fieldDifference(found: Fields, needed: Fields, path: string): string | undefined {
  const pathTo = (name: string): string => (path === '' ? name : `${path}.${name}`);
  const unmatched = new Map(found.map((field) => [field.name, field]));
  const pairs = [];
  for (const field of needed) {
    const match = unmatched.get(field.name);
    if (!match) return `the field ${describe(pathTo(field.name))} is missing`;
    unmatched.delete(field.name);
    pairs.push({ has: match, needs: field, inner: pathTo(field.name) });
  }
  for (const name of unmatched.keys()) return `the field ${describe(pathTo(name))} is one too many`;
  for (const { has, needs, inner } of pairs) {
    if (has.outline.fingerprint === needs.outline.fingerprint) continue;
    return differenceOf(has.outline, needs.outline, inner);
  }
  for (const { has, needs, inner } of pairs) {
    if (has.offset === needs.offset) continue;
    return `the field ${describe(inner)} is at byte ${has.offset}, where ${needs.offset} is needed`;
  }
  return undefined;
}
