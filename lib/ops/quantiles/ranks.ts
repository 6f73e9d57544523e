// Between which two values a quantile lies, and where between them.

/** The values that some quantiles lie between. */
export interface Neighbours {
  /** Of all values. */
  count: number;
  /** For each fraction, the value of its `lowerRankOf` and the next. Empty if there are no values. */
  pairs: [number, number][];
}

/** A search takes so many fractions at once. */
export const MAX_FRACTIONS_AT_ONCE = 32;

/** The fraction is `mantissa / 2^(64 + exponent)`, but 1 is just below that and a tiny one is 0. */
export function splitFraction(fraction: number): { mantissa: bigint; exponent: number } {
  if (fraction === 1) return { mantissa: 2n ** 64n - 1n, exponent: 0 };
  if (fraction < 2 ** -60) return { mantissa: 0n, exponent: 0 };
  let exponent = 0;
  while (fraction * 2 ** exponent < 0.25) exponent++;
  return { mantissa: BigInt(fraction * 2 ** (64 + exponent)), exponent };
}

/** In integers, so that a card without doubles finds the same. */
export function lowerRankOf(fraction: number, count: number): number {
  const { mantissa, exponent } = splitFraction(fraction);
  return Number((mantissa * BigInt(count - 1)) >> BigInt(64 + exponent));
}

/** The rank of each fraction's lower value, and then that of its upper one. */
export function ranksOf(fractions: readonly number[], count: number): number[] {
  return fractions.flatMap((fraction) => {
    const lower = lowerRankOf(fraction, count);
    return [lower, Math.min(lower + 1, count - 1)];
  });
}

/** `values` are those of `ranksOf`. */
export function neighboursOf(count: number, values: readonly number[]): Neighbours {
  const length = count === 0 ? 0 : values.length / 2;
  // Both zeros count as 0.
  return {
    count,
    pairs: Array.from({ length }, (_, n) => [values[2 * n] + 0, values[2 * n + 1] + 0]),
  };
}

/** With NumPy's roundings. Beside an infinity, where that gives NaN, it gives the limit. */
export function interpolate(
  fraction: number,
  count: number,
  [low, high]: [number, number],
): number {
  const weight = fraction * (count - 1) - lowerRankOf(fraction, count);
  if (weight === 0 || low === high) return low;
  if (weight === 1) return high;
  const gap = high - low;
  if (!Number.isFinite(gap)) return low * (1 - weight) + high * weight;
  return weight < 0.5 ? low + gap * weight : high - gap * (1 - weight);
}
