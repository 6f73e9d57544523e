// Finds the structs that have a layout which someone else describes by offsets.
import { roundUp } from '../../util/round-up';
import type { Codec } from '../codec';
import { structOf } from './struct';

export interface PlacedField {
  readonly name: string;
  readonly offset: number;
  readonly size: number;
  /** Codecs for this field that differ only in alignment, the strictest first. */
  readonly choices: readonly Codec<unknown>[];
}

/**
 * The structs of `size` bytes with these fields at these offsets, one for each possible alignment,
 * the strictest first. Offsets don't tell whether `{ x: f32 }` is packed: that shows only in where
 * an enclosing struct puts it, so the choice is left to the caller.
 */
export function structsFitting(fields: readonly PlacedField[], size: number): Codec<unknown>[] {
  const ends = [0, ...fields.map((field) => field.offset + field.size)];

  function attempt(alignment: number, packed: boolean): Codec<unknown> | undefined {
    if (roundUp(ends[fields.length], alignment) !== size) return undefined;
    const chosen: [string, Codec<unknown>][] = [];
    for (const [i, field] of fields.entries()) {
      const codec = field.choices.find((choice) => {
        const boundary = packed ? 1 : choice.alignment;
        const isPlaced = boundary <= alignment && roundUp(ends[i], boundary) === field.offset;
        return isPlaced && choice.size === field.size;
      });
      if (!codec) return undefined;
      chosen.push([field.name, codec]);
    }
    const isReached = packed || chosen.some(([, codec]) => codec.alignment === alignment);
    return isReached ? structOf(chosen, packed) : undefined;
  }

  const found = [8, 4, 2].map((alignment) => attempt(alignment, false));
  return [...found, attempt(1, false) ?? attempt(1, true)].filter((codec) => codec !== undefined);
}
