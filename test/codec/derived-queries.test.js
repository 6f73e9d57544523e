// Nulls and enums in the operations, against plain JavaScript on the same rows.
const { closing, coded, range, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const { host, onEverySetup, onOneOpenClCard } = require('../support/setups');

const { VirtualMultiArray, arrayOf, bool, cellOffsets, enumOf, nullable, struct } = vma;
const { f32, i32, i64, u32, utf8 } = vma;
const keep = closing();

const KINDS = ['view', 'click', 'buy'];
const Row = struct({
  id: u32,
  x: nullable(f32),
  big: nullable(i64),
  on: nullable(bool),
  town: nullable(utf8(4)),
  kind: nullable(enumOf(KINDS)),
  sure: enumOf(KINDS),
});

const random = seededRandom(SEED);
const rows = range(500, (id) => ({
  id,
  x: random.pick([null, null, 0, -1.5, 2, 7, NaN]),
  // Nulls are zero bytes, which would win a `min` here.
  big: random.pick([null, 3n, 2n ** 40n, 5n]),
  on: random.pick([null, true, false]),
  town: random.pick([null, '', 'Ulm']),
  kind: random.pick([null, ...KINDS]),
  sure: random.pick(KINDS),
}));

/** Numbers, then NaN, then null. */
function orderBy(field, descending) {
  const placeOf = (value) => (value === null ? 2 : Number(Number.isNaN(value)));
  const compare = (a, b) => (Number(a > b) - Number(a < b)) * (descending ? -1 : 1);
  return (a, b) => placeOf(a[field]) - placeOf(b[field]) || compare(a[field], b[field]);
}

onEverySetup('nulls and enums', (cards) => {
  const arrayOfRows = () => keep(VirtualMultiArray.from(Row, rows, { cards, pageSize: 16 }));

  test('match conditions as === does', async () => {
    const array = arrayOfRows();
    for (const [where, holds] of [
      [{ x: null }, ({ x }) => x === null],
      [{ x: 0 }, ({ x }) => x === 0],
      [{ x: { ne: 0 } }, ({ x }) => x !== 0],
      [{ x: { ne: null } }, ({ x }) => x !== null],
      [{ x: { gte: -2, lt: 3 } }, ({ x }) => x !== null && x >= -2 && x < 3],
      [{ big: { in: [null, 3n, 5n] } }, ({ big }) => big !== 2n ** 40n],
      [{ on: false }, ({ on }) => on === false],
      [{ town: '' }, ({ town }) => town === ''],
      [{ kind: 'view' }, ({ kind }) => kind === 'view'],
      [{ kind: { ne: 'unlisted' } }, () => true],
      [{ sure: { in: ['buy', 'view', 'unlisted'] } }, ({ sure }) => sure !== 'click'],
      [{ $or: [{ town: { eq: null } }, { on: true }] }, (row) => row.town === null || row.on],
    ]) {
      const expected = rows.filter(holds);
      expect([where, await array.count(where)]).toEqual([where, expected.length]);
      expect([...keep(await array.filter(where))]).toEqual(expected);
    }
  });

  test('are left out of sum, min, max and topK', async () => {
    const array = arrayOfRows();
    for (const where of [undefined, { sure: 'buy' }]) {
      const ranked = rows
        .filter(({ big, sure }) => big !== null && (!where || sure === 'buy'))
        .sort(orderBy('big', false))
        .map(({ id, big }) => ({ index: id, value: big }));
      const options = { field: 'big', where };
      expect(await array.sum(options)).toBe(ranked.reduce((sum, { value }) => sum + value, 0n));
      expect(await array.min(options)).toEqual(ranked[0]);
      expect(await array.topK(rows.length, { ...options, smallest: true })).toEqual(ranked);
    }
    const negative = { field: 'x', where: { x: { in: [null, -1.5] } } };
    expect((await array.max(negative)).value).toBe(-1.5);
    expect(await array.max({ field: 'x', where: { x: null } })).toBeUndefined();
  });

  test('lie after the last of the cells', async () => {
    const array = arrayOfRows();
    await array.sort({ by: 'big' });
    const options = { by: 'big', cells: 6 };
    const below = (cell) => rows.filter(({ big }) => big !== null && big < cell).length;
    expect([...keep(await cellOffsets(array, options))]).toEqual(range(7, below));

    array.fill({ ...rows[0], big: null });
    expect([...keep(await cellOffsets(array, options))]).toEqual(range(7, () => 0));
    array.set(16, { ...rows[0], big: 2n ** 63n - 1n });
    await expect(cellOffsets(array, options)).rejects.toEqual(coded('INVALID_ARG', /not sorted/));
  });

  test.each([
    ['x', false],
    ['x', true],
    ['big', false],
    ['on', true],
    ['kind', true],
    ['sure', false],
  ])('sort last by %s, descending: %s', async (by, descending) => {
    const array = arrayOfRows();
    await array.sort({ by, descending, start: 1 });
    expect([...array]).toEqual([rows[0], ...rows.slice(1).sort(orderBy(by, descending))]);
  });
});

test('what cannot take a null or text refuses it, and changes nothing', async () => {
  const codec = struct({ n: nullable(i32), kind: enumOf(KINDS), v: arrayOf(nullable(f32), 1) });
  const values = [{ n: 1, kind: 'buy', v: [null] }];
  const array = keep(VirtualMultiArray.from(codec, values, { cards: [host] }));
  for (const [call, message] of [
    [() => array.scan({ field: 'n' }), /'n' is nullable\(i32\)/],
    [() => array.addMany([0], 1, { field: 'n' }), /'n' is nullable\(i32\)/],
    [() => cellOffsets(array, { by: 'kind', cells: 2 }), /'kind' is enumOf/],
    [() => array.nearest(Float32Array.of(1), { k: 1, field: 'v' }), /arrayOf f16 or f32/],
    [() => array.count({ n: { lt: null } }), /where\.n\.lt/],
    [() => array.count({ kind: null }), /where\.kind/],
    [() => array.count({ kind: { lt: 'c' } }), /'lt'/],
    [() => array.sum({ field: 'kind' }), /'kind' is enumOf/],
  ]) {
    await expect(call()).rejects.toEqual(coded('INVALID_ARG', message));
  }
  expect([...array]).toEqual(values);
});

onOneOpenClCard('transform', (cards) => {
  test('sees { value, valid } and a position, and stores a null as zeros', async () => {
    const codec = struct({ n: nullable(i32), kind: enumOf(KINDS) });
    const values = [null, 4].map((n) => ({ n, kind: 'click' }));
    const array = keep(VirtualMultiArray.from(codec, values, { cards }));
    await array.transform('x.n.valid = !x.n.valid; x.n.value += 9; x.kind += i;');
    expect([...array]).toEqual([
      { n: 9, kind: 'click' },
      { n: null, kind: 'buy' },
    ]);
    expect([...array.read(1, 1).bytes.subarray(0, 8)]).toEqual(range(8, () => 0));
  });
});
