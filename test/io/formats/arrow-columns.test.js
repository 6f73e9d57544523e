// The codec and the values that each type of column gives, and iterables of batches.
const fs = require('node:fs');
const arrow = require('apache-arrow');
const { closing, coded, range, temporaryFolder } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { host } = require('../../support/setups');
const { untyped } = require('../values');
const { expectCodedOutcomes } = require('./damage');
const { compressedIpc, writingInto } = require('./writers');
const { fromArrow, loadArrow, saveArrow } = require('../../../dist/io/arrow');

const { describeCodec, i32, struct } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const write = writingInto(pathOf);
const cards = [host];
afterEach(() => jest.restoreAllMocks());

const column = arrow.vectorFromArray;
const item = new arrow.Field('item', new arrow.Float32(), true);
const point = new arrow.Struct([new arrow.Field('x', new arrow.Int8(), true)]);
const words = (...rest) => new arrow.Dictionary(new arrow.Utf8(), new arrow.Int16(), ...rest);
const binary = (values, Type = arrow.Binary) =>
  column(
    values.map((it) => it && Buffer.from(it, 'latin1')),
    new Type(),
  );
const LONG = 'longer than a view holds';

function decimals(scale, integers) {
  const halves = integers.flatMap((it) => [it, it >> 64n]);
  const data = new Uint32Array(BigInt64Array.from(halves).buffer);
  const type = new arrow.Decimal(scale, 38, 128);
  return arrow.makeVector(arrow.makeData({ type, length: integers.length, data }));
}

const load = (vector, options) => {
  const path = write('column.arrow', arrow.tableToIPC(new arrow.Table({ c: vector }), 'file'));
  return loadArrow(path, { cards, ...options });
};

test.each([
  ['nullable(f64)', column([1.5, null, 0]), [1.5, null, 0]],
  ['nullable(bool)', column([false, null, true]), [false, null, true]],
  ['nullable(bool)', column([null], new arrow.Null()), [null]],
  ['nullable(utf8(2))', column(['', null, 'ü'], new arrow.Utf8()), ['', null, 'ü']],
  ['nullable(utf8(24))', column(['a', LONG, null], new arrow.Utf8View()), ['a', LONG, null]],
  ['utf8(24)', binary(['a', LONG], arrow.BinaryView), ['a', LONG]],
  ['nullable(bytes(2))', binary(['\xff\0', null, 'ab']), [[255, 0], null, [97, 98]]],
  ['utf8(3)', binary(['a', '\xc3\xbcb'], arrow.LargeBinary), ['a', 'üb']],
  ['arrayOf(f32, 1)', column([[1], [2]], new arrow.List(item)), [[1], [2]]],
  ['arrayOf(nullable(f32), 2)', column([[1, null]], new arrow.LargeList(item)), [[1, null]]],
  ['struct({ x: nullable(i8) })', column([{ x: 1 }, null], point), [{ x: 1 }, { x: null }]],
  ['nullable(utf8(2))', column(['b', null, 'aa'], words()), ['b', null, 'aa']],
  ['i64', decimals(0, [-(2n ** 63n), 7n]), [-(2n ** 63n), 7n]],
  ['f64', decimals(0, [10n ** 20n]), [1e20]],
  ['f64', decimals(2, [125n, -123456789n]), [1.25, -1234567.89]],
  ['f64', decimals(18, [12345n * 10n ** 17n]), [1234.5]],
])('column %#, as %s', async (codec, vector, values) => {
  const array = keep(await load(vector));
  expect(describeCodec(array.codec)).toBe(`struct({ c: ${codec} })`);
  expect(untyped(array).map(({ c }) => c)).toEqual(values);
});

test.each([
  [/'c' has Binary values of several lengths.*`columns`/, binary(['\xff', 'ab'])],
  [/'c' is a List with both 1 and 2 items.*pad/, column([[1], [2, 3]], new arrow.List(item))],
  [/'c' has null lists.*`nullAs`/, column([[1], null], new arrow.List(item))],
  [/'c' has 90071992547409\.93,.*`cast: true`/, decimals(2, [1n, 2n ** 53n + 1n]).slice(1)],
  [/'c' has 18446744073709551617,/, decimals(0, [2n ** 64n + 1n])],
])('a column is refused with %s', (message, vector) =>
  expect(load(vector)).rejects.toEqual(coded('UNSUPPORTED', message)),
);

test('nullAs keeps a column plain, and widens its text', async () => {
  const array = keep(await load(column(['a', null]), { nullAs: 'none' }));
  expect(describeCodec(array.codec)).toBe('struct({ c: utf8(4) })');
  expect([...array]).toEqual([{ c: 'a' }, { c: 'none' }]);
});

