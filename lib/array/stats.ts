import type { ArrayCore } from './core';
import { hitRatioOf, hitsIn } from './cache/hit-counts';

export interface Stats {
  /** This thread's accesses that found their page in the cache, or on its way there. */
  hits: number;
  misses: number;
  /** hits / (hits + misses), and 0 before the first access. */
  hitRatio: number;
  evictions: number;
  bytesToCards: number;
  bytesFromCards: number;
  cacheBytes: number;
  /** This thread's async calls that have not ended. */
  pendingCalls: number;
  cards: { name: string; residentBytes: number; bytesTo: number; bytesFrom: number }[];
}

export function statsOf<T>(core: ArrayCore<T>): Stats {
  core.schedule.checkOpen();
  const { misses, evictions, shards, ...native } = core.addon.counters(core.handle);
  const hits = native.hits + hitsIn(core.gauges);
  return {
    hits,
    misses,
    hitRatio: hitRatioOf(hits, misses),
    evictions,
    bytesToCards: shards.reduce((total, shard) => total + shard.bytesTo, 0),
    bytesFromCards: shards.reduce((total, shard) => total + shard.bytesFrom, 0),
    cacheBytes: core.table.frameCount * core.frameSize * core.elementBytes,
    pendingCalls: core.schedule.pendingCalls,
    cards: shards.map((shard, i) => ({ name: core.cards[i].name, ...shard })),
  };
}
