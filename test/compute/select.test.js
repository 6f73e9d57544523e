// Pages of elements, against a stable sort in plain JavaScript.
const { closing, coded, range, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const {
  host,
  isLong,
  isSmall,
  onEverySetup,
  onOneOpenClCard,
  withSlabs,
} = require('../support/setups');
const { coreOf } = require('../../dist/array/core');
const { probing } = require('../../dist/ops/select/probe');
const { select } = require('../../dist/ops/select/select');
const { comparator, holds, NAMES, randomCondition, randomData, SHAPES } = require('./oracle');

const { VirtualMultiArray, Records, bytes, enumOf, f32, i16, i64, nullable, struct, u32, utf8 } =
  vma;
const keep = closing();
afterEach(() => jest.restoreAllMocks());

const withNulls = (compare) => (a, b) =>
  a === null || b === null ? (a === null) - (b === null) : compare(a, b);

/** Compares the indices, and the records byte for byte. */
function expectPage(page, all, indices) {
  const size = all.codec.size;
  const rows = indices.map((index) => all.bytes.subarray(index * size, (index + 1) * size));
  expect(page.indices).toEqual(indices);
  expect(Buffer.compare(page.records.bytes, Buffer.concat(rows))).toBe(0);
}

onEverySetup('select', (cards) => {
  const random = seededRandom(SEED);
  const make = (records) => {
    const options = { cards: withSlabs(cards, 2 ** 22), pageSize: 1 + random.below(300) };
    return keep(VirtualMultiArray.from(records.codec, records, options));
  };

  test('agrees with JavaScript on random elements, conditions and pages', async () => {
    for (let round = 0; round < (isSmall ? 2 : isLong ? 60 : 8); round++) {
      const shape = random.pick(Object.keys(SHAPES));
      const length = isSmall ? 300 : random.pick([0, 1, 900, shape === 'large' ? 2500 : 6000]);
      const data = randomData(random.pick(NAMES), shape, length, random);
      const array = make(data.records);
      for (let page = 0; page < 4; page++) {
        const condition = random() < 0.5 ? randomCondition(data, random) : undefined;
        const where = condition !== undefined && data.path ? { [data.path]: condition } : condition;
        const orderBy = random() < 0.7 ? (data.path ?? true) : undefined;
        const descending = random() < 0.5;
        const start = random.below(Math.min(length, 50));
        const offset = random.pick([0, random.below(50), random.below(900), random.below(length)]);
        const limit = random.pick([0, 1, 100, 100, 3000, Infinity]);

        const matches = range(length).filter(
          (i) => i >= start && (condition === undefined || holds(condition, data.values[i])),
        );
        const compare = comparator(descending);
        if (orderBy) matches.sort((a, b) => compare(data.values[a], data.values[b]));
        else if (descending) matches.reverse();
        const found = await array.select({ where, orderBy, descending, start, offset, limit });
        expectPage(found, data.records, matches.slice(offset, offset + limit));
      }
    }
  });

  const LENGTH = isSmall ? 2200 : isLong || cards.length > 1 ? 40_000 : 5000;

  test.each([
    ['f32', f32, [NaN, -0, 0, -Infinity, Infinity, 1.5, null]],
    ['i64', i64, [-(2n ** 63n), 2n ** 63n - 1n, 0n, null]],
  ])('puts NaN and then null last, of %s', async (_, scalar, choices) => {
    const values = range(LENGTH, () => random.pick(choices));
    const records = Records.from(nullable(scalar), values);
    const array = make(records);
    for (const descending of [false, true]) {
      const compare = withNulls(comparator(descending));
      const sorted = range(LENGTH).sort((a, b) => compare(values[a], values[b]));
      const firstNull = sorted.findIndex((i) => values[i] === null);
      for (const offset of isSmall ? [0] : [0, firstNull - 50, LENGTH - 30]) {
        const page = await array.select({ orderBy: true, descending, offset });
        expectPage(page, records, sorted.slice(offset, offset + 100));
      }
    }
  });

  const NUMBERS = range(LENGTH, (i) => ((i * 7919) % LENGTH) - LENGTH / 2);
  const text = (number) => String(number + LENGTH).padStart(255, 'k');

  test.each([
    ['an integer', i16, (number) => number],
    ...(isSmall ? [] : [['long text', utf8(256), text]]),
  ])('settles ties by a key that is %s', async (_, keyCodec, keyOf) => {
    const numbers = NUMBERS.slice(0, keyCodec === i16 ? LENGTH : 5000);
    const rows = numbers.map((number) => ({ score: random.below(3), key: keyOf(number) }));
    const records = Records.from(struct({ score: u32, key: keyCodec }), rows);
    const core = coreOf('array', make(records));
    const byKey = range(rows.length).sort((a, b) => numbers[a] - numbers[b]);
    for (const [options, sorted] of [
      [{}, byKey],
      [{ descending: true }, byKey.toReversed()],
      [
        { orderBy: 'score', descending: true },
        byKey.toSorted((a, b) => rows[b].score - rows[a].score),
      ],
    ]) {
      for (const offset of isSmall ? [700] : [0, 700, rows.length >> 1]) {
        const page = await select(core, { ...options, offset }, { tiesBy: 'key' });
        expectPage(page, records, sorted.slice(offset, offset + 100));
      }
    }
  });
});

onOneOpenClCard('select', (cards) => {
  const testLong = isSmall ? test.skip : test;
  const LENGTH = 200_000;
  const rising = () =>
    keep(VirtualMultiArray.from(u32, Uint32Array.from(range(LENGTH)), { cards }));

  /** As another thread may, it changes the array between one probe and the next. */
  function changeAfterEachProbe(array, change) {
    const other = keep(VirtualMultiArray.attach(array.codec, array.share()));
    const { answer } = Object.getPrototypeOf(probing);
    return jest.spyOn(probing, 'answer').mockImplementation(function* (...args) {
      change(other);
      return yield* answer.apply(this, args);
    });
  }

  testLong('reads all elements only once for a first page, and brings few', async () => {
    const array = rising();
    const ask = () => array.select({ orderBy: true, descending: true, where: { ne: 5 } });
    await ask();
    const { result, kernels, cards } = await vma.profile(ask);
    expect(result.indices).toEqual(range(100, (n) => LENGTH - 1 - n));
    expect(kernels.find(({ name }) => name === 'probe_all').calls).toBe(1);
    expect(cards.reduce((sum, it) => sum + it.download.bytes, 0)).toBeLessThan(LENGTH);
  });

  testLong.each([1, -1])(
    'gives a page of one instant while all values keep moving by %d',
    async (sign) => {
      const array = keep(new VirtualMultiArray(u32, 20_000, { cards, shared: true }));
      let value = 1000;
      const probes = changeAfterEachProbe(array, (other) => other.fill((value += sign)));
      const { indices, records } = await array.select({ orderBy: true, offset: 500, limit: 3 });
      expect([indices, records.toArray()]).toEqual([[500, 501, 502], range(3, () => value)]);
      expect(probes.mock.calls.length).toBeGreaterThan(2);
    },
  );

  (isLong ? test : test.skip)(
    'gives up where another thread keeps rewriting very many',
    async () => {
      const array = keep(new VirtualMultiArray(u32, 2 ** 21, { cards, shared: true }));
      let value = 0;
      // Each sample's ceiling is below all the values that the next probe sees.
      changeAfterEachProbe(array, (other) => other.fill(++value));
      await expect(array.select({ orderBy: true })).rejects.toEqual(coded('BUSY', /16 attempts/));
    },
  );

  test('takes room for the matches that there are, however high the limit', async () => {
    const array = keep(new VirtualMultiArray(u32, isSmall ? 5000 : 2 ** 21, { cards }));
    array.set(4321, 1);
    const answer = jest.spyOn(probing, 'answer');
    expect((await array.select({ where: 1, limit: Infinity })).indices).toEqual([4321]);
    const { room } = answer.mock.lastCall[2];
    expect(room).toBeLessThan(2 ** 18);
  });

  testLong('refuses a page of over 2^20', async () => {
    const array = keep(new VirtualMultiArray(u32, 2 ** 20 + 1, { cards }));
    await expect(array.select({ limit: Infinity })).rejects.toEqual(coded('OUT_OF_RANGE', /limit/));
    expect((await array.select({ offset: 1, limit: Infinity })).indices).toHaveLength(2 ** 20);
  });

  testLong('brings few large elements beside the page', async () => {
    const Large = struct({ rank: u32, filling: bytes(20_000) });
    const array = keep(new VirtualMultiArray(Large, 3000, { cards }));
    await array.transform('x.rank = 5000 - i;');
    await array.select({ orderBy: 'rank', limit: 1 });
    const { result, cards: used } = await vma.profile(() =>
      array.select({ orderBy: 'rank', offset: 40, limit: 2 }),
    );
    expect(result.indices).toEqual([2959, 2958]);
    expect(used.reduce((sum, it) => sum + it.download.bytes, 0)).toBeLessThan(100 * Large.size);
  });
});

test.each([
  [{ orderBy: 'name' }, 'INVALID_ARG', /orderBy.*'name' is utf8/],
  [{ orderBy: 'kind' }, 'INVALID_ARG', /orderBy.*'kind' is enumOf/],
  [{ orderBy: true }, 'INVALID_ARG', /orderBy to name/],
  [{ orderBy: 'age' }, 'INVALID_ARG', /age/],
  [{ descending: 1 }, 'INVALID_ARG', /descending/],
  [{ offset: -1 }, 'OUT_OF_RANGE', /offset/],
  [{ limit: 1.5 }, 'OUT_OF_RANGE', /limit/],
  [{ order: 'id' }, 'INVALID_ARG', /Unknown key 'order'/],
])('select(%j) is refused', (options, code, message) => {
  const codec = struct({ id: u32, name: utf8(4), kind: enumOf(['a']) });
  const array = keep(new VirtualMultiArray(codec, 3, { cards: [host] }));
  return expect(array.select(options)).rejects.toEqual(coded(code, message));
});
