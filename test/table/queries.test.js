// The array's queries on a table whose rows have been moved about, and whose cards hold unequal shares.
const { closing, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host, isLong, mainCard } = require('../support/setups');

const { arrayOf, f32, i32, nullable, struct, u8, utf8, VirtualTable } = vma;
const keep = closing();

const Item = struct({
  name: utf8(8),
  shelf: u8,
  price: nullable(i32),
  place: arrayOf(f32, 2),
});

const itemAt = (n) => ({
  name: `n${n}`,
  shelf: n % 4,
  price: n % 10 === 1 ? null : 1000 + n,
  place: Float32Array.of(n, -n),
});

// Each kernel that a query needs takes PoCL a second to build, and test/compute has run some.
const setups = [[host, host, host], ...(isLong ? [[mainCard], [mainCard, host, mainCard]] : [])];

describe.each(setups.map((cards) => [cards.map(({ kind }) => kind), cards]))(
  'on %j',
  (_, cards) => {
    const memMult = [3, 1, 2].slice(0, cards.length);
    const all = range(4000, itemAt);
    const items = all.filter((_, n) => n % 3 !== 0 && n < 3500);
    const priced = items.filter(({ price }) => price !== null);
    let table;

    beforeEach(() => {
      table = keep(new VirtualTable(Item, { key: 'name', cards, memMult }));
      table.setMany(all);
      // It is not awaited. The removed rows stay in VRAM, past the others.
      table.deleteManyAsync(all.filter((item) => !items.includes(item)).map(({ name }) => name));
    });

    test('aggregates see the rows, and neither removed ones nor the room to grow', async () => {
      const answers = [
        table.count(),
        table.sum({ field: 'price', where: { shelf: 2 } }),
        table.min({ field: 'price' }),
        table.max({ field: 'price' }),
        table.topK(2, { field: 'price', smallest: true }),
      ];
      table.deleteMany(['n2', 'n4', 'n3499']);
      expect(await Promise.all(answers)).toEqual([
        items.length,
        priced.filter(({ shelf }) => shelf === 2).reduce((sum, { price }) => sum + price, 0),
        { key: 'n2', value: 1002 },
        { key: 'n3499', value: 4499 },
        [
          { key: 'n2', value: 1002 },
          { key: 'n4', value: 1004 },
        ],
      ]);
    });

    test('so do groups and quantiles', async () => {
      const answers = [
        table.groupBy('shelf', { n: 'count' }).then((groups) => groups.toArray()),
        table.countDistinct({ field: 'name' }),
        table.quantiles([0, 1], { field: 'price' }),
      ];
      table.deleteMany(['n2', 'n4', 'n3499']);
      expect(await Promise.all(answers)).toEqual([
        range(4, (shelf) => ({ shelf, n: items.filter((it) => it.shelf === shelf).length })),
        items.length,
        [1002, 4499],
      ]);
    });

    test('searches that share a pass each get their keys', async () => {
      const options = { field: 'place', k: 2 };
      const searches = [
        table.nearest([0, 0], options),
        table.nearest([9000, -9000], options),
        table.nearestMany([[29.8, -29.8]], { ...options, where: { shelf: 0 } }),
      ];
      table.delete('n1');
      const [first, last, [filtered]] = await Promise.all(searches);
      expect([first, last, filtered].map((best) => best.map(({ key }) => key))).toEqual([
        ['n1', 'n2'],
        ['n3499', 'n3497'],
        ['n28', 'n32'],
      ]);
      expect(first[0]).toEqual({ key: 'n1', value: expect.closeTo(Math.SQRT2) });
    });

    test('the pages of select neither skip nor repeat, although rows move between them', async () => {
      const byName = (a, b) => (a.name < b.name ? -1 : 1);
      const expected = items.toSorted((a, b) => a.shelf - b.shelf || byName(a, b));
      const names = [];
      for (let offset = 0; offset < items.length; offset += 700) {
        const page = await table.select({ orderBy: 'shelf', offset, limit: 700 });
        names.push(...Array.from(page.records, ({ name }) => name));
        table.deleteMany(names);
        table.setMany(expected.slice(0, names.length));
      }
      expect(names).toEqual(expected.map(({ name }) => name));
      const page = await table.select({ limit: 3 });
      expect([Object.keys(page), [...page.records]]).toEqual([
        ['records'],
        items.toSorted(byName).slice(0, 3),
      ]);
    });

    test('an empty table has no answers', async () => {
      expect(await table.deleteWhere({})).toBe(items.length);
      const answers = [
        table.count(),
        table.max({ field: 'price' }),
        table.nearest([0, 0], { field: 'place' }),
        table.select().then(({ records }) => records.length),
      ];
      expect(await Promise.all(answers)).toEqual([0, undefined, [], 0]);
    });
  },
);

// A card's VRAM grows in steps of its own, so it may have room for rows that the others' doesn't reach.
test.each([
  [[1, 1], 4096],
  [[1, 3], 1024],
  [[2, 3], 2048],
])('every row can be queried as soon as it is there, with shares of %j', async (memMult, size) => {
  const Wide = struct({ id: i32, padding: vma.bytes(size) });
  const padding = new Uint8Array(size);
  for (let round = 0; round < 4; round++) {
    const table = keep(new VirtualTable(Wide, { key: 'id', cards: [host, host], memMult }));
    for (let id = 0; id < 600; id += 2) {
      table.setMany([id, id + 1].map((key) => ({ id: key, padding })));
      expect(await table.max({ field: 'id' })).toMatchObject({ value: id + 1 });
    }
    table.close();
  }
});
