// The C++ VirtualMultiArray's own benchmark: random `set` and `get` of very large
// and very small elements, from more and more threads.
import { elementOf } from '../../data/element';
import { Pattern } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import type { Row, Suite } from '../../harness/suite';
import { formatBytes, GiB, KiB } from '../../internals';
import { WorkerPool } from './worker-pool';

const THREADS = [1, 2, 4, 8, 16, 32, 64];
const SIZES = [512 * KiB, 8];
const CALLS = ['set', 'get'] as const;

type Call = (typeof CALLS)[number];

function idOf(size: number, call: Call, threads: number): string {
  return `threads-${call}-${size}-${threads}`;
}

/** All rows at once, since starting the threads takes longer than any of them. */
async function experiment(bench: Bench): Promise<Map<string, number>> {
  const rates = new Map<string, number>();
  const pool = new WorkerPool(bench);
  for (const size of SIZES) {
    const codec = elementOf(size);
    using array = bench.array(codec, bench.fit(4 * GiB) / size, { shared: true });
    for (const kind of CALLS) {
      let pattern = Pattern.random(codec, array.length);
      if (kind === 'get') pattern.writeTo(array);
      for (const threads of THREADS) {
        // New values each time, or the check of a `set` would pass on those of the run before.
        if (kind === 'set') pattern = Pattern.random(codec, array.length);
        const task = { kind, handle: array.share(), elementBytes: size, pattern: pattern.data };
        bench.progress(rates.size / (SIZES.length * CALLS.length * THREADS.length));
        rates.set(idOf(size, kind, threads), await pool.rate(threads, task));
      }
    }
  }
  return rates;
}

function row(size: number, call: Call, threads: number): Row {
  const id = idOf(size, call, threads);
  return {
    id,
    title: `Random ${call} of ${formatBytes(size)}, ${threads} thread${threads > 1 ? 's' : ''}`,
    unit: 'µs',
    point: { series: call, x: threads, bytes: size },
    measure: async (bench) => ({ value: 1e6 / ((await bench.once(experiment)).get(id) ?? NaN) }),
  };
}

export const threads: Suite = {
  id: 'threads',
  title: 'By threads: time per call, all together',
  extra: 'report',
  rows: SIZES.flatMap((size) =>
    CALLS.flatMap((call) => THREADS.map((count) => row(size, call, count))),
  ),
};
