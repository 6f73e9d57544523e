// groupBy and countDistinct at their edges, and what they refuse.
const { constants } = require('node:buffer');
const { closing, coded, range } = require('../../support/helpers');
const { inspectCard, rig, vma } = require('../../support/rig');
const setups = require('../../support/setups');
const { testIf } = require('../../support/system');

const { host, isSmall, onEverySetup, onOneOpenClCard, onRig } = setups;
const { VirtualMultiArray, Records, struct, arrayOf, nullable, enumOf, utf8, bytes } = vma;
const { bool, f32, f64, i8, i32, i64, u8, u32, u64 } = vma;
const keep = closing();
const COUNT = { n: 'count' };
const testUnlessSmall = testIf(!isSmall);

const Trip = struct({ city: utf8(8), at: u32, fare: i32, tip: nullable(f32), id: u64 });
const TRIPS = [
  { city: 'Oslo', at: 10, fare: 120, tip: null, id: 1n },
  { city: 'Bergen', at: 3700, fare: 310, tip: 2.5, id: 2n },
  { city: 'Oslo', at: 3599, fare: -50, tip: 4, id: 3n },
  { city: 'Oslo', at: 3600, fare: 7, tip: null, id: 4n },
];

const rowsOf = async (grouping) => (await grouping).toArray();

