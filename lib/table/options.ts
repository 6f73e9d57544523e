// Checks a table's options, and works out the array that holds its rows.
import { type ArrayOptions, resolveOptions } from '../array/options';
import { checkBoolean, checkInteger, checkOptions } from '../checks';
import type { Codec } from '../codec/codec';
import { codedError, invalidArgument } from '../errors';
import { chooseKey, type KeyField } from './key';

export interface TableOptions<K> extends Pick<
  ArrayOptions,
  'cards' | 'memMult' | 'shared' | 'lowLatency' | 'maxPendingCalls'
> {
  /** An integer, `utf8`, `bytes` or `enumOf` field of at most 256 bytes. Every value is valid. */
  key: K;
  /** Rows to take VRAM for now. The table grows past it by itself, and never drops a row. */
  capacity?: number;
}

export interface TableSettings {
  key: KeyField;
  lowLatency: boolean;
  /** The first length and the options of the rows' array. */
  length: number;
  rows: ArrayOptions;
}

/** native/table/buckets.h has the same limits. */
const MAX_ROWS_PER_CARD = 4e9;
const MAX_ROW_BYTES = 512 * 1024;
const PAGE_BYTES = 16 * 1024;
const KEYS = [
  'key',
  'capacity',
  'cards',
  'memMult',
  'shared',
  'lowLatency',
  'maxPendingCalls',
] as const;

export function resolveTableOptions(
  codec: Codec<unknown>,
  given: TableOptions<unknown>,
): TableSettings {
  if (given === undefined) throw invalidArgument('options', 'an object with a key', given);
  const { key: path, capacity = 0, lowLatency, ...rest } = checkOptions('options', given, KEYS);
  const key = chooseKey(codec, path);
  if (codec.size > MAX_ROW_BYTES) {
    const message = `A table's row takes at most ${MAX_ROW_BYTES} bytes, not ${codec.size}`;
    throw codedError('ERR_VMA_OUT_OF_RANGE', message);
  }
  const { cards, channels, shared, maxPendingCalls } = resolveOptions(codec.size, 0, rest);
  const total = channels.reduce((sum, count) => sum + count);
  const most = Math.floor((MAX_ROWS_PER_CARD * total) / Math.max(...channels));
  checkInteger('capacity', capacity, 0, most);
  const layout = rowsOptions(codec.size);
  return {
    key,
    lowLatency: checkBoolean('lowLatency', lowLatency, false),
    length: Math.max(lengthFor(capacity, channels, layout.pageSize), 1),
    rows: { ...layout, cards, memMult: channels, shared, maxPendingCalls },
  };
}

/** Rows are never cached, so the cache gets the least that it takes. */
export function rowsOptions(rowBytes: number): ArrayOptions & { pageSize: number } {
  return { maxLength: Infinity, pageSize: Math.ceil(PAGE_BYTES / rowBytes), cacheBytes: 1 };
}

/**
 * Keys go to cards at random. So each channel gets room for its mean share and for six standard
 * deviations of the smallest card's, which hardly ever are exceeded.
 */
function lengthFor(capacity: number, channels: readonly number[], pageSize: number): number {
  const used = channels.filter((count) => count > 0);
  if (used.length === 1) return capacity;
  const total = used.reduce((sum, count) => sum + count);
  const mean = capacity / total;
  const room = mean + 6 * Math.sqrt(mean / Math.min(...used));
  return Math.ceil(room / pageSize) * pageSize * total;
}
