// Compares the tuner's answer with the best of every setting that it could have chosen.
import { f64, tune } from 'virtual-multi-array';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { median, secondsOfAsync } from '../../harness/timing';
import {
  type AccessPattern,
  formatBytes,
  formatNumber,
  GiB,
  planTuning,
  runTrial,
  type Setting,
} from '../../internals';
import { timeAccesses } from './timed-accesses';

const PATTERNS: Record<string, AccessPattern> = {
  sequential: 'sequential',
  random: 'random',
  stride: { stride: 1000 },
};

const FINALISTS = 2;
const ROUNDS = 3;

function describe({ pageSize, cacheBytes }: Setting): string {
  return `pages of ${formatBytes(pageSize * f64.size)}, cache of ${formatBytes(cacheBytes)}`;
}

async function compare(bench: Bench, pattern: AccessPattern): Promise<Measurement> {
  if (bench.quick) throw new Skip('a full sweep has no quick form');
  const length = bench.fit(4 * GiB, 2) / f64.size;
  const options = { pattern, cards: [bench.card] };
  const { workload, space, untuned } = planTuning(f64, length, options);
  let tuned = untuned;
  const seconds = await secondsOfAsync(async () => {
    // `tune` gives every member of a setting, though its type leaves them optional.
    tuned = (await tune(f64, length, options)) as Setting;
  });

  const all = space.pageSizes
    .flatMap((pageSize) =>
      space.cacheSizes.map((cacheBytes) => ({ ...untuned, pageSize, cacheBytes })),
    )
    .filter(space.allows);
  const swept: { setting: Setting; nanos: number }[] = [];
  for (const setting of all) {
    bench.progress(swept.length / all.length);
    swept.push({ setting, nanos: await runTrial(workload, setting) });
  }

  // The winner of a sweep is partly lucky, so the figures come from new timings, taken in turns.
  const leaders = swept.sort((a, b) => a.nanos - b.nanos).slice(0, FINALISTS);
  const contenders = [tuned, untuned, ...leaders.map(({ setting }) => setting)];
  const times = contenders.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, setting] of contenders.entries()) {
      times[at].push(timeAccesses(bench, length, pattern, setting));
    }
  }
  const [value, byDefault, ...rivals] = times.map(median);
  const best = Math.min(...rivals);
  return {
    value,
    reference: { name: `best of ${all.length}`, value: best },
    detail:
      `chose ${describe(tuned)} in ${formatNumber(seconds)} s; ` +
      `the sweep, ${describe(leaders[rivals.indexOf(best)].setting)}; ` +
      `untuned, ${formatNumber(byDefault)} ns`,
  };
}

function row([name, pattern]: [string, AccessPattern]): Row {
  return {
    id: `tune-${name}`,
    title: `Tuned for ${typeof pattern === 'string' ? `${name} access` : `a stride of ${pattern.stride}`}`,
    unit: 'ns',
    target: { atMost: 1.1, relative: true },
    measure: (bench) => compare(bench, pattern),
  };
}

export const tuning: Suite = {
  id: 'tuning',
  title: 'The tuner and a full sweep',
  extra: 'on request',
  rows: Object.entries(PATTERNS).map(row),
};
