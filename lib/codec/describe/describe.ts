// A codec as the code that builds it.
import { inspect } from 'node:util';
import { checkCodec, type Codec } from '../codec';
import { shapeOf, type TimeType } from '../shape';

/** A message shows this many fields of a struct, or values of an enum. */
const BRIEF_ITEMS = 4;

/**
 * The expression that builds the codec. A codec of your own shows as `custom`.
 *
 * @example
 * describeCodec(struct({ id: u64, town: utf8(12) })); // 'struct({ id: u64, town: utf8(12) })'
 */
export function describeCodec(codec: Codec<unknown>): string {
  return expressionOf(checkCodec('codec', codec), Infinity);
}

/** For messages: long lists are cut short, and the more so the deeper they lie. */
export function describeBriefly(codec: Codec<unknown>): string {
  return expressionOf(codec, BRIEF_ITEMS);
}

/** "timestamp[us, UTC]". */
export function describeTime({ type, unit, zone }: TimeType): string {
  return `${type}[${unit}${zone === undefined ? '' : `, ${zone}`}]`;
}

function expressionOf(codec: Codec<unknown>, mostItems: number): string {
  const shape = shapeOf(codec);
  switch (shape?.kind) {
    case undefined:
      return `custom ${comment(`size ${codec.size}, alignment ${codec.alignment}`)}`;
    case 'scalar':
      return shape.time ? `${shape.name} ${comment(describeTime(shape.time))}` : shape.name;
    case 'bytes':
    case 'utf8':
      return `${shape.kind}(${codec.size})`;
    case 'enum':
      return `enumOf([${listOf(shape.values, mostItems, literalOf)}])`;
    case 'nullable':
      return `nullable(${expressionOf(shape.value, mostItems)})`;
    case 'array':
      return `arrayOf(${expressionOf(shape.element, mostItems)}, ${shape.length})`;
    case 'struct': {
      const fields = listOf(shape.members, mostItems, (member) => {
        return `${keyOf(member.name)}: ${expressionOf(member.codec, mostItems - 1)}`;
      });
      return `struct({ ${fields} }${shape.packed ? ', { packed: true }' : ''})`;
    }
  }
}

function listOf<T>(items: readonly T[], most: number, spell: (item: T) => string): string {
  const shown = items.slice(0, most).map(spell);
  return (items.length > most ? [...shown, '…'] : shown).join(', ');
}

function keyOf(name: string): string {
  if (name === '__proto__') return `[${literalOf(name)}]`;
  return /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name) ? name : literalOf(name);
}

function literalOf(text: string): string {
  return inspect(text, { maxStringLength: Infinity, breakLength: Infinity, colors: false });
}

/** A time zone comes from a file, and must not be able to end the comment. */
function comment(text: string): string {
  return `/* ${text.replace(/[^\w ,:+/[\]-]/g, '?')} */`;
}
