// Every bad argument gets a coded error that names it, and nothing is written.
const { closing, coded, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, Records, struct, f32, u8, u32 } = vma;
const keep = closing();
const cards = [host];
const ORIGINAL = range(10);

/** The code's kind must go with the error's class. */
async function expectRefusal(call, code, pattern) {
  const error = await Promise.resolve()
    .then(call)
    .then(
      () => 'no error',
      (reason) => reason,
    );
  expect(error).toEqual(coded(code, pattern));
  expect(error.name).toBe(
    { INVALID_ARG: 'TypeError', OUT_OF_RANGE: 'RangeError' }[code] ?? 'Error',
  );
}

const CALLS_ON_AN_INDEX = {
  get: (array, index) => array.get(index),
  set: (array, index) => array.set(index, 1),
  getUncached: (array, index) => array.getUncached(index),
  setUncached: (array, index) => array.setUncached(index, 1),
  field: (array, index) => array.field().get(index),
  update: (array, index) => array.update(index, () => 1),
  locate: (array, index) => array.locate(index),
  getAsync: (array, index) => array.getAsync(index),
  setAsync: (array, index) => array.setAsync(index, 1),
  updateAsync: (array, index) => array.updateAsync(index, () => 1),
  getMany: (array, index) => array.getMany([0, index]),
  setMany: (array, index) => array.setMany([0, index], [1, 1]),
  getManyAsync: (array, index) => array.getManyAsync([0, index]),
  setManyAsync: (array, index) => array.setManyAsync([0, index], [1, 1]),
};

describe.each([
  { shared: false, pageSize: 4 },
  { shared: false, pageSize: 3 },
  { shared: true, pageSize: 4 },
])('with %o', (options) => {
  let array;
  beforeEach(() => {
    array = keep(VirtualMultiArray.from(u8, ORIGINAL, { cards, ...options }));
    expect([...array]).toEqual(ORIGINAL); // So that a hit is possible.
  });

  test.each(Object.keys(CALLS_ON_AN_INDEX))('%s refuses a bad index', async (name) => {
    const call = CALLS_ON_AN_INDEX[name];
    const named = name.includes('Many') ? /indices\[1\]/ : /index/;
    for (const index of [-1, -4, 1.5, NaN, Infinity, 10, 11, 2 ** 32, 2 ** 32 + 1]) {
      await expectRefusal(() => call(array, index), 'OUT_OF_RANGE', named);
    }
    for (const index of ['1', 1n, null, undefined, Symbol('1'), { valueOf: () => 1 }]) {
      await expectRefusal(() => call(array, index), 'INVALID_ARG', named);
    }
    expect([...array]).toEqual(ORIGINAL);
  });

  test.each([
    [(a) => a.set(0, 300), 'OUT_OF_RANGE', /value/],
    [(a) => a.setAsync(0, '1'), 'INVALID_ARG', /value/],
    [(a) => a.update(0, () => -1), 'OUT_OF_RANGE', /value/],
    [(a) => a.update(0, 5), 'INVALID_ARG', /change/],
    [(a) => a.fill(1.5), 'OUT_OF_RANGE', /value/],
    [(a) => a.fill(1, { strat: 1 }), 'INVALID_ARG', /strat/],
    [(a) => a.fill(1, { start: 5, count: 6 }), 'OUT_OF_RANGE', /count/],
    [(a) => a.read(11, 0), 'OUT_OF_RANGE', /start/],
    [(a) => a.readAsync(5, 6), 'OUT_OF_RANGE', /count/],
    [(a) => a.read(0, 5, new Records(u8, 4)), 'OUT_OF_RANGE', /into/],
    [(a) => a.read(0, 5, new Records(u32, 5)), 'INVALID_ARG', /into/],
    [(a) => a.read(0, 5, new Uint8Array(5)), 'INVALID_ARG', /into/],
    [(a) => a.write(8, [1, 1, 1]), 'OUT_OF_RANGE', /source/],
    [(a) => a.writeAsync(0, [1, 1, 256]), 'OUT_OF_RANGE', /source\[2\]/],
    [(a) => a.write(0, new Float32Array(2)), 'INVALID_ARG', /source/],
    [(a) => a.setMany([0, 1], [1]), 'OUT_OF_RANGE', /source/],
    [(a) => a.getMany(new Uint8Array(2)), 'INVALID_ARG', /indices/],
    [(a) => a.getMany(BigInt64Array.of(0n, -1n)), 'OUT_OF_RANGE', /indices\[1\]/],
    [(a) => a.mappedReadWrite(0, 2), 'INVALID_ARG', /visit/],
    [(a) => a.mappedReadWrite(0, 2, () => {}, { mode: 'write' }), 'INVALID_ARG', /mode/],
    [(a) => a.chunks({ chunkSize: 0 }), 'OUT_OF_RANGE', /chunkSize/],
    [(a) => a.chunks({ signal: {} }), 'INVALID_ARG', /signal/],
    [(a) => a.allocate(-1), 'OUT_OF_RANGE', /count/],
    [(a) => a.prefetch(5, 6), 'OUT_OF_RANGE', /count/],
    [(a) => a.field('x'), 'INVALID_ARG', /'x'/],
  ])('%s', async (call, code, pattern) => {
    await expectRefusal(() => call(array), code, pattern);
    expect([...array]).toEqual(ORIGINAL);
  });

  test('a closed array refuses every call', async () => {
    const field = array.field();
    array.close();
    array.close();
    await array.closeAsync();
    const others = [
      () => field.set(0, 1),
      () => [...array],
      ...['read', 'readAsync', 'prefetch', 'allocate'].map((name) => () => array[name](0, 1)),
      ...['write', 'writeAsync'].map((name) => () => array[name](0, [1])),
      ...['flush', 'stats', 'share', 'chunks', 'sum', 'sort'].map((name) => () => array[name]()),
      ...['fill', 'count', 'filter', 'topK'].map((name) => () => array[name](1)),
      () => array.mappedReadWrite(0, 1, () => {}),
    ];
    for (const call of Object.values(CALLS_ON_AN_INDEX)) {
      await expectRefusal(() => call(array, 0), 'CLOSED', /closed/);
    }
    for (const call of others) await expectRefusal(call, 'CLOSED', /closed/);
  });
});

