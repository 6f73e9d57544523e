// One call at a time, on an array that has nothing else to do.
import { u32, type VirtualMultiArray } from 'virtual-multi-array';
import { elementOf } from '../../data/element';
import { Features } from '../../data/features';
import { expectValue } from '../../data/pattern';
import { onePerPage } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Row, Suite } from '../../harness/suite';
import { medianOfAsync, secondsOfAsync, warmUpCall } from '../../harness/timing';
import { GiB, KiB } from '../../internals';
import { WorkerPool } from '../threads/worker-pool';

const SAMPLES = 7;
const BLOCK_BYTES = 512 * KiB;
const THREADS = [1, 4, 8, 16];

type Read = (array: VirtualMultiArray<Features>, index: number) => Features | Promise<Features>;

/** Timed as its ceiling is: the mean over a run of calls, and the median of several such runs. */
async function lowLatency(bench: Bench, read: Read): Promise<Measurement> {
  const { array, pattern } = bench.filled(Features, bench.fit(2 * GiB), { lowLatency: true });
  const indices = onePerPage(array.length, array.pageSize);
  const calls = Math.min(bench.count(2000), Math.floor(indices.length / (SAMPLES + 1)));
  const scores = new Float64Array(calls * (SAMPLES + 1));
  const seconds = await medianOfAsync(SAMPLES, (sample) =>
    secondsOfAsync(async () => {
      for (let at = sample * calls; at < (sample + 1) * calls; at++) {
        const result = read(array, indices[at]);
        scores[at] = (result instanceof Promise ? await result : result).score;
      }
    }),
  );
  scores.forEach((score, at) => expectValue(score, pattern.get(indices[at]).score));
  return { value: (seconds * 1e6) / calls, reference: bench.ceiling.pageRead(Features.size) };
}

function lowLatencyRow(id: string, call: string, atMost: number, read: Read): Row {
  return {
    id: `low-latency-${id}`,
    title: `With lowLatency: ${call}`,
    unit: 'µs',
    target: { atMost, relative: true },
    measure: (bench) => lowLatency(bench, read),
  };
}

/** In GB/s, for each number of threads. */
async function largeElements(bench: Bench): Promise<number[]> {
  const { array, pattern } = bench.filled(elementOf(BLOCK_BYTES), bench.fit(4 * GiB), {
    shared: true,
  });
  const pool = new WorkerPool(bench);
  const task = {
    kind: 'get',
    handle: array.share(),
    elementBytes: BLOCK_BYTES,
    pattern: pattern.data,
  } as const;
  const rates: number[] = [];
  for (const threads of THREADS) rates.push(((await pool.rate(threads, task)) * BLOCK_BYTES) / 1e9);
  return rates;
}

async function shortCount(bench: Bench): Promise<Measurement> {
  const { array, pattern } = bench.filled(u32, 1024 * u32.size);
  const bound = pattern.get(0);
  const expected = [...pattern.pool.subarray(0, array.length)].filter((it) => it < bound).length;
  const calls = bench.count(500);
  const count = async (): Promise<void> => expectValue(await array.count({ lt: bound }), expected);
  await warmUpCall(count);
  const seconds = await medianOfAsync(SAMPLES, () =>
    secondsOfAsync(async () => {
      for (let call = 0; call < calls; call++) await count();
    }),
  );
  return { value: (seconds * 1e6) / calls };
}

export const loneCalls: Suite = {
  id: 'lone',
  title: 'One call at a time',
  rows: [
    lowLatencyRow('uncached', 'getUncached', 0.6, (array, index) => array.getUncached(index)),
    lowLatencyRow('miss', 'a get that misses', 0.9, (array, index) => array.get(index)),
    lowLatencyRow('async', 'getAsync', 2, (array, index) => array.getAsync(index)),
    {
      id: 'count-short',
      title: 'count of 1,024 elements',
      unit: 'µs',
      target: { atMost: 35 },
      measure: shortCount,
    },
    {
      id: 'large-get',
      title: 'Random get of 512 KiB, one thread',
      unit: 'GB/s',
      target: { atLeast: 5.5 },
      measure: async (bench) => ({ value: (await bench.once(largeElements))[0] }),
    },
    {
      id: 'large-get-threads',
      title: 'The same with the best number of threads',
      unit: 'GB/s',
      target: { atLeast: 25 },
      async measure(bench) {
        const rates = await bench.once(largeElements);
        const detail = rates.map((rate, n) => `${THREADS[n]}: ${rate.toFixed(1)}`).join(', ');
        return { value: Math.max(...rates), detail };
      },
    },
  ],
};
