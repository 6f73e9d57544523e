// The points at which every operation is timed, and the arrays for them.
import {
  arrayOf,
  type Card,
  type Codec,
  f64,
  struct,
  u32,
  u8,
  type VirtualMultiArray,
} from 'virtual-multi-array';

export interface ElementType {
  name: string;
  codec: Codec<unknown>;
  /** The key's path. Undefined where the element is the key. */
  field?: 'key';
  keyType: 'u8' | 'u32' | 'f64';
  /** All keys are whole numbers below this. Those of f64 are so small that their sums are exact. */
  keyLimit: number;
  /** Of the field `vector`, whose items are u8. Undefined where the element is the key. */
  dimensions?: number;
}

export type Keys = (typeof KEYS)[number];

/** Along a line of the grid, only the length and the cards change. */
export interface Line {
  type: ElementType;
  keys: Keys;
}

/** An array at one point of the grid. */
export interface Point extends Line {
  array: VirtualMultiArray<unknown>;
}

function rowOf(size: number): ElementType {
  const dimensions = size - u32.size;
  const codec = struct({ key: u32, vector: arrayOf(u8, dimensions) });
  return { name: `${size} B`, codec, field: 'key', keyType: 'u32', keyLimit: 2 ** 32, dimensions };
}

const TYPES: readonly ElementType[] = [
  { name: 'u8', codec: u8, keyType: 'u8', keyLimit: 2 ** 8 },
  { name: 'u32', codec: u32, keyType: 'u32', keyLimit: 2 ** 32 },
  { name: 'f64', codec: f64, keyType: 'f64', keyLimit: 2 ** 20 },
  ...[12, 64, 1000].map(rowOf),
];

const KEYS = ['random', 'sorted', 'equal'] as const;

export const LINES: readonly Line[] = TYPES.flatMap((type) => KEYS.map((keys) => ({ type, keys })));

export const nameOf = ({ type, keys }: Line): string => `${keys} ${type.name}`;

/** The `memMult` of one, two and three cards. */
export const SHARES = [[1], [1, 1], [3, 1, 2]];

const SHORTEST = 2 ** 10;
const LENGTH_STEP = 8;

/** From 2^10 elements up to as many as have `mostBytes`. */
export function lengthsFor({ codec }: ElementType, mostBytes: number): number[] {
  const longest = Math.floor(mostBytes / codec.size);
  const lengths = [];
  for (let length = SHORTEST; 2 * length <= longest; length *= LENGTH_STEP) lengths.push(length);
  return [...lengths, longest];
}

/** A card that is listed twice counts as two, between which data passes through the host. */
export function placementOf(card: Card, memMult: number[]): { cards: Card[]; memMult: number[] } {
  return { cards: memMult.map(() => card), memMult };
}

/**
 * The card makes the keys, each from its index. So they are the same on any cards. A vector begins with
 * its key's bytes.
 */
export function writeKeys({ array, type, keys }: Point): Promise<void> {
  const code = `
    ulong mixed = ((ulong)i + 1) * 0x9E3779B97F4A7C15UL;
    mixed = (mixed ^ mixed >> 31) * 0xD6E8FEB86659FD93UL;
    const ulong fraction = order == 0 ? mixed ^ mixed << 29 : order == 1 ? (ulong)i * rise : 1UL << 62;
    ${type.field ? `x.${type.field}` : 'x'} = fraction >> shift;
    ${type.dimensions ? 'for (int n = 0; n < 4; ++n) x.vector[n] = x.key >> (8 * n);' : ''}`;
  const params = {
    order: BigInt(KEYS.indexOf(keys)),
    rise: (2n ** 64n - 1n) / BigInt(array.length),
    shift: BigInt(64 - Math.log2(type.keyLimit)),
  };
  return array.transform(code, { params });
}
