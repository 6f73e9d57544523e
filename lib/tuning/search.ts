// The tuner's search. It varies one option at a time, starting from the fastest setting so far, and
// at the end times the few fastest settings again.
import type { Setting } from './trial';

/** The values that each setting may take. Page sizes ascend; the largest cache comes first. */
export interface Space {
  pageSizes: readonly number[];
  cacheSizes: readonly number[];
  memMults: readonly (readonly number[])[];
  /** Whether an array can be made with this setting, within the RAM budget. */
  allows(setting: Setting): boolean;
}

export interface Timed {
  setting: Setting;
  nanos: number;
}

const FINALISTS = 3;
const FINAL_ROUNDS = 6;

/** Always times `first`. It stops trying other settings once `timeIsUp` returns true. */
export async function search(
  space: Space,
  first: Setting,
  trial: (setting: Setting) => Promise<number>,
  timeIsUp: () => boolean,
): Promise<{ best: Timed; first: Timed }> {
  await trial(first); // Compiles the code, which would otherwise count against one candidate.
  const firstTimed = { setting: first, nanos: await trial(first) };
  const tried: Timed[] = [firstTimed];

  const vary = async (changes: Partial<Setting>[]): Promise<void> => {
    const base = tried[0].setting;
    for (const change of changes) {
      const setting = { ...base, ...change };
      if (timeIsUp() || !space.allows(setting)) continue;
      if (tried.some((other) => isSame(other.setting, setting))) continue;
      tried.push({ setting, nanos: await trial(setting) });
    }
    tried.sort(byTime);
  };
  const { pageSizes, cacheSizes, memMults } = space;
  // A new page size keeps the fastest setting's cache size if `space` allows the pair. Otherwise it
  // gets the largest cache that is allowed.
  const withPage = (pageSize: number): Partial<Setting> => {
    const leader = tried[0].setting;
    const suits = (cacheBytes: number): boolean =>
      space.allows({ ...leader, pageSize, cacheBytes });
    return { pageSize, cacheBytes: [leader.cacheBytes, ...cacheSizes].find(suits) ?? 0 };
  };
  const withPages = (sizes: readonly number[]): Promise<void> => vary(sizes.map(withPage));

  await withPages(pageSizes.filter((_, rank) => rank % 2 === 0));
  await vary(memMults.map((memMult) => ({ memMult })));
  await vary(cacheSizes.map((cacheBytes) => ({ cacheBytes })));
  const rank = pageSizes.indexOf(tried[0].setting.pageSize);
  await withPages(pageSizes.slice(Math.max(0, rank - 2), rank + 3));

  // The best of many noisy trials is often just the luckiest, so the fastest few run again.
  const finalists = tried
    .slice(0, FINALISTS)
    .map(({ setting, nanos }) => ({ setting, times: [nanos] }));
  for (let round = 0; round < FINAL_ROUNDS && finalists.length > 1 && !timeIsUp(); round++) {
    for (const { setting, times } of finalists) times.push(await trial(setting));
  }
  const [best] = finalists
    .map(({ setting, times }) => ({
      setting,
      nanos: times.sort((a, b) => a - b)[times.length >> 1],
    }))
    .sort(byTime);
  return { best, first: isSame(best.setting, first) ? best : firstTimed };
}

function byTime(a: Timed, b: Timed): number {
  return a.nanos - b.nanos;
}

function isSame(a: Setting, b: Setting): boolean {
  return (
    a.pageSize === b.pageSize &&
    a.cacheBytes === b.cacheBytes &&
    String(a.memMult) === String(b.memMult)
  );
}
