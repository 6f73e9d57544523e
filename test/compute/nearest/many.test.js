// Conditions, many queries and long ranges, against plain JavaScript.
const { closing, range, seededRandom } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { SEED } = require('../../support/seed');
const {
  host,
  isLong,
  isSmall,
  onEverySetup,
  onOneOpenClCard,
  withSlabs,
} = require('../../support/setups');
const plan = require('../../../dist/ops/nearest/card/plan');
const { nearestOf, smallVector } = require('./vectors');

const { VirtualMultiArray, Records, arrayOf, f32, i8, struct, u8 } = vma;
const keep = closing();
afterEach(() => jest.restoreAllMocks());

const CONDITIONS = [
  [undefined, () => true],
  [{ tenant: 3 }, (tenant) => tenant === 3],
  [{ tenant: { in: [1, 2, 5], ne: 2 } }, (tenant) => tenant === 1 || tenant === 5],
  [{ tenant: 200 }, () => false],
];
const KINDS = [
  ['euclidean', 'u8', 19],
  ['dot', 'i8', 16],
  ...(isLong
    ? range(12, (n) => [n % 3 ? 'dot' : 'euclidean', ['f16', 'f32'][n % 2], 1 + n * n])
    : []),
];

onEverySetup('nearestMany', (cards) => {
  if (isSmall && cards.length > 1) return;

  const isBrief = isSmall || (!isLong && cards.length > 1);
  test.each(isBrief ? KINDS.slice(0, 1) : KINDS)('%s of %s × %d', async (metric, item, size) => {
    const random = seededRandom(SEED);
    const vectorOf = () => smallVector(item, size, random);
    const codec = struct({ tenant: u8, vector: arrayOf(vma[item], size) });
    const rows = range(isSmall ? 300 : 6000, (index) => {
      return { index, tenant: random.below(8), vector: vectorOf() };
    });
    const options = { cards: withSlabs(cards, 2 ** 20), pageSize: 100 };
    const array = keep(VirtualMultiArray.from(codec, rows, options));

    for (const [where, holds] of CONDITIONS) {
      const queries = range(random.pick([2, 8, 11]), vectorOf);
      const start = random.below(200);
      const k = random.pick([1, 10, 70]);
      const kept = rows.filter(({ index, tenant }) => index >= start && holds(tenant));
      const found = await array.nearestMany(queries, { field: 'vector', metric, where, start, k });
      expect(found).toEqual(queries.map((query) => nearestOf(kept, query, { metric, k })));
    }
  });
});

test('queries come as a list, as Records or in a row', async () => {
  const array = keep(
    VirtualMultiArray.from(arrayOf(i8, 2), Int8Array.of(0, 0, 5, -5), { cards: [host] }),
  );
  const expected = [[{ index: 1, value: 1 }], [{ index: 0, value: 2 }]];
  const flat = Float32Array.of(5, -4, 0, 2);
  const list = [flat.subarray(0, 2), [0, 2]];
  for (const queries of [flat, Int8Array.from(flat), list, new Records(arrayOf(f32, 2), flat)]) {
    expect(await array.nearestMany(queries, { k: 1 })).toEqual(expected);
  }
  expect(await array.nearest(array.get(1), { k: 1 })).toEqual([{ index: 1, value: 0 }]);
  expect(await array.nearestMany([])).toEqual([]);
  expect(await array.nearestMany(flat, { k: 0 })).toEqual([[], []]);
  expect(await array.nearestMany(flat, { count: 0 })).toEqual([[], []]);
});

