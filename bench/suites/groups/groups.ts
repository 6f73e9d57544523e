// groupBy and countDistinct over rows of 64 bytes, beside a count of the same rows.
import { deepStrictEqual, strictEqual } from 'node:assert';
import {
  bytes,
  f32,
  type Infer,
  struct,
  u32,
  u64,
  utf8,
  type VirtualMultiArray,
} from 'virtual-multi-array';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { secondsOfAsync, timeCall } from '../../harness/timing';
import { formatNumber, GiB } from '../../internals';
import { draw, DRAW_PRELUDE, numberOfId } from './draws';

const Sale = struct({
  shop: u32,
  units: u32,
  price: f32,
  name: utf8(12),
  id: u64,
  rest: bytes(32),
});
type Sales = VirtualMultiArray<Infer<typeof Sale>>;

interface Keys {
  groups: number;
  /** The share of the rows that are in group 0, besides its own. */
  skew?: number;
  by?: 'shop' | 'name';
}

const AGGREGATES = { n: 'count', units: { sum: 'units' }, price: { mean: 'price' } } as const;
/** From so many groups on, only the first few are asked for. */
const MANY_GROUPS = 1e7;
const LIMIT = 10;

/** The prices are multiples of 2^-8, so their sums are exact in any order. */
const FILL = `
  x.shop = draw(i, 0) < hot ? 0 : draw(i, 1) % groups;
  x.units = draw(i, 2) >> 25;
  x.price = (draw(i, 2) & 0xFFFF) / 256.0f;
  x.id = x.shop * 0x9E3779B97F4A7C15UL;
  write_id(x.name, 10, x.shop);`;

const hotBelow = ({ skew = 0 }: Keys): number => Math.floor(skew * 2 ** 32);

function shopOf(index: number, hot: number, groups: number): number {
  return hot > 0 && draw(index, 0) < hot ? 0 : draw(index, 1) % groups;
}

async function salesWith(bench: Bench, keys: Keys): Promise<Sales> {
  if (bench.card.kind === 'host') throw new Skip('a kernel makes the rows');
  const sales = bench.array(Sale, bench.fit(8 * GiB, 4) / Sale.size);
  const params = {
    groups: { type: u32, value: keys.groups },
    hot: { type: u32, value: hotBelow(keys) },
  };
  await sales.transform(FILL, { prelude: DRAW_PRELUDE, params });
  return sales;
}

/** The columns of the result, for the groups up to `lastShop`. */
function expectedGroups(length: number, keys: Keys, lastShop: number): number[] {
  const totals = new Float64Array(3 * (lastShop + 1));
  const hot = hotBelow(keys);
  for (let index = 0; index < length; index++) {
    const shop = shopOf(index, hot, keys.groups);
    if (shop > lastShop) continue;
    const word = draw(index, 2);
    totals[3 * shop]++;
    totals[3 * shop + 1] += word >>> 25;
    totals[3 * shop + 2] += (word & 0xffff) / 256;
  }
  const rows: number[] = [];
  for (let shop = 0; shop <= lastShop; shop++) {
    const [count, units, prices] = totals.subarray(3 * shop, 3 * shop + 3);
    if (count > 0) rows.push(shop, count, units, prices / count);
  }
  return rows;
}

async function timeGroupBy(sales: Sales, keys: Keys): Promise<number> {
  const { groups, by = 'shop' } = keys;
  const limit = groups >= MANY_GROUPS ? LIMIT : undefined;
  const seconds = await timeCall(() => sales.groupBy(by, AGGREGATES, { limit }));

  const rows = (await sales.groupBy(by, AGGREGATES, { limit })).toArray();
  const found = rows.flatMap((row) => [numberOfId(row[by]), row.n, row.units, row.price]);
  strictEqual(rows.length, limit ?? rows.length);
  deepStrictEqual(
    found,
    expectedGroups(sales.length, keys, limit ? found[found.length - 4] : groups),
  );
  return seconds;
}

async function besideCount(sales: Sales, seconds: number, note = ''): Promise<Measurement> {
  const count = await timeCall(() => sales.count({ units: { lt: 64 } }));
  return {
    value: seconds * 1e3,
    reference: { name: 'count', value: count * 1e3 },
    detail: `${sales.length} rows${note}`,
  };
}

/** Its figure is of a repeated call, which knows how many groups the last one found. */
function groupsRow(id: string, title: string, keys: Keys, atMost: number): Row {
  return {
    id,
    title,
    unit: 'ms',
    target: { atMost, relative: true },
    async measure(bench) {
      const sales = await salesWith(bench, keys);
      const seconds = await timeGroupBy(sales, keys);
      const fresh = await salesWith(bench, keys);
      const first = await secondsOfAsync(() => fresh.groupBy(keys.by ?? 'shop', AGGREGATES));
      return besideCount(sales, seconds, `; ${formatNumber(first * 1e3)} ms on a new array`);
    },
  };
}

async function steepestStep(bench: Bench): Promise<Measurement> {
  const millis: number[] = [];
  for (let groups = 1; groups <= (bench.quick ? 1e3 : 1e8); groups *= 10) {
    using sales = await salesWith(bench, { groups });
    millis.push((await timeGroupBy(sales, { groups })) * 1e3);
  }
  const value = Math.max(...millis.slice(1).map((time, n) => time / millis[n]));
  return { value, detail: `${millis.map((time) => formatNumber(time)).join(', ')} ms` };
}

async function countDistinct(bench: Bench): Promise<Measurement> {
  const groups = bench.count(1e7);
  const sales = await salesWith(bench, { groups });
  const seconds = await timeCall(() => sales.countDistinct({ field: 'id' }));
  const seen = new Uint8Array(groups);
  for (let index = 0; index < sales.length; index++) seen[shopOf(index, 0, groups)] = 1;
  const expected = seen.reduce((sum, it) => sum + it, 0);
  strictEqual(await sales.countDistinct({ field: 'id' }), expected);
  return besideCount(sales, seconds);
}

export const groups: Suite = {
  id: 'groups',
  title: 'A count, a sum and a mean for each group',
  rows: [
    groupsRow('group-one', '1 group', { groups: 1 }, 1.5),
    groupsRow('group-numbers', '1,000 groups', { groups: 1000 }, 1.5),
    groupsRow('group-few-texts', '10 groups, by text', { groups: 10, by: 'name' }, 1.5),
    groupsRow('group-texts', '1,000 groups, by text', { groups: 1000, by: 'name' }, 1.5),
    groupsRow('group-million', '1 M groups', { groups: 1e6 }, 5),
    groupsRow('group-skewed', '1 M groups, 90% of the rows in one', { groups: 1e6, skew: 0.9 }, 5),
    {
      id: 'group-steps',
      title: 'The steepest tenfold step to 10^8 groups',
      unit: '×',
      target: { atMost: 3 },
      measure: steepestStep,
    },
    {
      id: 'count-distinct',
      title: 'countDistinct of 10^7 u64',
      unit: 'ms',
      target: { atMost: 6, relative: true },
      measure: countDistinct,
    },
  ],
};
