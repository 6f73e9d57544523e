// The host's side of quantiles.cl. All rounds are one job, so they all see the same elements.
import { allocateBytes, joinBytes, viewOf } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import { valueOfKey } from '../../job/conditions/keys';
import { type ScalarField, valueAt } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { kernelStruct, uint } from '../../job/kernel-types';
import { Query } from '../../job/query';
import type { Sweep } from '../../job/sweep';
import kernels from './quantiles.cl';
import {
  MAX_FRACTIONS_AT_ONCE,
  type Neighbours,
  neighboursOf,
  ranksOf,
  splitFraction,
} from './ranks';

/** A work-item has one each, and the smallest group has as many. */
const TARGETS = 2 * MAX_FRACTIONS_AT_ONCE;
/** For each work-item of a group. All cards of a search use as many as the smallest group has. */
const COUNTERS_PER_ITEM = 16;
const MOST_COPIES = 2 ** 19;

const Search = kernelStruct('Search', {
  /** Of the values. The first round finds it. */
  count: u64,
  /** A mask of the bits that the prefixes have. The next digit lies below them, above `shift`. */
  known_bits: u64,
  digit_bits: u32,
  shift: u32,
  /** The brackets share so many counters. */
  counters: u32,
  brackets: u32,
  /** Of a binary search among the brackets. */
  first_step: u32,
  targets: u32,
  mode: u32,
  copies: u32,
});

const Target = kernelStruct('Target', {
  prefix: u64,
  /** Within its bracket. The first round works it out from the fraction, which comes next. */
  rank: u64,
  mantissa: u64,
  exponent: u32,
  is_upper: u32,
  bracket: u32,
});

/** A search takes only its programs. The plain answer is for the self-test. */
export const selecting = new Query<readonly number[], Neighbours>({
  name: 'quantiles',
  source: [
    `#define TARGETS ${TARGETS}`,
    `#define COUNTERS (${COUNTERS_PER_ITEM}U * GROUP)`,
    `#define MOST_COPIES ${MOST_COPIES}`,
    Search.declaration,
    Target.declaration,
    kernels,
  ],
  examples: [[0.9, 0.25]],
  onCard: (sweep, fractions) => planSelection([sweep], fractions),

  onHost({ field }, fractions) {
    const values: number[] = [];
    return {
      visit: (view, offset) => values.push(Number(valueAt(field as ScalarField, view, offset))),
      answer() {
        const sorted = Float64Array.from(values.filter((value) => !Number.isNaN(value))).sort();
        const ranked = ranksOf(fractions, sorted.length).map((rank) => sorted[rank]);
        return neighboursOf(sorted.length, ranked);
      },
    };
  },
});

/**
 * Takes a sweep for each shard, each in a list of the job's current stage. Once the job has ended, the
 * returned function gives the answer.
 */
export function planSelection(sweeps: Sweep[], fractions: readonly number[]): () => Neighbours {
  const field = sweeps[0].selection.field as ScalarField;
  const counters = COUNTERS_PER_ITEM * Math.min(...sweeps.map((it) => it.program.groupSize));
  const parts = sweeps.map((sweep) => new Part(sweep, sweeps.length, counters));
  const readers: (() => Neighbours)[] = [];
  for (let first = 0; first < fractions.length; first += MAX_FRACTIONS_AT_ONCE) {
    const some = fractions.slice(first, first + MAX_FRACTIONS_AT_ONCE);
    for (const part of parts) part.begin(some);
    for (let round = 0; round < roundsFor(field, counters, some); round++) {
      for (const part of parts) part.countDigits();
      if (parts.length > 1) exchangeHistograms(parts);
      for (const part of parts) part.narrowBrackets();
    }
    readers.push(parts[0].download(some));
  }
  return () => {
    const answers = readers.map((read) => read());
    return { count: answers[0].count, pairs: answers.flatMap(({ pairs }) => pairs) };
  };
}

/** Enough even if no two targets share a bracket. */
function roundsFor(
  { native }: ScalarField,
  counters: number,
  fractions: readonly number[],
): number {
  const laterBits = Math.max(8 * native.bytes - Math.log2(counters), 0);
  return 1 + Math.ceil(laterBits / Math.floor(Math.log2(counters / (2 * fractions.length))));
}

