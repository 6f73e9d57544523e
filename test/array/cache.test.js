// What moves over the link, and what doesn't.
const { closing, coded, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const card = rig(host);

const make = (options) =>
  keep(
    new VirtualMultiArray(u32, 100_000, {
      cards: [card],
      pageSize: 100,
      activePages: 64,
      ...options,
    }),
  );

describe.each([false, true])('with shared: %s', (shared) => {
  test('a hit is counted, and moves nothing', () => {
    const array = make({ shared });
    expect(array.stats()).toMatchObject({ hits: 0, misses: 0, hitRatio: 0, cacheBytes: 25_600 });
    array.get(500);
    const { calls } = inspectCard(card);
    for (let i = 501; i < 510; i++) array.set(i, i);
    expect(array.stats()).toMatchObject({ hits: 9, misses: 1, hitRatio: 0.9, bytesFromCards: 400 });
    expect(inspectCard(card).calls).toBe(calls);
  });

  test('flush writes each dirty page once, and no clean one', () => {
    const array = make({ shared });
    array.get(5000);
    array.set(0, 1);
    array.set(1, 2);
    array.flush();
    array.flush();
    expect(array.stats().bytesToCards).toBe(400);
  });

  test('a write that covers a page does not fetch it', () => {
    const array = make({ shared, pageSize: 1 });
    array.set(7, 1);
    array.write(100, range(50));
    array.mappedReadWrite(200, 50, () => {}, { mode: 'overwrite' });
    expect(array.stats().bytesFromCards).toBe(0);
  });

  test('the uncached pair moves one element', () => {
    const array = make({ shared });
    array.setUncached(7, 70);
    expect(array.getUncached(7)).toBe(70);
    expect(array.stats()).toMatchObject({ bytesToCards: 4, bytesFromCards: 4, misses: 0 });
  });

  test('a sequential run is read ahead', () => {
    const array = make({ shared });
    for (let i = 0; i < array.length; i++) array.get(i);
    expect(array.stats().misses).toBeLessThan(50);
    expect(array.stats().evictions).toBeGreaterThan(900);
  });

  test.each(['get', 'set'])('a page in constant use by %s outlives a stream of others', (call) => {
    const array = make({ shared });
    const strays = range(400, (n) => 100 * (1 + ((n * 389) % 997)));
    for (const index of strays) {
      array[call](0, 1);
      array.get(index);
    }
    expect(array.stats().misses).toBeLessThanOrEqual(strays.length + 1);
    expect(array.stats().bytesToCards).toBeLessThanOrEqual(400);
  });

  test('prefetch turns misses into hits', () => {
    const array = make({ shared });
    array.prefetch(1000, 300);
    array.prefetch(70_000);
    for (const index of [1250, 1000, 70_099]) array.get(index);
    expect(array.stats()).toMatchObject({ hits: 3, misses: 0 });
  });
});

test('lookups made in one turn of the loop travel together', async () => {
  const array = make();
  array.write(0, range(array.length));
  await array.getManyAsync([1, 2]);
  const { calls } = inspectCard(card);
  const indices = range(500, (n) => n * 199);
  expect(await Promise.all(indices.map((index) => array.getAsync(index)))).toEqual(indices);
  expect(inspectCard(card).calls - calls).toBe(3); // The indices, the kernel and the values.
});

test('pinned memory is given back when it is disposed of', () => {
  const array = make();
  const { pins } = inspectCard(card);
  const pinned = array.allocate(1000);
  expect(inspectCard(card).pins).toBe(pins + 1);
  pinned[Symbol.dispose]();
  pinned[Symbol.dispose]();
  expect(inspectCard(card).pins).toBe(pins);
  expect(() => array.write(0, pinned)).toThrow(coded('CLOSED', /disposed/));
});

test('a subclass keeps its own get', () => {
  class Doubling extends VirtualMultiArray {
    get(index) {
      return 2 * super.get(index);
    }
  }
  const array = keep(new Doubling(u32, 3, { cards: [card] }));
  array.set(1, 21);
  expect(array.get(1)).toBe(42);
});