onOneOpenClCard('a long search', (cards) => {
  const testLong = isSmall ? test.skip : test;
  const Point = arrayOf(f32, 1);
  const pointsOf = (length, valueAt, on = cards) =>
    keep(
      VirtualMultiArray.from(
        Point,
        new Float32Array(length).map((_, i) => valueAt(i)),
        { cards: on },
      ),
    );
  const methodsOf = (spy) => spy.mock.calls.map(([, , { method }]) => method);
  const LENGTH = 300_000;

  testLong.each([
    ['rising', (i) => i, (n) => LENGTH - 1 - n],
    ['falling', (i) => LENGTH - 1 - i, (n) => n],
    ['equal', () => LENGTH - 1, (n) => n],
  ])('of %s scores takes one pass', async (_, valueAt, indexOf) => {
    const plans = jest.spyOn(plan, 'planSearch');
    const array = pointsOf(LENGTH, valueAt, withSlabs(cards, 2 ** 20));
    for (const k of [3, 2000]) {
      const expected = range(k, (n) => ({ index: indexOf(n), value: valueAt(indexOf(n)) }));
      expect(await array.nearest([1], { metric: 'dot', k })).toEqual(expected);
    }
    expect(methodsOf(plans)).toEqual(['screened', 'screened']);
  });

  const GROWTH = 17;
  testLong.each([
    ['come in clusters', (i) => (Math.floor(i / 5000) * 37) % 60],
    ['repeat with the period of its sample', (i) => i % GROWTH],
    ['repeat with a period of 256', (i) => i % 256],
  ])('takes one pass where the points %s', async (_, valueAt) => {
    const plans = jest.spyOn(plan, 'planSearch');
    const length = 3 * LENGTH;
    const queries = range(GROWTH, (n) => [n]);
    const values = Int32Array.from({ length }, (_, i) => valueAt(i));
    const expected = queries.map(([query]) => [{ index: values.indexOf(query), value: 0 }]);
    expect(await pointsOf(length, valueAt).nearestMany(queries, { k: 1 })).toEqual(expected);
    expect(methodsOf(plans)).toEqual(['screened']);
  });

  // With all scores equal, a row that is left out or taken twice shows among the first k.
  testLong.each([
    [200, 50 * GROWTH ** 2 + 1],
    [256, 60 * GROWTH ** 3 - 1],
    [3000, 60_001],
  ])('for the best %d of %d takes each row once, up to the last', async (k, length) => {
    for (const first of [0, length - k]) {
      const array = pointsOf(length, (i) => Number(i >= first));
      const expected = range(k, (n) => ({ index: first + n, value: 1 }));
      expect(await array.nearest([1], { metric: 'dot', k })).toEqual(expected);
    }
  });

  testLong('is made again if the first rows say nothing of the others', async () => {
    const plans = jest.spyOn(plan, 'planSearch');
    // As `sampled_part` in tiles.cl.
    const shareOf = (block) => (Math.imul(block, 0x9e3779b9) >>> 0) / 2 ** 32;
    const isSampled = (i) => i % GROWTH === Math.floor(shareOf(Math.floor(i / GROWTH)) * GROWTH);
    const array = pointsOf(LENGTH, (i) => (isSampled(i) ? 0 : i % 5000));
    const best = range(LENGTH).filter((i) => !isSampled(i) && i % 5000 === 4999);
    const found = await array.nearest([1], { metric: 'dot', k: 5 });
    expect(found).toEqual(best.slice(0, 5).map((index) => ({ index, value: 4999 })));
    expect(methodsOf(plans)).toEqual(['screened', 'sure']);
  });

  testLong('takes no more scratch memory than a shorter one', async () => {
    const plans = jest.spyOn(plan, 'planSearch');
    for (const length of [LENGTH, 8 * LENGTH]) {
      await keep(new VirtualMultiArray(Point, length, { cards })).nearest([1], { metric: 'dot' });
    }
    const [short, long] = plans.mock.calls.map(([commands]) => commands.job.description.scratch);
    expect(long).toEqual(short);
  });

  testLong('answers more queries than fit in one round', async () => {
    const array = pointsOf(500, (i) => i);
    const found = await array.nearestMany(
      new Float32Array(300).map((_, n) => n),
      { k: 1 },
    );
    expect(found).toEqual(range(300, (index) => [{ index, value: 0 }]));
  });
});
