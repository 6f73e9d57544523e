// Times every operation over a grid, and names the points at which it falls off a cliff: where a byte
// takes over twice as long as at the next smaller length, or where several cards take longer than one
// by more than four trips of the data over the link and back.
import { deepStrictEqual } from 'node:assert';
import { PcieBandwidthBenchmarker, VirtualMultiArray } from 'virtual-multi-array';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { secondsOfAsync } from '../../harness/timing';
import { formatBytes, formatNumber, GiB, KiB } from '../../internals';
import {
  lengthsFor,
  type Line,
  LINES,
  nameOf,
  placementOf,
  type Point,
  SHARES,
  writeKeys,
} from './grid';
import { type Operation, OPERATIONS } from './operations';

const MOST_GROWTH = 2;
const MOST_TRIPS = 4;
/** A point's time is the least of so many calls, or of fewer once they have taken this long. */
const SAMPLES = { count: 4, seconds: 0.02 };
const SAMPLED_ELEMENTS = 64;
const CACHE_BYTES = 256 * KiB;
/** Every operation suits it. */
const QUICK_TYPE = '12 B';

interface Timing {
  length: number;
  seconds: number;
  answer: unknown;
}

type Timings = Map<Operation, Timing>;
type Place = Line & { length: number };

/** What one row covers of the grid. */
interface Part {
  operations: readonly Operation[];
  lines: readonly Line[];
  bytes: number;
}

interface Findings {
  points: number;
  /** A sentence for each. */
  cliffs: string[];
}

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
  operation: Operation,
  point: Point,
  makeAnother: () => VirtualMultiArray<unknown>,
): Promise<Timing> {
  let other: VirtualMultiArray<unknown> | undefined;
  try {
    const call = operation.prepare(point, () => (other = makeAnother()));
    const timing: Timing = { length: point.array.length, seconds: Infinity, answer: undefined };
    // The first call may have had to compile, so it is never the only one.
    for (let calls = 1; calls <= SAMPLES.count; calls++) {
      let answer: unknown;
      const seconds = await secondsOfAsync(async () => (answer = await call()));
      timing.seconds = Math.min(timing.seconds, seconds);
      if (calls === 1) timing.answer = summarize(operation.changesArray ? point.array : answer);
      if (answer instanceof VirtualMultiArray) answer.close();
      if (operation.changesArray) await writeKeys(point);
      if (calls > 1 && calls * timing.seconds > SAMPLES.seconds) break;
    }
    return timing;
  } finally {
    other?.close();
  }
}

/** All operations share one array, since a large one takes longer to make than to query. */
async function timeAll(
  bench: Bench,
  operations: readonly Operation[],
  place: Place,
  shares: number[],
): Promise<Timings> {
  function make(memMult: number[]): VirtualMultiArray<unknown> {
    const options = { ...placementOf(bench.card, memMult), cacheBytes: CACHE_BYTES };
    return new VirtualMultiArray(place.type.codec, place.length, options);
  }
  const makeAnother = (): VirtualMultiArray<unknown> => make(shares.map((share, n) => share + n));

  using array = make(shares);
  const point = { ...place, array };
  await writeKeys(point);
  const timings: Timings = new Map();
  for (const operation of operations) {
    timings.set(operation, await time(operation, point, makeAnother));
  }
  return timings;
}

/** `onOne` is of the same point on one card, and `shorter` of the length before on the same cards. */
function* cliffsAt(
  name: string,
  timing: Timing,
  { onOne, shorter, tripSeconds }: { onOne: Timing; shorter?: Timing; tripSeconds: number },
): Generator<string> {
  const millis = ({ seconds }: Timing): string => `${formatNumber(seconds * 1e3)} ms`;
  const perElement = ({ seconds, length }: Timing): number => seconds / length;
  deepStrictEqual(timing.answer, onOne.answer, `${name}: the answer is not one card's`);
  if (shorter && perElement(timing) > MOST_GROWTH * perElement(shorter)) {
    yield `${name}: ${millis(timing)}, and ${millis(shorter)} for ${formatNumber(shorter.length)}`;
  }
  if (timing.seconds - onOne.seconds > MOST_TRIPS * tripSeconds) {
    yield `${name}: ${millis(timing)}, and ${millis(onOne)} on one`;
  }
}

async function findAlong(
  bench: Bench,
  operations: readonly Operation[],
  line: Line,
  mostBytes: number,
): Promise<Findings> {
  const findings: Findings = { points: 0, cliffs: [] };
  let shorter: Timings[] = [];
  for (const length of lengthsFor(line.type, mostBytes)) {
    const suited = operations.filter(
      ({ suits, mostLength }) => (suits?.(line) ?? true) && length <= (mostLength ?? length),
    );
    if (suited.length === 0) break;
    const tripSeconds = bench.once(measureTrip)(length * line.type.codec.size);
    const byCards: Timings[] = [];
    for (const [n, shares] of SHARES.entries()) {
      bench.progress();
      byCards.push(await timeAll(bench, suited, { ...line, length }, shares));
      for (const [operation, timing] of byCards[n]) {
        const name = `${operation.name} of ${formatNumber(length)} ${nameOf(line)}, ${n + 1} card(s)`;
        const onOne = byCards[0].get(operation) as Timing;
        const others = { onOne, shorter: shorter[n]?.get(operation), tripSeconds };
        findings.cliffs.push(...cliffsAt(name, timing, others));
        findings.points++;
      }
    }
    shorter = byCards;
  }
  return findings;
}

async function findCliffs(bench: Bench, { operations, lines, bytes }: Part): Promise<Measurement> {
  if (bench.card.kind === 'host') throw new Skip('the keys are made by a kernel');
  // Beside the array there is room for a result or an input, and for scratch memory.
  const mostBytes = bench.fit(bytes, 4);
  const all: Findings[] = [];
  for (const line of lines) {
    if (bench.quick && line.type.name !== QUICK_TYPE) continue;
    all.push(await findAlong(bench, operations, line, mostBytes));
  }
  const points = all.reduce((sum, it) => sum + it.points, 0);
  if (points === 0) throw new Skip(`--quick takes only rows of ${QUICK_TYPE}`);
  const found = all.flatMap((it) => it.cliffs);
  const extent = `of ${points} points, up to ${formatBytes(mostBytes)}`;
  return { value: found.length, detail: [extent, ...found].join('\n      ') };
}

function rowOf(suite: string, title: string, part: Part): Row {
  return {
    id: `${suite}-${title.replaceAll(' ', '-')}`,
    title,
    unit: 'cliffs',
    target: { atMost: 0 },
    measure: (bench) => findCliffs(bench, part),
  };
}

export const cliffs: Suite = {
  id: 'cliffs',
  title: 'Cliffs, up to 1 GiB',
  extra: 'on request',
  rows: OPERATIONS.map((operation) =>
    rowOf('cliffs', operation.name, { operations: [operation], lines: LINES, bytes: GiB }),
  ),
};

export const largeCliffs: Suite = {
  id: 'cliffs-large',
  title: 'Cliffs, up to what the card holds',
  extra: 'on request',
  rows: LINES.map((line) =>
    rowOf('cliffs-large', nameOf(line), {
      operations: OPERATIONS,
      lines: [line],
      bytes: 1024 * GiB,
    }),
  ),
};
