// Checks an array's options, and works out the defaults.
import { channelsByBandwidth } from '../cards/bandwidth';
import { type Card, checkCards, MAX_CHANNELS } from '../cards/card';
import { GraphicsCardSupplyDepot } from '../cards/depot';
import { checkBoolean, checkInteger, checkOptions } from '../checks';
import { codedError, invalidArgument, outOfRange } from '../errors';

export interface ArrayOptions {
  /**
   * Makes it resizable, as `maxByteLength` does an ArrayBuffer. It may be Infinity: VRAM is taken as
   * the array grows.
   */
  maxLength?: number;
  /** Default: `new GraphicsCardSupplyDepot().requestGpus()`. A card may be listed twice. */
  cards?: readonly Card[];
  /** Channels per card, which is also its share of the pages. 0 leaves a card out. Default: 'vram'. */
  memMult?: readonly number[] | 'vram' | 'bandwidth';
  /** Elements per page: any positive integer. The length need not be a multiple of it. */
  pageSize?: number;
  /** The RAM cache's size in bytes. Default: 64 MiB. */
  cacheBytes?: number;
  /** The RAM cache's size in pages per channel, in place of `cacheBytes`. */
  activePages?: number;
  /** Lets worker threads attach, at the price of atomics on every access. */
  shared?: boolean;
  /**
   * While lookups keep coming, a small kernel waits for them on the card. It slows other processes
   * on that card.
   */
  lowLatency?: boolean;
  /** Past this many pending async calls, a new one rejects with ERR_VMA_BUSY. Default: no limit. */
  maxPendingCalls?: number;
}

export interface Range {
  start?: number;
  count?: number;
}

export interface Cancel {
  signal?: AbortSignal;
}

export interface Settings {
  length: number;
  /** Only a resizable array has one. */
  maxLength: number | undefined;
  cards: Card[];
  channels: number[];
  /** As the user sees it. */
  pageSize: number;
  /** The elements in a frame: fewer than `pageSize` where the whole array is shorter than that. */
  frameSize: number;
  frameCount: number;
  shared: boolean;
  lowLatency: boolean;
  maxPendingCalls: number;
}

export const ARRAY_OPTION_KEYS = [
  'maxLength',
  'cards',
  'memMult',
  'pageSize',
  'cacheBytes',
  'activePages',
  'shared',
  'lowLatency',
  'maxPendingCalls',
] as const;

/** Up to here, dividing an index by a page size is exact in floating point. */
const MAX_LENGTH = 2 ** 48;
/** The engine counts bytes in 64 bits. */
const MAX_BYTES = 2 ** 60;
const MAX_PAGE_BYTES = 2 ** 30;
/** With the spare element after the frames, every offset stays below 2^31. */
const MAX_CACHE_BYTES = 2 ** 31 - 2 ** 27;
const MAX_FRAMES = 2 ** 20;

/** A miss on such a page takes hardly longer than one on eight bytes. */
const DEFAULT_PAGE_BYTES = 16 * 1024;
const DEFAULT_CACHE_BYTES = 64 * 2 ** 20;
/** A frame costs some 200 bytes of bookkeeping, which matters where pages are tiny. */
const MAX_DEFAULT_FRAMES = 2 ** 16;
/** The default page shrinks until a small cache holds this many. */
const MIN_DEFAULT_FRAMES = 16;
/** 'vram' gives each card's memory in this many parts of the largest card's. */
const VRAM_STEPS = 16;

