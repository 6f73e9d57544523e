// The selection of quantiles.cl as plain loops, for an array that has elements on the host card. It goes
// by the bits of each value as an f64, 16 in a round.
import type { Call } from '../../array/schedule/call';
import type { Routine } from '../../array/schedule/task';
import { type ScalarField, valueAt } from '../../job/fields';
import { runOnHost } from '../../job/host-loop';
import type { Subject } from '../../job/query';
import { rangesOf } from '../../job/shards';
import { type Neighbours, neighboursOf, ranksOf } from './ranks';

const DIGITS = 2 ** 16;
const DIGITS_IN_KEY = 4;
/** So few values are sorted rather than counted again. */
const MOST_COPIES = 2 ** 14;

const double = new Float64Array(1);
/** The lowest first. */
const digitsOfDouble = new Uint16Array(double.buffer);

/** The values whose keys begin with the same digits. */
class Bracket {
  count = 0;
  /** Of the next digit. */
  readonly counts = new Float64Array(DIGITS);
  /** The first values to come. */
  readonly copies: number[] = [];
}

interface Target {
  /** Its key's digits so far. Three of them fit a number. */
  prefix: number;
  /** Within its bracket. */
  rank: number;
  value?: number;
}

export function* selectOnHost<T>(
  call: Call,
  subject: Subject<T>,
  fractions: readonly number[],
): Routine<Neighbours> {
  for (;;) {
    const neighbours = yield* tryToSelect(call, subject, fractions);
    if (neighbours) return neighbours;
  }
}

/** Undefined if another thread has meanwhile emptied a bracket. */
function* tryToSelect<T>(
  call: Call,
  subject: Subject<T>,
  fractions: readonly number[],
): Routine<Neighbours | undefined> {
  let brackets = yield* countDigits(call, subject, [0], 0);
  const { count } = brackets.get(0) as Bracket;
  if (count === 0) return neighboursOf(0, []);
  const targets = ranksOf(fractions, count).map((rank): Target => ({ prefix: 0, rank }));
  let open = targets;
  for (let round = 0; ;) {
    for (const target of open) {
      const bracket = brackets.get(target.prefix) as Bracket;
      if (bracket.count === 0) return undefined;
      narrow(target, bracket, round);
    }
    open = open.filter(({ value }) => value === undefined);
    if (open.length === 0) break;
    const prefixes = open.map(({ prefix }) => prefix);
    brackets = yield* countDigits(call, subject, prefixes, ++round);
  }
  return neighboursOf(
    count,
    targets.map(({ value }) => value as number),
  );
}

function* countDigits<T>(
  call: Call,
  subject: Subject<T>,
  prefixes: readonly number[],
  round: number,
): Routine<Map<number, Bracket>> {
  const { core, span, predicate } = subject;
  const field = subject.field as ScalarField;
  const brackets = new Map([...new Set(prefixes)].map((prefix) => [prefix, new Bracket()]));

  function visit(view: DataView, offset: number): void {
    const value = Number(valueAt(field, view, offset));
    if (Number.isNaN(value)) return;
    double[0] = value;
    let prefix = 0;
    for (let n = 0; n < round; n++) prefix = prefix * DIGITS + digitOfKey(n);
    const bracket = brackets.get(prefix);
    if (!bracket) return;
    bracket.counts[digitOfKey(round)]++;
    if (bracket.count++ < MOST_COPIES) bracket.copies.push(value);
  }

  for (const range of rangesOf(core, span)) {
    yield* runOnHost(call, subject, { range, predicate }, { visit, answer: () => undefined });
  }
  return brackets;
}

function narrow(target: Target, { count, counts, copies }: Bracket, round: number): void {
  target.rank = Math.min(target.rank, count - 1);
  if (count <= MOST_COPIES) {
    target.value = copies.sort((a, b) => a - b)[target.rank];
    return;
  }
  let digit = 0;
  for (; counts[digit] <= target.rank; digit++) target.rank -= counts[digit];
  target.prefix = target.prefix * DIGITS + digit;
  if (round < DIGITS_IN_KEY - 1) return;

  // The bracket's values differ only in this last digit.
  double[0] = copies[0];
  digitsOfDouble[0] = isNegative() ? DIGITS - 1 - digit : digit;
  target.value = double[0];
}

/** Of `double`, from the highest. Keys are ordered as their values are. */
function digitOfKey(n: number): number {
  const digit = digitsOfDouble[DIGITS_IN_KEY - 1 - n];
  if (isNegative()) return DIGITS - 1 - digit;
  return n === 0 ? digit + DIGITS / 2 : digit;
}

function isNegative(): boolean {
  return digitsOfDouble[DIGITS_IN_KEY - 1] >= DIGITS / 2;
}
