// Cards that offer less than usual give the same answers as the host card, or say what they lack.
const { closing, coded, range } = require('../support/helpers');
const { rig, vma } = require('../support/rig');
const { host, onDriver, onOneOpenClCard, onRig } = require('../support/setups');

const { VirtualMultiArray, Records, arrayOf, cellOffsets, f32, f64, struct, u8, u32 } = vma;
const keep = closing();
const from = (codec, values, card, options) =>
  keep(VirtualMultiArray.from(codec, values, { cards: [card], ...options }));
const bytesOf = (array) => Buffer.from(array.read(0, array.length).bytes).toString('hex');

const Item = struct({ id: u32, cell: u8, vector: arrayOf(f32, 1) });
const ITEMS = range(1500, (i) => ({ id: (i * 7919) % 1009, cell: i % 23, vector: [i % 301] }));
const SOME = { id: { gt: 300 } };

const OPERATIONS = {
  count: (array) => array.count(SOME),
  find: (array) => array.find(SOME),
  sum: (array) => array.sum({ field: 'id' }),
  max: (array) => array.max({ field: 'id' }),
  topK: (array) => array.topK(30, { field: 'id' }),
  nearest: (array) => array.nearest([2], { field: 'vector', metric: 'dot' }),
  filter: async (array) => bytesOf(keep(await array.filter(SOME))),
  scan: (array) => array.scan({ field: 'id' }),
  addMany: (array) =>
    array.addMany(
      range(700, (n) => (n * n) % 1500),
      3,
      { field: 'id' },
    ),
  async 'sort and cellOffsets'(array) {
    await array.sort({ by: 'cell' });
    return bytesOf(keep(await cellOffsets(array, { by: 'cell', cells: 25 })));
  },
};

async function expectAsOnHost(name, card) {
  const [array, reference] = [card, host].map((it) => from(Item, ITEMS, it, { pageSize: 16 }));
  expect(await OPERATIONS[name](array)).toEqual(await OPERATIONS[name](reference));
  expect(bytesOf(array)).toBe(bytesOf(reference));
}

onOneOpenClCard('a small card', ([real]) => {
  // So little local memory leads to groups of 64 at once, which saves two builds of each program.
  const narrow = rig(real, { kernelGroupSize: 64, localMemoryBytes: 8192 });

  test.each(Object.keys(OPERATIONS))(
    'with groups of 64 and 8 KiB of local memory runs %s',
    (name) => expectAsOnHost(name, narrow),
  );

  test("finds a kernel's own limit of 64", () =>
    expectAsOnHost('count', rig(real, { kernelGroupSize: 64 })));

  // A CPU takes seconds to compile each program for one more size of group.
  test.each(onRig || onDriver ? Object.keys(OPERATIONS) : ['count'])(
    "finds a kernel's own limit of 128, for %s",
    (name) => expectAsOnHost(name, rig(real, { kernelGroupSize: 128 })),
  );

  test.each([{ kernelGroupSize: 32 }, { localMemoryBytes: 4096 }])(
    'with %j refuses the built-in kernels, and still stores and transforms',
    async (rigging) => {
      const array = from(u32, range(100), rig(real, rigging));
      await expect(array.count(1)).rejects.toEqual(coded('UNSUPPORTED', /work-groups of 64/));
      await array.transform('x += 1;');
      expect([...array]).toEqual(range(100, (i) => i + 1));
    },
  );

  describe('with room for few arguments', () => {
    // A window has 4 of the array's 12 slabs.
    const card = rig(real, { maxParameterBytes: 288, maxBufferBytes: 1536 });

    test.each(['count', 'addMany', 'sort and cellOffsets'])('runs %s window by window', (name) =>
      expectAsOnHost(name, card),
    );

    test('takes no more slabs in a launch than it has room for', async () => {
      const array = from(Item, ITEMS, card, { pageSize: 16 });
      const { kernels } = await vma.profile(() => array.count(SOME));
      expect(kernels).toMatchObject([{ name: 'count_matches', calls: 3 }]);
    });

    test('refuses a transform that needs more', async () => {
      const array = from(u32, [1, 2], card);
      const params = Object.fromEntries(range(40, (n) => [`p${n}`, 1n]));
      await expect(array.transform('x = p0;', { params })).rejects.toEqual(
        coded('UNSUPPORTED', /room for 288: split/),
      );
      expect([...array]).toEqual([1, 2]);
    });
  });
});

onOneOpenClCard('a card without doubles', ([real]) => {
  const card = rig(real, { lacksDoubles: true });
  const PRICES = [1 / 3, -0, 5e-324, 1e300, NaN];

  test.each([false, true])('lets a transform copy an f64 (packed: %s)', async (packed) => {
    const Row = struct({ tag: u8, price: f64, copy: f64 }, { packed });
    const rows = PRICES.map((price, tag) => ({ tag, price, copy: 0 }));
    const array = from(Row, rows, card);
    await array.transform('x.tag += 1; x.copy = x.price;');
    const expected = rows.map(({ tag, price }) => ({ tag: tag + 1, price, copy: price }));
    expect(array.read(0, rows.length).bytes).toEqual(Records.from(Row, expected).bytes);
  });

  test('lets a transform copy an f64 from an input, a table and a param', async () => {
    const array = from(struct({ a: f64, b: f64, c: f64 }), [{ a: 0, b: 0, c: 0 }], card);
    await array.transform('x.a = input; x.b = table(3); x.c = param;', {
      inputs: { input: from(f64, PRICES, card) },
      tables: { table: Records.from(f64, PRICES) },
      params: { param: { type: f64, value: 0.1 } },
    });
    expect(array.get(0)).toEqual({ a: 1 / 3, b: 1e300, c: 0.1 });
  });

  test('refuses to compute with one, by name', async () => {
    const array = from(struct({ price: f64, other: f64 }), [{ price: 3, other: 4 }], card);
    await expect(array.transform('x.price *= 2;')).rejects.toEqual(
      coded('UNSUPPORTED', /cl_khr_fp64.* of 'price', not/),
    );
    expect(array.get(0)).toEqual({ price: 3, other: 4 });
  });

  test.each(['f32', 'f64'])('still adds up %s in double', async (name) => {
    const array = from(vma[name], [2 ** 24, 1, 1, 1, 1], card);
    expect(await array.sum()).toBe(2 ** 24 + 4);
    await array.scan({ inclusive: true });
    const sums = range(5, (n) => 2 ** 24 + n);
    expect([...array]).toEqual([...vma[name].TypedArray.from(sums)]);
  });
});
