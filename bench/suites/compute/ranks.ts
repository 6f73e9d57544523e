// Pages and quantiles of random rows.
import { deepStrictEqual, ok } from 'node:assert';
import {
  arrayOf,
  f64,
  type Infer,
  type SelectOptions,
  struct,
  u32,
  type VirtualMultiArray,
} from 'virtual-multi-array';
import { SCRAMBLE } from '../../data/scramble';
import type { Bench } from '../../harness/bench';
import { type Measurement, Skip, type Suite } from '../../harness/suite';
import { timeCall } from '../../harness/timing';
import { formatNumber, GiB } from '../../internals';

const FRACTIONS = [0.01, 0.25, 0.5, 0.75, 0.99];
const PAGE_LENGTH = 100;

const Trip = struct({ fare: f64, city: u32, rest: arrayOf(u32, 13) });
type Trip = Infer<typeof Trip>;

/** A tenth of the trips. */
const SOME = { city: { lt: 100 } };
/** From 0 up to 100, with 53 random bits. */
const RANDOM_FARE = '((ulong)scramble(i) << 21 | scramble(~i) >> 11) * 0x1p-53 * 100';

async function generated<T>(
  bench: Bench,
  array: VirtualMultiArray<T>,
  code: string,
): Promise<VirtualMultiArray<T>> {
  if (bench.card.kind === 'host') throw new Skip('the host has no kernels');
  await array.transform(code, { prelude: SCRAMBLE }).catch((error) => {
    throw error.code === 'ERR_VMA_UNSUPPORTED' ? new Skip(error.message) : error;
  });
  return array;
}

function randomTrips(bench: Bench): Promise<VirtualMultiArray<Trip>> {
  const array = bench.array(Trip, bench.fit(8 * GiB, 1.2) / Trip.size);
  return generated(
    bench,
    array,
    `x.fare = ${RANDOM_FARE}; x.city = scramble(i + (1L << 40)) % 1000;`,
  );
}

async function besideCount(trips: VirtualMultiArray<Trip>, seconds: number): Promise<Measurement> {
  const count = (await timeCall(() => trips.count(SOME))) * 1e3;
  const detail = `${formatNumber(trips.length)} rows of ${Trip.size} B`;
  return { value: seconds * 1e3, reference: { name: 'count', value: count }, detail };
}

/** The page is right if its rows are in order, and counts of the fares around it agree. */
async function timeSelect(bench: Bench, offsetShare: number): Promise<Measurement> {
  const trips = await randomTrips(bench);
  const offset = Math.floor(offsetShare * (await trips.count(SOME)));
  const options: SelectOptions<Trip> = { where: SOME, orderBy: 'fare', descending: true, offset };
  const seconds = await timeCall(() => trips.select(options));

  const { indices, records } = await trips.select(options);
  deepStrictEqual(records.toArray(), trips.getMany(indices).toArray());
  const fares = records.toArray().map(({ fare }) => fare);
  ok(fares.every((fare, n) => n === 0 || fare < fares[n - 1]));
  const around = [{ gt: fares[0] }, { gte: fares[PAGE_LENGTH - 1] }];
  const counts = await Promise.all(around.map((fare) => trips.count({ ...SOME, fare })));
  deepStrictEqual(counts, [offset, offset + PAGE_LENGTH]);
  return besideCount(trips, seconds);
}

/** Each quantile must have as many values below it as its fraction says. */
async function timeQuantiles(
  length: number,
  ask: () => Promise<number[]>,
  count: (bound: { lt: number } | { lte: number }) => Promise<number>,
): Promise<number> {
  const seconds = await timeCall(ask);
  for (const [n, value] of (await ask()).entries()) {
    const place = FRACTIONS[n] * (length - 1);
    const [below, upTo] = [await count({ lt: value }), await count({ lte: value })];
    ok(below <= Math.ceil(place) && upTo > Math.floor(place), `${value} is not at ${FRACTIONS[n]}`);
  }
  return seconds;
}

async function bareQuantiles(bench: Bench, value: string): Promise<Measurement> {
  const array = await generated(
    bench,
    bench.array(f64, bench.fit(GiB, 16) / f64.size),
    `x = ${value};`,
  );
  const seconds = await timeQuantiles(
    array.length,
    () => array.quantiles(FRACTIONS),
    (bound) => array.count(bound),
  );
  return { value: seconds * 1e3, detail: `${formatNumber(array.length)} values` };
}

async function fieldQuantiles(bench: Bench): Promise<Measurement> {
  const trips = await randomTrips(bench);
  const seconds = await timeQuantiles(
    trips.length,
    () => trips.quantiles(FRACTIONS, { field: 'fare' }),
    (fare) => trips.count({ fare }),
  );
  return besideCount(trips, seconds);
}

export const ranks: Suite = {
  id: 'ranks',
  title: 'Pages and quantiles',
  rows: [
    {
      id: 'select',
      title: 'select of 100, with where and orderBy',
      unit: 'ms',
      target: { atMost: 1.5, relative: true },
      measure: (bench) => timeSelect(bench, 0),
    },
    {
      id: 'select-deep',
      title: 'The same from the middle of the matches',
      unit: 'ms',
      measure: (bench) => timeSelect(bench, 0.5),
    },
    {
      id: 'quantiles',
      title: 'Five quantiles of bare f64',
      unit: 'ms',
      target: { atMost: 4 },
      measure: (bench) => bareQuantiles(bench, RANDOM_FARE),
    },
    {
      id: 'quantiles-ties',
      title: 'The same with 20 distinct values',
      unit: 'ms',
      measure: (bench) => bareQuantiles(bench, 'scramble(i) % 20 / 10.0'),
    },
    {
      id: 'quantiles-field',
      title: 'Five quantiles of a field',
      unit: 'ms',
      measure: fieldQuantiles,
    },
  ],
};
