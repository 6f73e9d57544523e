// Times every operation over a grid, and names the points at which it falls off a cliff: where a byte
// takes over twice as long as at the next smaller length, or where several cards take longer than one
// by more than four trips of the data over the link and back.
import { deepStrictEqual } from 'node:assert';
import { PcieBandwidthBenchmarker, VirtualMultiArray } from 'virtual-multi-array';
import type { Bench } from '../../harness/bench';
import { type Measurement, Skip, type Suite } from '../../harness/suite';
import { secondsOfAsync } from '../../harness/timing';
import { formatBytes, formatNumber, GiB, KiB } from '../../internals';
import { KEYS, lengthsFor, placementOf, type Point, SHARES, TYPES, writeKeys } from './grid';
import { type Operation, OPERATIONS } from './operations';

const MOST_GROWTH = 2;
const MOST_TRIPS = 4;
/** A point's time is the least of so many calls, or of fewer once they have taken this long. */
const SAMPLES = { count: 4, seconds: 0.02 };
const SAMPLED_ELEMENTS = 64;
const CACHE_BYTES = 256 * KiB;

interface Timing {
  seconds: number;
  answer: unknown;
}

type Place = Omit<Point, 'array'> & { length: number };

/** Gives the seconds that so many bytes take to the host and back. */
function measureTrip(bench: Bench): (bytes: number) => number {
  const [link] = new PcieBandwidthBenchmarker({ cards: [bench.card] }).measure();
  const perByte = 1 / link.readBytesPerSecond + 1 / link.writeBytesPerSecond;
  return (bytes) => bytes * perByte + (2 * link.latencyMicros) / 1e6;
}

/** An array stands for its length and some of its elements. */
function summarize(answer: unknown): unknown {
  if (!(answer instanceof VirtualMultiArray)) return answer;
  const count = Math.min(answer.length, SAMPLED_ELEMENTS);
  const indices = Array.from({ length: count }, (_, n) =>
    Math.floor(((n + 0.9) * answer.length) / count),
  );
  return [answer.length, Buffer.from(answer.getMany(indices).bytes)];
}

async function time(
  bench: Bench,
  operation: Operation,
  place: Place,
  shares: number[],
): Promise<Timing> {
  const arrays: VirtualMultiArray<unknown>[] = [];
  function make(memMult: number[]): VirtualMultiArray<unknown> {
    const options = { ...placementOf(bench.card, memMult), cacheBytes: CACHE_BYTES };
    arrays.push(new VirtualMultiArray(place.type.codec, place.length, options));
    return arrays[arrays.length - 1];
  }
  try {
    const point = { ...place, array: make(shares) };
    await writeKeys(point);
    const call = operation.prepare(point, () => make(shares.map((share, n) => share + n)));
    const timing: Timing = { seconds: Infinity, answer: undefined };
    // The first call may have had to compile, so it is never the only one.
    for (let calls = 1; calls <= SAMPLES.count; calls++) {
      if (calls > 1 && operation.changesArray) await writeKeys(point);
      let answer: unknown;
      const seconds = await secondsOfAsync(async () => (answer = await call()));
      timing.seconds = Math.min(timing.seconds, seconds);
      if (calls === 1) timing.answer = summarize(operation.changesArray ? point.array : answer);
      if (answer instanceof VirtualMultiArray) answer.close();
      if (calls > 1 && calls * timing.seconds > SAMPLES.seconds) break;
    }
    return timing;
  } finally {
    for (const array of arrays) array.close();
  }
}

/** The cliffs of one type and order of keys, each as a sentence. */
async function* cliffsAlong(
  bench: Bench,
  operation: Operation,
  line: Omit<Point, 'array'>,
  lengths: number[],
): AsyncGenerator<string> {
  const { type, keys } = line;
  const millis = ({ seconds }: Timing): string => `${formatNumber(seconds * 1e3)} ms`;
  let shorter: { length: number; timings: Timing[] } | undefined;
  for (const length of lengths) {
    const timings: Timing[] = [];
    for (const [n, shares] of SHARES.entries()) {
      const timing = await time(bench, operation, { ...line, length }, shares);
      timings.push(timing);
      const name = `${formatNumber(length)} ${keys} ${type.name}, ${n + 1} card(s)`;
      deepStrictEqual(timing.answer, timings[0].answer, `${name}: the answer is not one card's`);

      const before = shorter?.timings[n];
      if (
        shorter &&
        before &&
        timing.seconds / length > (MOST_GROWTH * before.seconds) / shorter.length
      ) {
        yield `${name}: ${millis(timing)}, and ${millis(before)} for ${formatNumber(shorter.length)}`;
      }
      const trip = bench.once(measureTrip)(length * type.codec.size);
      if (timing.seconds - timings[0].seconds > MOST_TRIPS * trip) {
        yield `${name}: ${millis(timing)}, and ${millis(timings[0])} on one`;
      }
    }
    shorter = { length, timings };
  }
}

async function findCliffs(
  bench: Bench,
  operation: Operation,
  mostBytes: number,
): Promise<Measurement> {
  if (bench.card.kind === 'host') throw new Skip('the keys are made by a kernel');
  const all = TYPES.flatMap((type) => KEYS.map((keys) => ({ type, keys }))).filter(
    (line) => operation.suits?.(line) ?? true,
  );
  const quickType = all.find(({ type }) => type.keyType === 'u32')?.type;
  const lines = all.filter(({ type }) => !bench.quick || type === quickType);
  const cliffs: string[] = [];
  let points = 0;
  for (const [n, line] of lines.entries()) {
    bench.progress(n / lines.length);
    const lengths = lengthsFor(line.type, mostBytes).filter(
      (it) => it <= (operation.mostLength ?? it),
    );
    for await (const cliff of cliffsAlong(bench, operation, line, lengths)) cliffs.push(cliff);
    points += lengths.length * SHARES.length;
  }
  const extent = `of ${points} points, up to ${formatBytes(mostBytes)}`;
  return { value: cliffs.length, detail: [extent, ...cliffs].join('\n      ') };
}

function suiteUpTo(id: string, title: string, bytes: number): Suite {
  const rows = OPERATIONS.map((operation) => ({
    id: `${id}-${operation.name}`,
    title: operation.name,
    unit: 'cliffs',
    target: { atMost: 0 },
    // Beside the array there is room for a result or an input, and for scratch memory.
    measure: (bench: Bench) => findCliffs(bench, operation, bench.fit(bytes, 4)),
  }));
  return { id, title, extra: 'on request', rows };
}

export const cliffs = suiteUpTo('cliffs', 'Cliffs, up to 1 GiB', GiB);
export const largeCliffs = suiteUpTo(
  'cliffs-large',
  'Cliffs, up to what the card holds',
  1024 * GiB,
);