function exchangeHistograms(parts: readonly Part[]): void {
  const histograms = parts.map((part) => part.downloadHistogram());
  parts[0].commands.job.nextStage();
  parts.forEach((part, n) => part.goOnWith(histograms.toSpliced(n, 1)));
}

/** One shard's share of the work. */
class Part {
  #sweep: Sweep;
  readonly #cards: number;
  readonly #counters: number;
  readonly #histogramBytes: number;
  readonly #state: number;
  readonly #targets: number;
  readonly #prefixes: number;
  readonly #copies: number;
  /** Its own, and then the other cards'. */
  readonly #histograms: number;
  readonly #before: number;

  constructor(sweep: Sweep, cards: number, counters: number) {
    const { commands, program, selection } = sweep;
    this.#sweep = sweep;
    this.#cards = cards;
    this.#counters = counters;
    this.#histogramBytes = COUNTERS_PER_ITEM * program.groupSize * u64.size;
    this.#state = commands.scratch(Search.codec.size);
    this.#targets = commands.scratch(TARGETS * Target.codec.size);
    this.#prefixes = commands.scratch(TARGETS * u64.size);
    this.#copies = commands.scratch(Math.min(MOST_COPIES, selection.range.count) * u64.size);
    this.#histograms = commands.zeroedScratch(cards * this.#histogramBytes);
    this.#before = commands.scratch(this.#histogramBytes + u64.size);
  }

  get commands(): CommandList {
    return this.#sweep.commands;
  }

  begin(fractions: readonly number[]): void {
    const keyBits = 8 * (this.#sweep.selection.field as ScalarField).native.bytes;
    const digitBits = Math.min(Math.log2(this.#counters), keyBits);
    const search = Search.pack({
      count: 0n,
      known_bits: 0n,
      digit_bits: digitBits,
      shift: keyBits - digitBits,
      counters: this.#counters,
      brackets: 1,
      first_step: 0,
      targets: 2 * fractions.length,
      mode: 0,
      copies: 0,
    });
    const targets = fractions.flatMap((fraction) =>
      [0, 1].map((is_upper) =>
        Target.pack({ prefix: 0n, rank: 0n, ...splitFraction(fraction), is_upper, bracket: 0 }),
      ),
    );
    this.commands.upload(search, this.#state);
    this.commands.upload(joinBytes(targets), this.#targets);
    this.commands.upload(allocateBytes(u64.size), this.#prefixes);
  }

  countDigits(): void {
    const buffers = [this.#state, this.#prefixes, this.#copies, this.#histograms];
    this.#sweep.launch('tally_digits', uint(this.#sweep.segments), ...buffers);
  }

  downloadHistogram(): Uint8Array {
    return this.commands.download(this.#histograms, this.#counters * u64.size);
  }

  /** Begins its list in a new stage. */
  goOnWith(othersHistograms: readonly Uint8Array[]): void {
    const { commands, selection } = this.#sweep;
    this.#sweep = this.#sweep.over(selection.range, commands.job.on(commands.card));
    othersHistograms.forEach((histogram, n) => {
      this.commands.upload(histogram, this.#histograms, (1 + n) * this.#histogramBytes);
    });
  }

  narrowBrackets(): void {
    const lists = [this.#state, this.#targets, this.#prefixes, this.#histograms];
    const args = [...lists, uint(this.#cards), this.#before];
    this.commands.launch(this.#sweep.program, 'narrow_brackets', 1, args);
  }

  download(fractions: readonly number[]): () => Neighbours {
    const field = this.#sweep.selection.field as ScalarField;
    const { size } = Target.codec;
    const state = viewOf(this.commands.download(this.#state, Search.codec.size));
    const targets = viewOf(this.commands.download(this.#targets, 2 * fractions.length * size));
    return () => {
      const count = Number(Search.codec.decode(state, 0).count);
      const values = Array.from({ length: count === 0 ? 0 : 2 * fractions.length }, (_, n) =>
        Number(valueOfKey(field, Target.codec.decode(targets, n * size).prefix)),
      );
      return neighboursOf(count, values);
    };
  }
}
