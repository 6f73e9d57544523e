// Loads into another codec than the one that was saved: cast, defaults, nullable and enumOf.
const { closing, coded, range, temporaryFolder } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { host } = require('../../support/setups');
const { untyped } = require('../values');
const { loadArrow, saveArrow } = require('../../../dist/io/arrow');
const { loadParquet, saveParquet } = require('../../../dist/io/parquet');

const { Records, VirtualMultiArray, arrayOf, describeCodec, enumOf, loadNpy, saveNpy } = vma;
const { f16, f32, f64, i16, i64, nullable, struct, u8, u32, utf8 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const cards = [host];

const FIELDS = { id: i64, v: arrayOf(f64, 2), n: nullable(i16), kind: enumOf(['view', 'buy']) };
const ROWS = [
  { id: 1n, v: [0.1, 1e6], n: null, kind: 'buy' },
  { id: 255n, v: [-2, NaN], n: 7, kind: 'view' },
  { id: 256n, v: [0, 1], n: 0, kind: 'buy' },
];
const arrayOfRows = () => keep(VirtualMultiArray.from(struct(FIELDS), ROWS, { cards }));

describe.each([
  ['npy', saveNpy, loadNpy],
  ['Arrow', saveArrow, loadArrow],
  ['Parquet', saveParquet, loadParquet],
])('%s', (name, save, loadFile) => {
  const load = async (changed, options) => {
    const codec = struct({ ...FIELDS, ...changed });
    return untyped(keep(await loadFile(pathOf(name), { cards, codec, ...options })));
  };
  beforeAll(() => save(arrayOfRows(), pathOf(name)));

  test('casts numbers, fills nullable fields, and matches an enum by its text', async () => {
    const changed = {
      id: nullable(u32),
      v: arrayOf(f16, 2),
      n: nullable(f32),
      kind: enumOf(['new', 'buy', 'view']),
    };
    expect(await load(changed, { cast: true })).toEqual([
      { ...ROWS[0], id: 1, v: [0.0999755859375, Infinity] },
      { ...ROWS[1], id: 255 },
      { ...ROWS[2], id: 256 },
    ]);
  });

  test('takes defaults for new fields, and skips old ones', async () => {
    const codec = struct({ pos: struct({ x: f32 }), id: i64, note: nullable(utf8(4)) });
    const defaults = { pos: { x: 2 }, id: 9n, note: null };
    expect(await load({}, { codec, defaults })).toEqual(
      ROWS.map(({ id }) => ({ ...defaults, id })),
    );
  });

  test.each([
    [{ id: u8 }, { cast: true }, /row 2, the \w+ 'id' has 256, which u8 cannot hold/],
    [{ id: u32 }, {}, /'id' is (i64|Int64) in the data, but u32 in the codec.*`cast: true`/],
    [{ kind: enumOf(['buy']) }, {}, /row 1, the \w+ 'kind' has 'view': add that/],
    [{ added: u8 }, {}, /'added' is in the codec, but not in the data.*`defaults`/],
  ])('refuses %p with %j', (changed, options, message) =>
    expect(load(changed, options)).rejects.toEqual(coded('FILE_FORMAT', message)),
  );

  test('refuses to save a position that is past the list', async () => {
    const codec = struct({ kind: FIELDS.kind });
    const array = keep(
      VirtualMultiArray.from(codec, new Records(codec, Uint8Array.of(2)), { cards }),
    );
    const refusal = coded('OUT_OF_RANGE', /'kind' holds the position 2/);
    await expect(save(array, pathOf('past'))).rejects.toEqual(refusal);
  });
});

test.each([
  ['npy', saveNpy, loadNpy],
  ['Arrow', saveArrow, loadArrow],
])('a refusal in a later block of %s has the right row', async (_, save, load) => {
  const values = new Float64Array(2_200_000);
  values[2_150_001] = 0.5;
  await save(keep(VirtualMultiArray.from(f64, values, { cards })), pathOf('long'));
  const refusal = coded('FILE_FORMAT', /row 2150001,.* has 0\.5/);
  await expect(load(pathOf('long'), { cards, codec: u32, cast: true })).rejects.toEqual(refusal);
});

test('without a codec, a .npy gives a nullable as a struct and an enum as text', async () => {
  await saveNpy(arrayOfRows(), pathOf('plain.npy'));
  const array = keep(await loadNpy(pathOf('plain.npy'), { cards }));
  expect(describeCodec(array.codec)).toContain(
    'n: struct({ value: i16, valid: bool }), kind: utf8(4)',
  );
  expect(range(2, (i) => array.get(i))).toMatchObject([
    { n: { value: 0, valid: false }, kind: 'buy' },
    { n: { value: 7, valid: true }, kind: 'view' },
  ]);
});

test.each([
  [{ cast: true }, 'INVALID_ARG', /cast needs a codec/],
  [{ codec: f32, defaults: {} }, 'INVALID_ARG', /a codec that is a struct/],
  [{ codec: struct({ a: u8 }), defaults: { b: 1 } }, 'INVALID_ARG', /'b'/],
  [{ codec: struct({ a: u8 }), defaults: { a: 300 } }, 'OUT_OF_RANGE', /defaults\.a/],
])('the options %p are refused before the file is opened', (options, code, message) =>
  expect(loadNpy(pathOf('missing'), options)).rejects.toEqual(coded(code, message)),
);

test('a cast from i64 to f32 rounds once', async () => {
  const tie = 2n ** 60n + 2n ** 36n;
  const values = [tie + 1n, tie, tie - 1n, -tie - 1n, -tie, -tie + 1n, 5n];
  await saveNpy(keep(VirtualMultiArray.from(i64, values, { cards })), pathOf('ties.npy'));
  const array = keep(await loadNpy(pathOf('ties.npy'), { cards, codec: f32, cast: true }));
  const [below, above] = [2 ** 60, 2 ** 60 + 2 ** 37];
  expect([...array]).toEqual([above, below, below, -above, -below, -below, 5]);
});

test("a field that an array's items lack is not sent to `defaults`", async () => {
  const codecOf = (fields) => struct({ points: arrayOf(struct(fields), 2) });
  await saveNpy(keep(new VirtualMultiArray(codecOf({ x: u8 }), 1, { cards })), pathOf('x.npy'));
  await expect(loadNpy(pathOf('x.npy'), { codec: codecOf({ x: u8, y: u8 }) })).rejects.toEqual(
    coded('FILE_FORMAT', /'points.y'.*leave it out of the codec/),
  );
});
