// The calls that leave the event loop free.
import { f64, type Records } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { expectValue } from '../../data/pattern';
import { onePerPage, randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import { type Streamed, watchingTheLoop } from '../../harness/loop-delay';
import type { Measurement, Suite } from '../../harness/suite';
import { medianOfAsync, secondsOfAsync } from '../../harness/timing';
import { formatBytes, GiB } from '../../internals';

const IN_FLIGHT = 1000;
const LONE_SAMPLES = 7;

async function manyLookups(bench: Bench): Promise<Measurement> {
  const { array, pattern } = bench.filled(Features, bench.fit(4 * GiB));
  const scores = new Float64Array(bench.count(200_000));
  const seconds = await medianOfAsync(3, async () => {
    const indices = randomIndices(scores.length, array.length);
    let next = 0;
    const client = async (): Promise<void> => {
      while (next < indices.length) {
        const at = next++;
        scores[at] = (await array.getAsync(indices[at])).score;
      }
    };
    const sample = await secondsOfAsync(() =>
      Promise.all(Array.from({ length: IN_FLIGHT }, client)),
    );
    indices.forEach((index, at) => expectValue(scores[at], pattern.get(index).score));
    return sample;
  });
  return { value: scores.length / seconds / 1e6, detail: formatBytes(array.byteLength) };
}

/** Timed as its ceiling is: the mean over a run of calls, and the median of several such runs. */
async function loneLookup(bench: Bench): Promise<Measurement> {
  const { array, pattern } = bench.filled(Features, bench.fit(GiB));
  const indices = onePerPage(array.length, array.pageSize);
  const calls = Math.min(bench.count(1000), Math.floor(indices.length / (LONE_SAMPLES + 1)));
  const scores = new Float64Array(calls * (LONE_SAMPLES + 1));
  const seconds = await medianOfAsync(LONE_SAMPLES, (sample) =>
    secondsOfAsync(async () => {
      for (let at = sample * calls; at < (sample + 1) * calls; at++) {
        scores[at] = (await array.getAsync(indices[at])).score;
      }
    }),
  );
  scores.forEach((score, at) => expectValue(score, pattern.get(indices[at]).score));
  return { value: (seconds * 1e6) / calls, reference: bench.ceiling.pageRead(Features.size) };
}

// One core can't compare bytes as fast as the link delivers them. So the timed passes touch both ends
// of each chunk, and every element is compared afterwards.
async function stream(bench: Bench): Promise<Record<'reading' | 'writing', Streamed>> {
  const { array, pattern } = bench.filled(f64, bench.fit(8 * GiB));
  const endsOf = (records: Records<number>): number[] => [...new Set([0, records.length - 1])];

  for await (const { start, records } of array.chunks()) pattern.verifyRange(start, records);
  const reading = await watchingTheLoop(array.byteLength, async () => {
    for await (const { start, records } of array.chunks()) {
      for (const at of endsOf(records)) expectValue(records.get(at), pattern.get(start + at));
    }
  });

  const negated: number[] = [];
  const writing = await watchingTheLoop(2 * array.byteLength, async () => {
    for await (const { start, records } of array.chunks({ mode: 'readwrite' })) {
      for (const at of endsOf(records)) {
        records.set(at, -records.get(at));
        negated.push(start + at);
      }
    }
    array.flush();
  });
  array.setMany(
    negated,
    Array.from(array.getMany(negated), (value) => -value),
  );
  pattern.verify(array);
  return { reading, writing };
}

export const asyncCalls: Suite = {
  id: 'async',
  title: 'Off the event loop',
  rows: [
    {
      id: 'async-lookups',
      title: 'getAsync of 64 B records, 1,000 in flight',
      unit: 'M/s',
      target: { atLeast: 1.5 },
      measure: manyLookups,
    },
    {
      id: 'async-lone',
      title: 'A lone getAsync that misses',
      unit: 'µs',
      target: { atMost: 50 },
      measure: loneLookup,
    },
    {
      id: 'chunks-read',
      title: 'chunks, reading',
      unit: 'GB/s',
      target: { atLeast: 0.9, relative: true },
      async measure(bench) {
        const { bytes, seconds } = (await bench.once(stream)).reading;
        const reference = bench.ceiling.rate('pinnedRead');
        return { value: bytes / seconds / 1e9, reference, detail: formatBytes(bytes) };
      },
    },
    {
      id: 'chunks-readwrite',
      title: 'chunks, reading and writing',
      unit: 'GB/s',
      target: { atLeast: 0.75, relative: true },
      async measure(bench) {
        const { bytes, seconds } = (await bench.once(stream)).writing;
        const reference = bench.ceiling.rate('pinnedBothWays');
        return { value: bytes / seconds / 1e9, reference, detail: 'both directions counted' };
      },
    },
    {
      id: 'chunks-delay',
      title: 'Event-loop delay meanwhile, p99',
      unit: 'ms',
      target: { atMost: 2 },
      async measure(bench) {
        const { reading, writing } = await bench.once(stream);
        const value = Math.max(reading.p99Millis, writing.p99Millis);
        return { value, detail: "the worse of the two passes; includes the sampling timer's 1 ms" };
      },
    },
  ],
};