test.each([
  [[{}, 1], 'INVALID_ARG', /codec/],
  [[u8, -1], 'OUT_OF_RANGE', /length/],
  [[u8, '5'], 'INVALID_ARG', /length/],
  [[u8, 2 ** 48, { cards }], 'OUT_OF_MEMORY', /bytes needed/],
  [[u8, 1, { pagesize: 1 }], 'INVALID_ARG', /pagesize/],
  [[u8, 1, { cards, pageSize: 0 }], 'OUT_OF_RANGE', /pageSize/],
  [[u8, 1, { cards, cacheBytes: 1, activePages: 1 }], 'INVALID_ARG', /cacheBytes/],
  [[u8, 2 ** 33, { cards, cacheBytes: 2 ** 32 }], 'OUT_OF_RANGE', /cacheBytes/],
  [[u8, 1, { cards: [] }], 'INVALID_ARG', /cards/],
  [[u8, 1, { cards: [{ id: 'none' }] }], 'INVALID_ARG', /cards\[0\]/],
  [[u8, 1, { cards, memMult: [1, 1] }], 'INVALID_ARG', /memMult/],
  [[u8, 1, { cards, memMult: [0] }], 'OUT_OF_RANGE', /memMult/],
  [[u8, 1, { cards: [host, host], memMult: [4096, 1] }], 'OUT_OF_RANGE', /4096/],
  [[u8, 1, { cards, shared: 1 }], 'INVALID_ARG', /shared/],
])('the constructor refuses %j', (args, code, pattern) =>
  expectRefusal(() => new VirtualMultiArray(...args), code, pattern),
);

describe("a user's code that runs in the middle of a call", () => {
  const Point = struct({ x: f32, y: f32 });
  const make = (codec, shared) =>
    keep(new VirtualMultiArray(codec, 8, { cards, pageSize: 1, activePages: 1, shared }));

  test.each([false, true])('a getter may evict the page (shared: %s)', (shared) => {
    const array = make(Point, shared);
    array.get(0);
    array.set(0, {
      x: 1,
      get y() {
        array.set(5, { x: 5, y: 5 });
        return 2;
      },
    });
    expect([array.get(0), array.get(5)]).toEqual([
      { x: 1, y: 2 },
      { x: 5, y: 5 },
    ]);
  });

  test.each(['set', 'setAsync'])('a getter may close the array under %s', async (call) => {
    const array = make(Point, false);
    const value = Object.defineProperty({ x: 1 }, 'y', { get: () => array.close() ?? 2 });
    await expectRefusal(() => array[call](0, value), 'CLOSED', /closed/);
  });

  test.each([false, true])(
    'a custom codec stores, and may keep its view (shared: %s)',
    async (shared) => {
      const lazy = {
        size: 4,
        alignment: 4,
        decode: (view, offset) => () => view.getUint32(offset, true),
        encode: (view, offset, value) => view.setUint32(offset, value, true),
      };
      const array = make(lazy, shared);
      array.write(0, range(8));
      const values = [array.get(3), array.get(4), await array.getAsync(5)];
      expect(values.map((read) => read())).toEqual([3, 4, 5]);
      await expectRefusal(() => array.count(1), 'UNSUPPORTED', /codec/);
    },
  );
});

test('a message shows only the start of an object with many properties', async () => {
  const wide = Object.fromEntries(range(1000, (n) => [`field${n}`, n]));
  const array = keep(new VirtualMultiArray(u32, 1, { cards }));
  await expectRefusal(() => array.set(0, wide), 'INVALID_ARG', /received \{ field0: 0, .{1,200}…$/);
});
