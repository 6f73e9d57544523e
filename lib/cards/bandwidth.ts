import { checkInteger, checkOptions } from '../checks';
import { outOfRange } from '../errors';
import { loadAddon, type NativeLink } from '../native';
import { type Card, checkCards, MAX_CHANNELS } from './card';
import { GraphicsCardSupplyDepot } from './depot';

export interface Link extends NativeLink {
  card: Card;
}

const MiB = 2 ** 20;
const DEFAULT_MEGABYTES = 32;
const MAX_MEGABYTES = 1024;

/** 'bandwidth' takes the fewest channels with which the cards reach this share of their sum. */
const GOOD_BALANCE = 0.95;

/** For 'bandwidth': measured once, so that arrays on the same cards are laid out alike. */
const knownLinks = new Map<Card, NativeLink>();

/**
 * Measures each card's link to the host.
 *
 * @example
 * const memMult = new PcieBandwidthBenchmarker().bestBandwidth(2); // such as [2, 4, 2]
 * const array = new VirtualMultiArray(f32, 1e9, { memMult });
 */
export class PcieBandwidthBenchmarker {
  readonly #cards: readonly Card[];
  readonly #bytes: number;
  #links: Link[] | undefined;

  /** `megabytesPerCard` is the size of one test copy in MiB, from 1 to 1,024. Default: 32. */
  constructor(options?: { cards?: readonly Card[]; megabytesPerCard?: number }) {
    const { cards, megabytesPerCard = DEFAULT_MEGABYTES } = checkOptions('options', options, [
      'cards',
      'megabytesPerCard',
    ]);
    this.#bytes = checkInteger('megabytesPerCard', megabytesPerCard, 1, MAX_MEGABYTES) * MiB;
    this.#cards =
      cards === undefined
        ? new GraphicsCardSupplyDepot().requestGpus()
        : checkCards('cards', cards);
  }

  /** Measures anew at every call, one card after another, to and from pinned memory. */
  measure(): Link[] {
    const measured = new Map<Card, NativeLink>();
    this.#links = linksOf(this.#cards, this.#bytes, measured);
    return this.#links.map((link) => ({ ...link }));
  }

  /**
   * A `memMult` from the latest measurement: the slowest card gets `minimumChannels`, the others
   * more in proportion. A card that is listed twice has half its link each time.
   */
  bestBandwidth(minimumChannels: number): number[] {
    checkInteger('minimumChannels', minimumChannels, 1, MAX_CHANNELS);
    const channels = inProportion(speedsOf(this.#links ?? this.measure()), minimumChannels);
    if (sum(channels) > MAX_CHANNELS) {
      const expected = `a count that leads to at most ${MAX_CHANNELS} channels in all`;
      throw outOfRange('minimumChannels', expected, minimumChannels);
    }
    return channels;
  }
}

/** What `memMult: 'bandwidth'` stands for. */
export function channelsByBandwidth(cards: readonly Card[]): number[] {
  if (new Set(cards).size === 1) return cards.map(() => 1);
  const speeds = speedsOf(linksOf(cards, DEFAULT_MEGABYTES * MiB, knownLinks));
  for (let minimum = 1; ; minimum++) {
    const channels = inProportion(speeds, minimum);
    // A bulk call lasts as long as its most overloaded card needs.
    const together = sum(channels) * Math.min(...speeds.map((speed, at) => speed / channels[at]));
    if (together >= GOOD_BALANCE * sum(speeds)) return channels;
  }
}

/** Measures the cards that `known` lacks, and adds them to it. */
function linksOf(cards: readonly Card[], bytes: number, known: Map<Card, NativeLink>): Link[] {
  return cards.map((card) => {
    const link = known.get(card) ?? loadAddon().measureLink(card.id, bytes);
    known.set(card, link);
    return { card, ...link };
  });
}

/** The rate of reading and then writing, shared among a card's entries. */
function speedsOf(links: readonly Link[]): number[] {
  return links.map(({ card, readBytesPerSecond, writeBytesPerSecond }) => {
    const entries = links.filter((other) => other.card === card).length;
    return 1 / (1 / readBytesPerSecond + 1 / writeBytesPerSecond) / entries;
  });
}

function inProportion(speeds: readonly number[], minimum: number): number[] {
  const slowest = Math.min(...speeds);
  return speeds.map((speed) => Math.round((minimum * speed) / slowest));
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
