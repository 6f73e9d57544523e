// A read waits only for earlier writes of the same elements.
const { subscribe, unsubscribe } = require('node:diagnostics_channel');
const { setTimeout: sleep } = require('node:timers/promises');
const { closing, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, onOneOpenClCard } = require('../support/setups');
const { isEmulated } = require('../support/system');

const { VirtualMultiArray, arrayOf, f32, u32 } = vma;
const keep = closing();
const LENGTH = 2 ** 20;

/** Follows a call that takes long. */
function watch(promise) {
  const watched = { isOver: false };
  watched.end = promise.finally(() => (watched.isOver = true));
  return watched;
}

const READS = {
  get: (array, index) => array.get(index),
  getMany: (array, index) => array.getMany([index, 1]).get(0),
  read: (array, index) => array.read(index, 2).get(0),
  getAsync: (array, index) => array.getAsync(index),
  'a short getManyAsync': async (array, index) => (await array.getManyAsync([index, 1])).get(0),
  'a long getManyAsync': async (array, index) =>
    (await array.getManyAsync(range(2000, (n) => index + 2 * n))).get(0),
  readAsync: async (array, index) => (await array.readAsync(index, 2)).get(0),
};

const WRITES = {
  setAsync: (array) => array.setAsync(50, 7),
  'a short setManyAsync': (array) => array.setManyAsync([50, LENGTH - 1], [7, 7]),
  'a long setManyAsync': (array) =>
    array.setManyAsync([50, ...range(2000, (n) => LENGTH - 1 - n)], Array(2001).fill(7)),
  writeAsync: (array) => array.writeAsync(50, [7]),
  addMany: (array) => array.addMany([50], 7),
};

describe('behind a query that needs the event loop, and a write that waits for it', () => {
  const card = rig(host, { bytesPerSecond: 2 ** 34, latencyMicros: 2000 });

  test.each(Object.keys(WRITES))('reads pass %s unless they concern its elements', async (name) => {
    const array = keep(new VirtualMultiArray(u32, LENGTH, { cards: [card], pageSize: 64 }));
    const query = watch(array.count(0));
    const write = watch(WRITES[name](array));
    const others = await Promise.all(Object.values(READS).map((read) => read(array, 51)));
    expect([others, query.isOver, write.isOver]).toEqual([others.map(() => 0), false, false]);

    const same = await Promise.all(
      Object.values(READS)
        .toReversed()
        .map((read) => read(array, 50)),
    );
    expect([same, await query.end]).toEqual([same.map(() => 7), LENGTH]);
  });

  test('the writes of many turns make up one batch', async () => {
    const array = keep(new VirtualMultiArray(u32, LENGTH, { cards: [card] }));
    const query = array.count(0);
    const { batches } = inspectCard(card);
    const writes = [];
    for (let n = 0; n < 5; n++) {
      writes.push(array.setAsync(2 * n, 1), array.setAsync(2 * n + 1, 1));
      await new Promise(setImmediate);
    }
    await Promise.all([query, ...writes]);
    expect(inspectCard(card).batches - batches).toBe(1);
  });
});

test('a read that has not left yet is not overtaken by a later write', async () => {
  const array = keep(new VirtualMultiArray(u32, 1000, { cards: [host], pageSize: 10 }));
  const writes = [
    (index) => array.set(index, array.get(index + 1) + 1),
    (index) => array.fill(1, { start: index, count: 1 }),
    (index) => array.writeAsync(index, [1]),
    (index) => array.addMany([index], 1),
  ];
  for (const [n, write] of writes.entries()) {
    const [before] = await Promise.all([array.getAsync(100 * n), write(100 * n)]);
    expect([before, array.get(100 * n)]).toEqual([0, 1]);
  }
});

test('reads that overtake leave writes their room in the engine', async () => {
  // The long read must outlast the making of all the calls.
  const cards = [rig(host, { bytesPerSecond: isEmulated ? 2 ** 19 : 2 ** 23 })];
  const array = keep(new VirtualMultiArray(u32, 2 ** 19, { cards }));
  const reads = range(64, (n) => watch(array.readAsync(1, n === 0 ? 2 ** 18 : 1)));
  await array.writeAsync(0, [1]);
  expect(reads[0].isOver).toBe(false);
  await Promise.all(reads.map(({ end }) => end));
});

