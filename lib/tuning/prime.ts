import { checkInteger } from '../checks';
import { invalidArgument, outOfRange } from '../errors';

const MAX_CHANNELS = 4096;

/**
 * The nearest channel counts whose total is prime. Pages are assigned to the channels in turn. With
 * a prime total, any stride that is not a multiple of it visits all channels equally often, and so
 * can't stay on one slow card.
 *
 * Nearest means the fewest channels added or removed, and among those the counts that keep the cards'
 * shares best (least squares). Zeros stay zero, no other card loses its last channel, and a prime
 * total comes back unchanged.
 *
 * @example
 * primeChannelCounts([2, 4, 2]); // [2, 3, 2]
 */
export function primeChannelCounts(memMult: readonly number[]): number[] {
  if (!Array.isArray(memMult)) throw invalidArgument('memMult', 'an array of integers', memMult);
  const counts = Array.from(memMult, (count, card) =>
    checkInteger(`memMult[${card}]`, count, 0, MAX_CHANNELS),
  );
  const total = sum(counts);
  if (total < 1 || total > MAX_CHANNELS) {
    throw outOfRange('memMult', `a total of 1 to ${MAX_CHANNELS} channels`, total);
  }

  const cards = counts.filter((count) => count > 0).length;
  for (let distance = 0; distance < MAX_CHANNELS; distance++) {
    const candidates = [total + distance, total - distance]
      .filter((prime) => prime >= cards && prime <= MAX_CHANNELS && isPrime(prime))
      .map((prime) => apportion(counts, prime))
      .sort((a, b) => shareError(a, counts) - shareError(b, counts));
    if (candidates.length > 0) return candidates[0];
  }
  throw outOfRange('memMult', 'few enough cards for a prime total within the limit', cards);
}

/**
 * Adds or removes one channel at a time, each on the card that is furthest from its share. That
 * greedy choice gives the least squared error, because the error is convex.
 */
function apportion(counts: readonly number[], newTotal: number): number[] {
  const total = sum(counts);
  const step = Math.sign(newTotal - total);
  const result = [...counts];
  const need = (card: number): number => step * (counts[card] * newTotal - result[card] * total);
  for (let left = Math.abs(newTotal - total); left > 0; left--) {
    const movable = [...counts.keys()].filter(
      (card) => counts[card] > 0 && result[card] + step > 0,
    );
    result[movable.reduce((best, card) => (need(card) > need(best) ? card : best))] += step;
  }
  return result;
}

function shareError(candidate: readonly number[], counts: readonly number[]): number {
  const [newTotal, total] = [sum(candidate), sum(counts)];
  return sum(candidate.map((count, card) => (count / newTotal - counts[card] / total) ** 2));
}

function isPrime(value: number): boolean {
  for (let factor = 2; factor * factor <= value; factor++) {
    if (value % factor === 0) return false;
  }
  return value >= 2;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