onEverySetup('groups', (cards) => {
  const from = (codec, values) =>
    keep(VirtualMultiArray.from(codec, values, { cards, pageSize: 2 }));

  test('have their keys, and then their aggregates', async () => {
    const by = ['city', { field: 'at', width: 3600, as: 'hour' }];
    const aggregates = {
      n: 'count',
      tips: { count: 'tip' },
      top: { max: 'tip' },
      ids: { sum: 'id' },
    };
    const groups = await from(Trip, TRIPS).groupBy(by, aggregates);
    expect(vma.describeCodec(groups.codec)).toBe(
      'struct({ city: utf8(8), hour: f64, n: f64, tips: f64, top: nullable(f32), ids: u64 })',
    );
    expect(groups.toArray()).toEqual([
      { city: 'Bergen', hour: 3600, n: 1, tips: 1, top: 2.5, ids: 2n },
      { city: 'Oslo', hour: 0, n: 2, tips: 1, top: 4, ids: 4n },
      { city: 'Oslo', hour: 3600, n: 1, tips: 0, top: null, ids: 4n },
    ]);
  });

  test('without keys are one row, also of no elements', async () => {
    const trips = from(Trip, TRIPS);
    const aggregates = {
      n: 'count',
      sum: { sum: 'id' },
      mean: { mean: 'fare' },
      low: { min: 'at' },
    };
    expect(await rowsOf(trips.groupBy([], aggregates))).toEqual([
      { n: 4, sum: 10n, mean: 96.75, low: 10 },
    ]);
    for (const options of [{ count: 0 }, { where: { at: 11 } }]) {
      expect(await rowsOf(trips.groupBy([], aggregates, options))).toEqual([
        { n: 0, sum: 0n, mean: null, low: null },
      ]);
      expect(await rowsOf(trips.groupBy('city', aggregates, options))).toEqual([]);
      expect(await trips.countDistinct({ field: 'city', ...options })).toBe(0);
    }
  });

  test('of floats have one zero and one NaN, which comes last but for null', async () => {
    const records = Records.from(nullable(f32), [NaN, null, -0, 1, 0, NaN, -Infinity]);
    records.as(Uint32Array)[0] = 0xffc00123;
    const array = from(nullable(f32), records);
    const pairsOf = async (descending) =>
      (await rowsOf(array.groupBy(true, COUNT, { descending }))).flatMap((it) => [it.value, it.n]);
    expect(await pairsOf(false)).toEqual([-Infinity, 1, 0, 2, 1, 1, NaN, 2, null, 1]);
    expect(await pairsOf(true)).toEqual([1, 1, 0, 2, -Infinity, 1, NaN, 2, null, 1]);
    expect(await array.countDistinct()).toBe(4);
  });

  test('go by what the elements read as, and not by their bytes', async () => {
    const Odd = struct({ flag: bool, small: nullable(u8), kind: enumOf(['z', 'a']) });
    const raw = Uint8Array.of(...[1, 5, 0, 2], ...[2, 6, 0, 200], ...[1, 0, 0, 1]);
    const groups = from(Odd, new Records(Odd, raw)).groupBy(['flag', 'small', 'kind'], COUNT);
    expect(await rowsOf(groups)).toEqual([
      { flag: true, small: null, kind: 'a', n: 1 },
      { flag: true, small: null, kind: '\ufffd', n: 2 },
    ]);
  });

  test('of an enum that fills its byte come in the order of its texts', async () => {
    const texts = range(256, (n) => String.fromCodePoint(n < 255 ? 400 - n : 0x1f600));
    const groups = from(enumOf(texts), texts).groupBy(true, {}, { descending: true, limit: 2 });
    expect(await rowsOf(groups)).toEqual([{ value: texts[255] }, { value: texts[0] }]);
  });

  test('may have any words in their keys, those that mark a free one too', async () => {
    const masks = range(3, (n) => 0xb5e1c700 + n);
    const rows = range(27, (n) => ({ a: masks[n % 3], b: masks[Math.floor(n / 3) % 3] }));
    const groups = await rowsOf(from(struct({ a: u32, b: u32 }), rows).groupBy(['b', 'a'], COUNT));
    expect(groups).toEqual(rows.slice(0, 9).map((row) => ({ ...row, n: 3 })));
  });

  testUnlessSmall.each([1100, 3000])('tell keys of %d bytes apart by the last', async (size) => {
    const texts = ['b', 'a', 'b'].map((last) => 'x'.repeat(size - 1) + last);
    expect(await rowsOf(from(utf8(size), texts).groupBy(true, COUNT))).toEqual([
      { value: texts[1], n: 1 },
      { value: texts[0], n: 2 },
    ]);
  });

  test('have buckets below zero, and below what the field holds', async () => {
    const groups = from(i8, [-128, -101, -100, -1, 0, 127]).groupBy({ width: 100 }, COUNT);
    const pairs = (await rowsOf(groups)).flatMap(({ value, n }) => [value, n]);
    expect(pairs).toEqual([-200, 2, -100, 2, 0, 1, 100, 1]);

    const extremes = from(i64, [-(2n ** 63n), 2n ** 63n - 1n, 2n ** 63n - 2n]);
    expect(await rowsOf(extremes.groupBy({ width: 2, as: 'pair' }, COUNT))).toEqual([
      { pair: -(2n ** 63n), n: 1 },
      { pair: 2n ** 63n - 2n, n: 2 },
    ]);
    await expect(extremes.groupBy({ width: 10 }, COUNT)).rejects.toEqual(
      coded('OUT_OF_RANGE', /bucket in the column 'value' doesn't fit i64/),
    );
  });

  test('add up exactly, and refuse only a sum that ends outside its column', async () => {
    const most = 2n ** 63n - 1n;
    const array = from(i64, [most, most, most, -most, -most]);
    const total = (count) => rowsOf(array.groupBy([], { total: { sum: true } }, { count }));
    expect(await total(5)).toEqual([{ total: most }]);
    await expect(total(3)).rejects.toEqual(coded('OUT_OF_RANGE', /sum in the column 'total'/));
  });

  test('keep the digits of a stddev near 10^9', async () => {
    const array = from(
      f64,
      range(200, (n) => 1e9 + (n % 2) / 1024),
    );
    const [{ spread }] = await array.groupBy([], { spread: { stddev: true } });
    expect(spread * 2048).toBeCloseTo(Math.sqrt(200 / 199), 12);
  });

  testUnlessSmall('are found again and again where the first room is too little', async () => {
    const length = 32_000;
    const keys = Uint32Array.from({ length }, (_, n) => Math.imul(n % 30_000, 0x9e3779b1));
    const array = keep(VirtualMultiArray.from(u32, keys, { cards, pageSize: 1000 }));
    // Each call finds more groups than the last, or fewer, and that by a little or by a lot.
    for (const count of [17_000, length, 10, 20_000]) {
      const counts = new Map();
      for (const key of keys.slice(0, count).sort()) counts.set(key, (counts.get(key) ?? 0) + 1);
      const groups = await rowsOf(array.groupBy(true, COUNT, { count }));
      expect(String(groups.flatMap(Object.values))).toBe(String([...counts].flat()));
    }
    expect(await array.countDistinct()).toBe(30_000);
    const top = array.groupBy(true, COUNT, { orderBy: 'n', descending: true, limit: 3 });
    const twice = [...keys.slice(0, 2000).sort().subarray(0, 3)];
    expect(await rowsOf(top)).toEqual(twice.map((value) => ({ value, n: 2 })));
  });

  test('of calls that differ in little are each their own', async () => {
    const trips = from(Trip, TRIPS);
    const ask = (width, aggregation, options) =>
      trips.groupBy({ field: 'at', width }, { a: aggregation }, options);
    const results = [
      await ask(3600, { min: 'fare' }, { where: { fare: { lt: 200 } } }),
      await ask(3600, { min: 'fare' }, { where: { fare: { lt: 0 } } }),
      await ask(3600, { max: 'fare' }, { where: { fare: { lt: 200 } } }),
      await ask(3600, { max: 'fare' }),
      await ask(3600, { max: 'fare' }, { descending: true }),
      await ask(3600, { max: 'fare' }, { start: 2 }),
      await ask(3600, { max: 'fare' }, { limit: 1 }),
      await ask(3700, { max: 'fare' }),
      await ask(3700, { max: 'at' }),
    ];
    expect(results.map((groups) => String([...groups].flatMap(Object.values)))).toEqual([
      ...['0,-50,3600,7', '0,-50', '0,120,3600,7', '0,120,3600,310', '3600,310,0,120'],
      ...['0,-50,3600,7', '0,120', '0,120,3700,310', '0,3600,3700,3700'],
    ]);
  });

  test('are those of the call’s place in the order, unless it is aborted', async () => {
    const array = from(u8, [1, 1, 2]);
    const before = array.countDistinct();
    const controller = new AbortController();
    const aborted = array.groupBy(true, COUNT, { signal: controller.signal });
    controller.abort(new Error('enough'));
    await expect(aborted).rejects.toThrow('enough');
    array.set(0, 3);
    expect([await before, await array.countDistinct()]).toEqual([2, 3]);
  });
});

onOneOpenClCard('groups at the limits', ([real]) => {
  const distinct = (card, length) =>
    keep(
      VirtualMultiArray.from(
        u32,
        new Uint32Array(length).map((_, n) => n),
        { cards: [card] },
      ),
    );

  testUnlessSmall('may fill several buffers, but no more than the card has', async () => {
    const card = rig(real, { maxBufferBytes: 2 ** 20 });
    const groups = await distinct(card, 40_000).groupBy(true, { n: 'count', top: { max: true } });
    expect(String(groups.toArray().map(({ n, top }) => n * top))).toBe(String(range(40_000)));
    await expect(distinct(card, 2 ** 18).groupBy(true, COUNT)).rejects.toEqual(
      coded('OUT_OF_MEMORY', /groupBy has too many groups.* about 2\d{5}\b/),
    );
  });

  testUnlessSmall('that the free VRAM has no room for are refused, and hold nothing', async () => {
    const card = rig(real, { memoryBytes: 2 ** 26 });
    const array = distinct(card, 2 ** 21);
    const heldBytes = () => inspectCard(card).allocatedBytes - inspectCard(card).spareBytes;
    const refusal = coded('OUT_OF_MEMORY', /groupBy has too many groups[^]*bytes needed/);
    await expect(array.groupBy(true, COUNT)).rejects.toEqual(refusal);
    const held = heldBytes();
    await expect(array.groupBy(true, COUNT)).rejects.toEqual(refusal);
    expect(heldBytes()).toBe(held);
    expect(await array.countDistinct({ count: 1000 })).toBe(1000);
  });

  const hasRoom = new vma.GraphicsCardSupplyDepot().freeBytes(real) > 1.5 * 2 ** 32;
  testIf(onRig && hasRoom)(
    'count and add up past 2^32 elements',
    async () => {
      const length = 2 ** 32 + 1000;
      const array = keep(new VirtualMultiArray(u8, length, { cards: [real] }));
      array.fill(255);
      array.set(length - 1, 7);
      expect(await rowsOf(array.groupBy(true, { n: 'count', sum: { sum: true } }))).toEqual([
        { value: 7, n: 1, sum: 7 },
        { value: 255, n: length - 1, sum: 255 * (length - 1) },
      ]);
    },
    600_000,
  );

  const hasSmallBuffers = constants.MAX_LENGTH <= 2 ** 32 && !isSmall;
  testIf(hasSmallBuffers)('are refused past what one Records holds', async () => {
    const aggregates = Object.fromEntries(range(255, (n) => [`n${n}`, 'count']));
    await expect(distinct(real, 2.4e6).groupBy(true, aggregates)).rejects.toEqual(
      coded('OUT_OF_RANGE', /too many groups for one Records/),
    );
  });
});

describe('groupBy refuses', () => {
  const Row = struct({
    n: u32,
    id: i64,
    name: utf8(4),
    on: bool,
    xs: arrayOf(f32, 2),
    raw: bytes(2),
  });
  const make = () => keep(new VirtualMultiArray(Row, 3, { cards: [host] }));
  const bucket = (more) => ({ field: 'n', width: 1, ...more });

  test.each([
    [['n', COUNT], 'INVALID_ARG', /name 'n' is used twice/],
    [[['id', 'id'], {}], 'INVALID_ARG', /name 'id' is used twice/],
    [[['id', bucket({ as: 'id' })], {}], 'INVALID_ARG', /name 'id' is used twice/],
    [[bucket({ width: 0 }), {}], 'OUT_OF_RANGE', /more than 0 for by\.width/],
    [[['id', bucket({ width: -1n })], {}], 'OUT_OF_RANGE', /more than 0 for by\[1\]\.width/],
    [[bucket({ width: NaN }), {}], 'OUT_OF_RANGE', /finite number for by\.width/],
    [[bucket({ width: undefined }), {}], 'INVALID_ARG', /by\.width/],
    [[bucket({ origin: Infinity }), {}], 'OUT_OF_RANGE', /by\.origin/],
    [[bucket({ field: 'id', width: 0.5 }), {}], 'OUT_OF_RANGE', /integer.*i64.*by\.width/],
    [[bucket({ field: 'id', width: 2n ** 64n }), {}], 'OUT_OF_RANGE', /2\^64/],
    [[bucket({ field: 'name' }), {}], 'INVALID_ARG', /a number for by\.field.*'name' is utf8/],
    [[bucket({ as: 7 }), {}], 'INVALID_ARG', /by\.as/],
    [[bucket({ size: 7 }), {}], 'INVALID_ARG', /Unknown key 'size'/],
    [['xs', {}], 'INVALID_ARG', /a scalar, text or bytes for by.*'xs'/],
    [[true, {}], 'INVALID_ARG', /the element's type is struct/],
    [['city', {}], 'INVALID_ARG', /Unknown field 'city' in by/],
    [[(row) => row.n, {}], 'INVALID_ARG', /a field's name or \{ field, width \} for by/],
    [[[], {}], 'OUT_OF_RANGE', /keys and aggregates/],
    [['id'], 'INVALID_ARG', /for aggregates/],
    [['id', { a: 'sum' }], 'INVALID_ARG', /aggregates\.a/],
    [['id', { a: { median: 'n' } }], 'INVALID_ARG', /one of count, sum.*aggregates\.a/],
    [['id', { a: { min: 'n', max: 'n' } }], 'INVALID_ARG', /aggregates\.a/],
    [['id', { a: { sum: false } }], 'INVALID_ARG', /aggregates\.a\.sum/],
    [['id', { a: { sum: 'name' } }], 'INVALID_ARG', /a number for aggregates\.a\.sum.*'name'/],
    [['id', { a: { mean: 'on' } }], 'INVALID_ARG', /a number for aggregates\.a\.mean.*bool/],
    [['id', { a: { max: 'raw' } }], 'INVALID_ARG', /a scalar for aggregates\.a\.max/],
    [['id', COUNT, { orderBy: 'name' }], 'INVALID_ARG', /one of 'id', 'n' for orderBy/],
    [['id', COUNT, { limit: -1 }], 'OUT_OF_RANGE', /limit/],
    [['id', COUNT, { descending: 1 }], 'INVALID_ARG', /descending/],
    [['id', COUNT, { start: 4 }], 'OUT_OF_RANGE', /start/],
    [['id', COUNT, { having: {} }], 'INVALID_ARG', /Unknown key 'having'/],
    [['id', COUNT, { where: (row) => row.on }], 'INVALID_ARG', /where.*\{ /],
  ])('%j', async (args, code, message) => {
    await expect(make().groupBy(...args)).rejects.toEqual(coded(code, message));
  });

  test('a closed array, and countDistinct what is no key', async () => {
    const array = make();
    await expect(array.countDistinct({ field: 'xs' })).rejects.toEqual(
      coded('INVALID_ARG', /'xs'/),
    );
    array.close();
    await expect(array.groupBy('id', {})).rejects.toEqual(coded('CLOSED'));
  });

  test('no name: each stays text', async () => {
    const names = ['__proto__', '0', 'a"; }\n#error', 'constructor'];
    const aggregates = Object.fromEntries(names.map((name) => [name, 'count']));
    const [row] = await make().groupBy([], aggregates);
    expect(Object.entries(row)).toEqual(Object.keys(aggregates).map((name) => [name, 3]));
  });
});
