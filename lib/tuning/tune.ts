import { type ArrayOptions, resolveOptions } from '../array/options';
import { channelsByBandwidth } from '../cards/bandwidth';
import type { Card } from '../cards/card';
import { GraphicsCardSupplyDepot } from '../cards/depot';
import { checkInteger, checkOptions } from '../checks';
import { checkCodec, type Codec } from '../codec/codec';
import { invalidArgument, outOfRange } from '../errors';
import { primeChannelCounts } from './prime';
import { search, type Space, type Timed } from './search';
import { type AccessPattern, runTrial, type Setting, type Workload } from './trial';

export interface TuneOptions {
  /** The order of the program's `get` and `set` calls. A stride counts elements. */
  pattern: AccessPattern;
  cards?: readonly Card[];
  /** The RAM budget: the most that the cache may take. Default: an array's default. */
  cacheBytes?: number;
}

export interface TuningSetup<T> {
  workload: Workload<T>;
  space: Space;
  /** What an array takes by default. */
  untuned: Setting;
}

const MiB = 2 ** 20;
/** No trial begins after this, which leaves time for the last one to end within ten seconds. */
const DEADLINE_MILLIS = 7000;
const MAX_PAGE_BYTES = 4 * MiB;
/** Limits on the pages in the cache: readahead needs several, and each one costs bookkeeping. */
const MIN_FRAMES = 8;
const MAX_FRAMES = 2 ** 16;
/** The size of a trial's array by the kind of card, unless the cache calls for a larger one. */
const TRIAL_BYTES = { gpu: 16_384 * MiB, cpu: 256 * MiB, host: 256 * MiB };

/**
 * Measures candidate settings on these cards, and returns the fastest within the RAM budget. It takes
 * some seconds, so run it once and keep the answer.
 *
 * @example
 * const options = await tune(f64, 1e9, { pattern: 'random' });
 * const array = new VirtualMultiArray(f64, 1e9, options);
 */
export async function tune<T>(
  codec: Codec<T>,
  length: number,
  options: TuneOptions,
): Promise<ArrayOptions> {
  const { cards, best } = await runTuner(codec, length, options);
  return { cards, ...best.setting };
}

export async function runTuner<T>(
  codec: Codec<T>,
  length: number,
  options: TuneOptions,
): Promise<{ cards: readonly Card[]; best: Timed; untuned: Timed }> {
  const deadline = performance.now() + DEADLINE_MILLIS;
  const { workload, space, untuned } = planTuning(codec, length, options);
  const trial = (setting: Setting): Promise<number> => runTrial(workload, setting);
  const { best, first } = await search(space, untuned, trial, () => performance.now() > deadline);
  return { cards: workload.cards, best, untuned: first };
}

export function planTuning<T>(
  codec: Codec<T>,
  length: number,
  options: TuneOptions,
): TuningSetup<T> {
  const { size } = checkCodec('codec', codec);
  const given = checkOptions('options', options, ['pattern', 'cards', 'cacheBytes']);
  const pattern = checkPattern(given.pattern);
  const defaults = resolveOptions(size, length, {
    cards: given.cards,
    cacheBytes: given.cacheBytes,
  });
  if (length === 0) throw outOfRange('length', 'at least one element to measure with', length);
  if (given.cacheBytes !== undefined && given.cacheBytes < size) {
    throw outOfRange('cacheBytes', `room for one element (${size} bytes)`, given.cacheBytes);
  }

  const { cards, channels, frameCount, frameSize } = defaults;
  const budget = given.cacheBytes ?? frameCount * frameSize * size;
  const framesOf = ({ pageSize, cacheBytes }: Setting): number => cacheBytes / (pageSize * size);
  const memMults = memMultsFor(cards, channels, length * size);
  const trialElements = Math.floor(mostTrialBytes(cards, memMults, budget) / size);
  return {
    workload: { codec, pattern, cards, length: Math.min(length, Math.max(trialElements, 1)) },
    untuned: { pageSize: defaults.pageSize, cacheBytes: budget, memMult: channels },
    space: {
      pageSizes: powersOfTwoUpTo(Math.min(MAX_PAGE_BYTES / size, length)),
      cacheSizes: [1, 4, 16, 64, 256].map((part) => Math.floor(budget / part)),
      memMults,
      // If the whole array fits the budget, only the largest cache is tried, which holds it all.
      allows: (setting) =>
        framesOf(setting) >= MIN_FRAMES &&
        framesOf(setting) <= MAX_FRAMES &&
        setting.cacheBytes >= (length * size <= budget ? budget : 0),
    },
  };
}

function checkPattern(pattern: unknown): AccessPattern {
  if (pattern === 'sequential' || pattern === 'random') return pattern;
  if (typeof pattern !== 'object' || pattern === null) {
    throw invalidArgument('pattern', "'sequential', 'random' or { stride }", pattern);
  }
  const { stride } = checkOptions('pattern', pattern as { stride: unknown }, ['stride']);
  return { stride: checkInteger('pattern.stride', stride, 1, Number.MAX_SAFE_INTEGER) };
}

function powersOfTwoUpTo(limit: number): number[] {
  const count = Math.floor(Math.log2(Math.max(limit, 1))) + 1;
  return Array.from({ length: count }, (_, power) => 2 ** power);
}

/**
 * The channel counts to try: in proportion to the cards' memory, to their bandwidth, and each of
 * these adjusted to a prime total. Alternatives under which the array wouldn't fit are left out.
 */
function memMultsFor(cards: readonly Card[], byMemory: number[], bytes: number): number[][] {
  if (new Set(cards).size === 1) return [byMemory];
  const byBandwidth = channelsByBandwidth(cards);
  const others = [byBandwidth, primeChannelCounts(byBandwidth), primeChannelCounts(byMemory)];
  return [byMemory, ...others.filter((memMult) => bytes <= capacityOf(cards, memMult))];
}

/** The largest array, in bytes, that the cards' free memory holds. */
function capacityOf(cards: readonly Card[], memMult: readonly number[]): number {
  const depot = new GraphicsCardSupplyDepot();
  const channelsOn = (wanted: (card: Card) => boolean): number =>
    memMult.reduce((total, count, at) => total + (wanted(cards[at]) ? count : 0), 0);
  const perChannel = cards.map(
    (card) => depot.freeBytes(card) / channelsOn((other) => other === card),
  );
  return Math.min(...perChannel) * channelsOn(() => true);
}

/** Trials use a shorter array where the real one would take long to make, or most of the memory. */
function mostTrialBytes(cards: readonly Card[], memMults: number[][], budget: number): number {
  return Math.min(
    ...cards.map(({ kind }) => Math.max(TRIAL_BYTES[kind], 4 * budget)),
    ...memMults.map((memMult) => capacityOf(cards, memMult) / 2),
  );
}