export function resolveOptions(
  elementBytes: number,
  givenLength: unknown,
  given: ArrayOptions | undefined,
): Settings {
  const length = checkInteger('length', givenLength, 0, MAX_LENGTH);
  const options = checkOptions('options', given, ARRAY_OPTION_KEYS);
  const maxLength = checkMaxLength(options.maxLength, length);
  const longest = maxLength === undefined ? length : longestOf(maxLength, elementBytes);
  const shared = checkBoolean('shared', options.shared, false);
  const lowLatency = checkBoolean('lowLatency', options.lowLatency, false);
  const { maxPendingCalls = Infinity } = options;
  if (maxPendingCalls !== Infinity) optionalCount('maxPendingCalls', maxPendingCalls);
  const cacheBytes = optionalCount('cacheBytes', options.cacheBytes);
  const activePages = optionalCount('activePages', options.activePages);
  if (cacheBytes !== undefined && activePages !== undefined) {
    throw codedError('ERR_VMA_INVALID_ARG', 'Give either cacheBytes or activePages, not both');
  }

  const pageSize =
    optionalCount('pageSize', options.pageSize) ?? defaultPageSize(elementBytes, cacheBytes);
  const frameSize = Math.min(pageSize, Math.max(longest, 1));
  const frameBytes = frameSize * elementBytes;
  if (frameBytes > MAX_PAGE_BYTES) {
    const most = Math.floor(MAX_PAGE_BYTES / elementBytes);
    throw outOfRange('pageSize', `at most ${most} elements (1 GiB)`, pageSize);
  }

  const cards =
    options.cards === undefined
      ? new GraphicsCardSupplyDepot().requestGpus()
      : checkCards('cards', options.cards);
  const channels = channelsOf(cards, options.memMult);

  const wanted =
    activePages === undefined ? framesIn(cacheBytes, frameBytes) : activePages * sum(channels);
  const frameCount = Math.max(Math.min(wanted, Math.ceil(longest / frameSize), MAX_FRAMES), 1);
  if (frameCount * frameBytes > MAX_CACHE_BYTES) {
    const name = activePages === undefined ? 'cacheBytes' : 'activePages';
    throw outOfRange(name, 'a cache of at most 1,920 MiB', activePages ?? cacheBytes);
  }
  return {
    length,
    maxLength,
    cards,
    channels,
    pageSize,
    frameSize,
    frameCount,
    shared,
    lowLatency,
    maxPendingCalls,
  };
}

/** The most elements that a resizable array could have, on cards of any size. */
export function longestOf(maxLength: number, elementBytes: number): number {
  return Math.min(maxLength, MAX_LENGTH, Math.floor(MAX_BYTES / elementBytes));
}

function checkMaxLength(maxLength: unknown, length: number): number | undefined {
  if (maxLength === undefined || maxLength === Infinity) return maxLength;
  return checkInteger('maxLength', maxLength, length, Number.MAX_SAFE_INTEGER);
}

function optionalCount(name: string, value: unknown): number | undefined {
  return value === undefined ? undefined : checkInteger(name, value, 1, Number.MAX_SAFE_INTEGER);
}

/** A power of two, which makes the hit path's division a multiplication. */
function defaultPageSize(elementBytes: number, cacheBytes = DEFAULT_CACHE_BYTES): number {
  const pageBytes = Math.min(DEFAULT_PAGE_BYTES, cacheBytes / MIN_DEFAULT_FRAMES);
  return 2 ** Math.max(Math.floor(Math.log2(pageBytes / elementBytes)), 0);
}

function framesIn(cacheBytes: number | undefined, frameBytes: number): number {
  if (cacheBytes !== undefined) return Math.floor(cacheBytes / frameBytes);
  return Math.min(Math.floor(DEFAULT_CACHE_BYTES / frameBytes), MAX_DEFAULT_FRAMES);
}

function channelsOf(cards: readonly Card[], memMult: unknown = 'vram'): number[] {
  const channels = countChannels(cards, memMult);
  const total = sum(channels);
  if (total < 1 || total > MAX_CHANNELS) {
    throw outOfRange('memMult', `from 1 to ${MAX_CHANNELS} channels in all`, total);
  }
  return channels;
}

function countChannels(cards: readonly Card[], memMult: unknown): number[] {
  if (memMult === 'vram') return channelsByMemory(cards);
  if (memMult === 'bandwidth') return channelsByBandwidth(cards);
  if (!Array.isArray(memMult) || memMult.length !== cards.length) {
    const expected = `'vram', 'bandwidth' or a count for each of the ${cards.length} cards`;
    throw invalidArgument('memMult', expected, memMult);
  }
  return Array.from(memMult, (count, i) => checkInteger(`memMult[${i}]`, count, 0, MAX_CHANNELS));
}

function channelsByMemory(cards: readonly Card[]): number[] {
  const largest = cards.reduce((most, card) => Math.max(most, card.memoryBytes), 1);
  const steps = cards.map((card) => Math.round((VRAM_STEPS * card.memoryBytes) / largest) || 1);
  const common = steps.reduce(greatestCommonDivisor);
  return steps.map((count) => count / common);
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
