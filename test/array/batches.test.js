// Small async calls of one turn travel together.
const { closing, coded, deviceFailure, range } = require('../support/helpers');
const { inspectCard, lose, mend, rig, vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, Records, u32 } = vma;
const keep = closing();
/** It never trades a gather for copies, as a busy device does. */
const card = rig(host);
const increment = (value) => value + 1;

function make(options) {
  const settings = { cards: [card], pageSize: 100, activePages: 2, ...options };
  return keep(VirtualMultiArray.from(u32, range(10_000), settings));
}

async function batchesOf(work) {
  const { batches } = inspectCard(card);
  await work();
  return inspectCard(card).batches - batches;
}

test('short lists share a gather, and each gets its own elements', async () => {
  const array = make();
  const lists = range(40, (n) => range(50, (i) => (n * 97 + i * 131) % 10_000));
  const into = new Records(u32, 60);
  const batches = await batchesOf(async () => {
    const bad = array.getManyAsync([1, 10_000]).catch((error) => error);
    const found = await Promise.all(
      lists.map((list, n) => array.getManyAsync(list, n ? undefined : into)),
    );
    expect(found.map((records) => [...records])).toEqual(lists);
    expect(await bad).toEqual(coded('OUT_OF_RANGE', /indices\[1\]/));
  });
  expect([batches, [...into]]).toEqual([1, [...lists[0], ...Array(10).fill(0)]]);
});

test('a short list that meets a mapped range writes nothing, and the others go on', async () => {
  const array = make();
  await array.mappedReadWriteAsync(5, 1, async () => {
    const calls = [array.setManyAsync([4, 5], [0, 0]), array.setManyAsync([6, 7], [0, 0])];
    const [refused, done] = await Promise.allSettled(calls);
    expect([refused.reason, done.status]).toEqual([coded('BUSY'), 'fulfilled']);
  });
  expect([...array.read(4, 4)]).toEqual([4, 5, 0, 0]);
});

describe.each([
  ['private', false],
  ['shared', true],
])('updates of a %s array', (_, shared) => {
  test('move elements, and no pages', async () => {
    const array = make({ shared });
    const { bytesFromCards } = array.stats();
    const indices = range(100, (n) => n * 100);
    const results = await Promise.all(indices.map((index) => array.updateAsync(index, increment)));
    expect(array.stats().bytesFromCards - bytesFromCards).toBeLessThanOrEqual(2 * 100 * u32.size);
    expect([results, [...array.getMany(indices)]]).toEqual(Array(2).fill(indices.map(increment)));
  });

  test('share a trip with the gets and sets between them', async () => {
    const array = make({ shared });
    const batches = await batchesOf(async () => {
      const calls = range(50, (n) => [
        array.updateAsync(n, increment),
        array.getAsync(n),
        array.setAsync(n + 1, 100),
        array.getManyAsync([n, n + 1]).then((records) => [...records]),
      ]);
      const first = (n) => (n === 0 ? 1 : 101);
      const expected = range(50, (n) => [first(n), first(n), undefined, [first(n), 100]]);
      expect(await Promise.all(calls.flat())).toEqual(expected.flat());
    });
    expect(batches).toBe(shared ? 3 : 2);
  });

  test('show a callback the earlier ones, and the later ones what it writes', async () => {
    const array = make({ shared });
    const results = await Promise.all([
      array.updateAsync(1000, increment),
      array.updateAsync(2000, increment),
      array.updateAsync(2000, (value) => {
        array.setAsync(3000, 5);
        expect(() => array.set(2000, 0)).toThrow(coded('BUSY'));
        return value + array.get(1000);
      }),
      array.updateAsync(3000, increment),
    ]);
    expect([results, array.get(2000)]).toEqual([[1001, 2001, 3002, 6], 3002]);
  });

  test("don't lose what an earlier callback on another array writes while they gather", async () => {
    const slow = (latencyMicros) => [rig(host, { bytesPerSecond: 1e9, latencyMicros })];
    const [other, array] = [make({ cards: slow(1000) }), make({ cards: slow(20_000), shared })];
    const visit = () => void array.set(7, 100);
    await Promise.all([other.mappedReadWriteAsync(0, 1, visit), array.updateAsync(7, increment)]);
    expect(array.get(7)).toBe(101);
  });

  test('fail only on the card that is lost', async () => {
    const cards = [rig(host), rig(host)];
    const array = make({ cards, shared });
    const loseOnce = (value) => lose(cards[1]) ?? value + 1;
    const calls = [0, 100, 100, 200].map((index) => array.updateAsync(index, loseOnce));
    const outcomes = (await Promise.allSettled(calls)).map((it) => it.value ?? it.reason);
    mend(cards[1]);
    expect(outcomes).toEqual([1, deviceFailure(), deviceFailure(), 201]);
    expect([...array.getMany([0, 100, 200])]).toEqual([1, 100, 201]);
  });
});

test('updates start over, in order, if another attachment changes an element meanwhile', async () => {
  const array = make({ shared: true });
  const other = keep(VirtualMultiArray.attach(u32, array.share()));
  const tickets = [];
  const results = await Promise.all([
    array.updateAsync(500, (value) => {
      if (tickets.push([value, other.getUncached(900)]) === 1) other.setUncached(500, 10);
      return value + 1;
    }),
    array.getAsync(500),
    array.updateAsync(900, () => tickets.at(-1)[0]),
  ]);
  expect(tickets).toEqual([
    [500, 900],
    [10, 900],
  ]);
  expect([results, [...other.getMany([500, 900])]]).toEqual([
    [11, 11, 10],
    [11, 10],
  ]);
});