test('on request, times and dictionaries are saved again with their types', async () => {
  const times = (type, Items) =>
    arrow.makeVector(arrow.makeData({ type, length: 3, data: Items.from(['1', '2', '3']) }));
  const { TimeUnit } = arrow;
  const table = new arrow.Table({
    at: times(new arrow.Timestamp(TimeUnit.MICROSECOND, 'Europe/Oslo'), BigInt64Array),
    day: times(new arrow.DateDay(), Int32Array),
    hour: times(new arrow.TimeSecond(), Int32Array),
    lap: times(new arrow.DurationNanosecond(), BigInt64Array),
    kind: column(['lo', null, 'hi'], words(null, true)),
  });
  const typesOf = ({ schema }) => schema.fields.map(({ type }) => [`${type}`, type.isOrdered]);
  const plain = keep(await fromArrow(table, { cards }));
  expect(describeCodec(plain.codec)).toBe(
    'struct({ at: i64, day: i32, hour: i32, lap: i64, kind: nullable(utf8(2)) })',
  );

  const kept = keep(await fromArrow(table, { cards, times: 'keep', dictionaries: 'enum' }));
  expect(describeCodec(kept.codec)).toContain("kind: nullable(enumOf(['lo', 'hi']))");
  await saveArrow(kept, pathOf('kept.arrow'));
  const saved = arrow.tableFromIPC(fs.readFileSync(pathOf('kept.arrow')));
  expect(typesOf(saved)).toEqual(typesOf(table));
  expect([...keep(await fromArrow(saved, { cards }))]).toEqual([...plain]);

  const at = times(new arrow.Timestamp(TimeUnit.SECOND), BigInt64Array);
  const later = fromArrow(table.assign(new arrow.Table({ at })), { cards, codec: kept.codec });
  await expect(later).rejects.toEqual(coded('FILE_FORMAT', /'at' counts in s/));
});

test('one long value makes a load warn, and name the column', async () => {
  const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const withLongest = (length) => column([...range(200, () => 'abcd'), 'x'.repeat(length)]);
  keep(await load(withLongest(30)));
  expect(warn).not.toHaveBeenCalled();
  keep(await load(withLongest(60)));
  expect(warn.mock.calls).toEqual([
    [expect.stringMatching(/14 times.*'c' has a value of 60 bytes/), { code: 'VMA_WIDE_COLUMN' }],
  ]);
});

describe('an iterable of batches', () => {
  const codec = struct({ n: i32 });
  const batchOf = (n) => arrow.makeTable({ n }).batches[0];
  /** More than a block, so that the rows arrive in several parts. */
  const BATCH_ROWS = 700_000;
  const numbers = new Int32Array(4 * BATCH_ROWS).map((_, n) => n);
  const batches = range(4, (n) => batchOf(numbers.slice(n * BATCH_ROWS, (n + 1) * BATCH_ROWS)));

  async function* later(list) {
    yield* list;
  }

  test.each([
    ['an array', () => batches],
    ['an iterator', () => batches.values()],
    ['an async one', () => later(batches)],
  ])('loads from %s', async (_, make) => {
    const array = keep(await fromArrow(make(), { cards, codec }));
    expect(Buffer.compare(array.read(0, array.length).bytes, Buffer.from(numbers.buffer))).toBe(0);
  });

  test('may be empty, and needs a codec', async () => {
    expect(keep(await fromArrow(later([]), { cards, codec })).length).toBe(0);
    await expect(fromArrow(batches, { cards })).rejects.toEqual(coded('INVALID_ARG', /codec/));
  });

  test('is ended when a batch has another type', async () => {
    const source = later([Int32Array.of(1), Float32Array.of(1), Int32Array.of(1)].map(batchOf));
    const refusal = coded('FILE_FORMAT', /'n' is Int32 in the first batch, but Float32/);
    await expect(fromArrow(source, { cards, codec })).rejects.toEqual(refusal);
    expect((await source.next()).done).toBe(true);
  });
});

const mixed = new arrow.Table({
  n: column([1, null, 3]),
  view: column(['a', LONG, null], new arrow.Utf8View()),
  kind: column(['lo', null, 'hi'], words()),
  list: column([[1], [2], [3]], new arrow.List(item)),
  raw: binary(['a', 'bc', null]),
  price: decimals(2, [1n, 2n, 3n]),
});

describe.each(['lz4', 'zstd'])('compression with %s', (method) => {
  test('gives the rows of the plain table, also of some columns', async () => {
    const table = mixed.concat(mixed);
    const path = write('packed.arrow', await compressedIpc(table, method));
    for (const options of [{ cards }, { cards, columns: ['price', 'kind'] }]) {
      const expected = [...keep(await fromArrow(table, options))];
      expect([...keep(await loadArrow(path, options))]).toEqual(expected);
    }
  });

  test.each([
    ['far too large', () => 2 ** 40, /says that it holds 1099511627776/],
    ['too large', (size) => size + 8, /holds 400 bytes, but says 408/],
    ['too small', (size) => size - 8, /damaged/],
  ])('refuses a size that is %s', async (_, lie, message) => {
    const table = arrow.makeTable({ n: new Int32Array(100) });
    const bytes = await compressedIpc(table, method, (size) => size && lie(size));
    const loading = loadArrow(write('lying.arrow', bytes), { cards });
    await expect(loading).rejects.toEqual(coded('FILE_FORMAT', message));
  });
});

describe('a damaged file loads or gets a coded refusal', () => {
  const loadAll = (path) => loadArrow(path, { cards, dictionaries: 'enum' });
  beforeEach(() => jest.spyOn(process, 'emitWarning').mockImplementation(() => {}));

  test.each(['file', 'stream'])('as a %s', (format) =>
    expectCodedOutcomes(write('damaged', arrow.tableToIPC(mixed, format)), 150, loadAll),
  );

  test('with compression', async () => {
    await expectCodedOutcomes(write('damaged', await compressedIpc(mixed, 'zstd')), 12, loadAll);
  });
});
