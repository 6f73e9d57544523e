// Enums sort and group by the UTF-8 bytes of their texts, and not by their positions.
import type { Codec } from '../../codec/codec';
import { shapeOf } from '../../codec/shape';
import { memoized } from '../../util/memoized';

export interface EnumOrder {
  /** In the order of their texts. */
  readonly positions: Uint32Array;
  /** Each position's place in that order. Equal texts share the first one's. */
  readonly ranks: Uint32Array;
}

/** If the type has positions past the list, the last stands for them all, since they read as one text. */
export const enumOrderOf = memoized((codec: Codec<unknown>): EnumOrder => {
  const { values } = shapeOf(codec) as { values: readonly string[] };
  const pastList = values.length < 2 ** (8 * codec.size) ? ['\ufffd'] : [];
  const texts = [...values, ...pastList].map((text) => Buffer.from(text));
  const positions = Uint32Array.from(texts.keys()).sort((a, b) => texts[a].compare(texts[b]));
  const ranks = new Uint32Array(positions.length);
  positions.forEach((position, rank) => {
    const before = positions[rank - 1];
    ranks[position] = rank > 0 && texts[before].equals(texts[position]) ? ranks[before] : rank;
  });
  return { positions, ranks };
});