onOneOpenClCard('while a kernel runs', ([real]) => {
  const card = rig(real, { launchMicros: 150_000 });
  const make = (codec = u32) => keep(new VirtualMultiArray(codec, 1000, { cards: [card] }));

  test('reads pass a write that the engine holds back for it', async () => {
    const array = make();
    await array.count(0);
    const query = watch(array.count(0));
    const write = watch(array.setManyAsync([10, 900], [1, 1]));
    await new Promise(setImmediate);
    const found = [
      await array.getAsync(11),
      ...(await array.getManyAsync([9, 899])),
      array.get(12),
    ];
    expect([found, query.isOver, write.isOver]).toEqual([[0, 0, 0, 0], false, false]);
    expect([await array.getAsync(900), await query.end]).toEqual([1, 1000]);
  });

  test('the writes of many turns make up one more batch', async () => {
    const array = make();
    await array.count(0);
    const sizes = [];
    const note = ({ calls }) => sizes.push(calls);
    subscribe('virtual-multi-array:batch', note);
    const calls = [array.count(0)];
    for (let n = 0; n < 5; n++) {
      calls.push(array.setAsync(n, 1));
      await new Promise(setImmediate);
    }
    await Promise.all(calls);
    unsubscribe('virtual-multi-array:batch', note);
    expect(sizes).toEqual([1, 4]);
  });

  test('reads pass the updates of a private array', async () => {
    const array = make();
    await array.count(0);
    const query = watch(array.count(0));
    const updates = [];
    for (let n = 0; n < 3; n++) {
      updates.push(array.updateAsync(n, () => 1));
      await sleep(2);
    }
    expect([await array.getAsync(500), query.isOver]).toEqual([0, false]);
    await Promise.all([query.end, ...updates]);
  });

  test.each([false, true])(
    'an update that makes a call leaves the event loop free (shared: %s)',
    async (shared) => {
      const array = keep(new VirtualMultiArray(u32, 1000, { cards: [card], shared }));
      await array.count(0);
      const query = watch(array.count(0));
      const reads = [];
      const change = (value) => reads.push(array.getAsync(7)) && value + 1;
      const calls = [array.setAsync(10, 1), array.updateAsync(11, change)];
      for (let n = 0; n < 5; n++) await sleep(1);
      expect(query.isOver).toBe(false);
      expect(await Promise.all([query.end, ...calls])).toEqual([1000, undefined, 1]);
      expect(await Promise.all(reads)).toEqual([0]);
    },
  );

  test("another array's reads and writes go on", async () => {
    const [busy, array] = [make(), make()];
    await busy.count(0);
    const query = watch(busy.count(0));
    await array.setManyAsync([1, 2], [5, 6]);
    expect([...(await array.getManyAsync([1, 2])), query.isOver]).toEqual([5, 6, false]);
    await query.end;
  });
});

// On a slow link, an upload keeps the lane on which arrays are made.
test.each([
  ['filter', u32, (array) => array.filter(0)],
  ['cellOffsets', u32, (array) => vma.cellOffsets(array, { cells: 4 })],
  ['nearest', arrayOf(f32, 1), (array) => array.nearest([1])],
])('%s leaves the event loop free while the card is busy', async (_, codec, call) => {
  const cards = [rig(host, { bytesPerSecond: 2 ** 23 })];
  const [array, busy] = [
    new VirtualMultiArray(codec, 10, { cards }),
    new VirtualMultiArray(u32, 2 ** 21, { cards }),
  ].map(keep);
  const upload = watch(busy.writeAsync(0, new Uint32Array(2 ** 21)));
  const result = call(array);
  for (let n = 0; n < 5; n++) await array.readAsync(0, 1);
  expect(upload.isOver).toBe(false);
  (await result).close?.();
  await upload.end;
});

test('a filter that is aborted while its array is being made keeps no memory', async () => {
  const card = rig(host, { bytesPerSecond: 2 ** 25 });
  const [array, busy] = [10, 2 ** 21].map((length) =>
    keep(new VirtualMultiArray(u32, length, { cards: [card] })),
  );
  const { allocatedBytes } = inspectCard(card);
  const upload = busy.writeAsync(0, new Uint32Array(2 ** 21));
  await expect(array.filter(0, { signal: AbortSignal.timeout(50) })).rejects.toThrow(/timeout/);
  await upload;
  busy.fill(0);
  await sleep(50);
  expect(inspectCard(card).allocatedBytes).toBe(allocatedBytes);
});
