// What people do with any collection: `at`, `toArray`, building from an iterable, and printing.
const { inspect } = require('node:util');
const { closing, coded } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { Records, VirtualMultiArray, f32, struct, u32, utf8 } = vma;
const keep = closing();
const from = (codec, source) => keep(VirtualMultiArray.from(codec, source, { cards: [host] }));

describe.each([
  ['an array', from],
  ['Records', Records.from],
])('at on %s', (_, make) => {
  test.each([[[]], [[10, 20, 30]]])("is an Array's, for %j", (values) => {
    const made = make(u32, values);
    const indices = [0, -0, 2, 3, -1, -3, -4, 1.9, -1.9, -0.5, NaN, Infinity, -Infinity, 2 ** 32];
    expect(indices.map((index) => made.at(index))).toEqual(indices.map((it) => values.at(it)));
  });

  test.each(['1', 1n, undefined])('refuses %p', (index) => {
    expect(() => make(u32, [1, 2]).at(index)).toThrow(coded('INVALID_ARG', /index/));
  });
});

test('at throws on what is closed, also out of range', () => {
  const array = from(u32, [1]);
  const records = array.allocate(1);
  records[Symbol.dispose]();
  array.close();
  for (const closed of [array, records]) expect(() => closed.at(5)).toThrow(coded('CLOSED'));
});

test('toArray gives plain values', () => {
  const values = [{ x: 1.5 }, { x: 2 }];
  expect(Records.from(struct({ x: f32 }), values).toArray()).toEqual(values);
});

test('closed is true as soon as new calls are refused', async () => {
  const array = from(u32, [1]);
  const count = array.count(1);
  expect(array.closed).toBe(false);
  const closing = array.closeAsync();
  expect([array.closed, await count]).toEqual([true, 1]);
  await closing;
  expect(array.closed).toBe(true);
});

describe('from', () => {
  test('takes a Set, an empty one, and another array', () => {
    expect([...from(u32, new Set([3, 1, 3]))]).toEqual([3, 1]);
    expect(from(u32, new Set()).length).toBe(0);
    expect([...from(f32, from(u32, [4, 5]))]).toEqual([4, 5]);
  });

  test('takes a generator that hands out one object again and again', () => {
    function* rows() {
      for (const row = { n: 0 }; row.n < 3; row.n++) yield row;
    }
    expect([...from(struct({ n: u32 }), rows())]).toEqual([{ n: 0 }, { n: 1 }, { n: 2 }]);
  });

  test("names a bad value's position", () => {
    expect(() => from(u32, new Set([1, -1]))).toThrow(coded('OUT_OF_RANGE', /source\[1\]/));
  });

  test.each([
    ['raw bytes', u32, Buffer.alloc(8)],
    ['Records of another codec', u32, Records.from(f32, [1])],
    ['one string', utf8(4), 'abc'],
    ['null', u32, null],
  ])('refuses %s', (_, codec, source) => {
    expect(() => from(codec, source)).toThrow(coded('INVALID_ARG', /source/));
  });
});

test('console.log shows what an array is, and asks nothing of its card', () => {
  const array = from(struct({ id: u32 }), [{ id: 1 }, { id: 2 }]);
  const before = array.stats();
  expect(inspect(array, { breakLength: Infinity })).toBe(
    'VirtualMultiArray(2) { codec: struct({ id: u32 }), byteLength: 8, ' +
      `cards: [ '${host.name}' ], shared: false }`,
  );
  expect(array.stats()).toEqual(before);
  array.close();
  expect(inspect({ array })).toBe('{ array: VirtualMultiArray(2) <closed> }');
});
