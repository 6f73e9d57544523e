// What a service sees of its arrays: the counters, the limit on pending calls, and the channels.
const diagnostics = require('node:diagnostics_channel');
const { buffer } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { closing, coded, range, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const make = (options) =>
  keep(new VirtualMultiArray(u32, 10_000, { cards: [host], pageSize: 10, ...options }));

test('async lookups count as hits and misses', async () => {
  const array = make();
  array.get(7);
  for (let n = 1; n <= 10; n++) {
    await Promise.all([
      array.getAsync(7),
      array.getAsync(100 * n),
      array.setAsync(100 * n + 50, 1),
    ]);
  }
  expect(array.stats()).toMatchObject({ hits: 10, misses: 21 });
});

test('pendingCalls counts each call once, until it ends', async () => {
  const array = make();
  const calls = [
    array.getAsync(1),
    array.getManyAsync([1, 2]),
    array.setAsync(3, 1),
    array.updateAsync(4, () => -1),
    array.getManyAsync(range(1000)),
    array.count(0),
    array.mappedReadWriteAsync(0, 1, () => {}),
    vma.saveNpy(array, pathOf('pending.npy')),
  ];
  expect(array.stats().pendingCalls).toBe(calls.length);
  await Promise.allSettled(calls);
  expect(array.stats().pendingCalls).toBe(0);
});

describe('maxPendingCalls', () => {
  test.each([
    ['getAsync', (array) => array.getAsync(5)],
    ['setAsync', (array) => array.setAsync(5, 1)],
    ['updateAsync', (array) => array.updateAsync(5, () => 1)],
    ['getManyAsync', (array) => array.getManyAsync([5])],
    ['setManyAsync', (array) => array.setManyAsync([5], [1])],
    ['writeAsync', (array) => array.writeAsync(5, [1])],
    ['count', (array) => array.count(0)],
    ['copyFrom', (array) => array.copyFrom(array, { count: 1, to: 5 })],
  ])('refuses %s until there is room', async (_, call) => {
    const array = make({ maxPendingCalls: 2 });
    const admitted = [array.getAsync(100), array.setAsync(200, 1)];
    const refused = call(array);
    expect(array.get(5)).toBe(0);
    await expect(refused).rejects.toEqual(coded('BUSY', /maxPendingCalls/));
    await Promise.all(admitted);
    expect(array.get(5)).toBe(0);
    await call(array);
  });

  test('never refuses the write-back of a view, or a part of a stream', async () => {
    const array = make({ maxPendingCalls: 1 });
    await array.mappedReadWriteAsync(0, 1, async (view) => view.set(0, 5));
    for await (const { records } of array.chunks({ mode: 'readwrite', chunkSize: 100 })) {
      records.set(1, 1);
    }
    expect(await array.sum()).toBe(105);
  });

  test('never refuses a step of a Node stream', async () => {
    const array = make({ maxPendingCalls: 1 });
    const values = Uint32Array.from(range(array.length));
    const bytes = Buffer.from(values.buffer);
    await pipeline([bytes.subarray(0, 2), bytes.subarray(2)], vma.createWriteStream(array));
    const reads = [0, 1].map(() => buffer(vma.createReadStream(array)));
    expect(await Promise.all(reads)).toEqual([bytes, bytes]);
  });

  test('never refuses a step of a load', async () => {
    const source = keep(new VirtualMultiArray(u32, 2 ** 24, { cards: [host] }));
    await source.fill(3);
    await vma.saveNpy(source, pathOf('large.npy'));
    const options = { cards: [host], maxPendingCalls: 1 };
    const loaded = keep(await vma.loadNpy(pathOf('large.npy'), options));
    expect(await loaded.count(3)).toBe(source.length);
  });

  test('holds for each attachment', async () => {
    const array = make({ maxPendingCalls: 1, shared: true });
    const other = keep(VirtualMultiArray.attach(u32, array.share()));
    const calls = [array.getAsync(0), other.getAsync(0), other.getAsync(0)];
    const statuses = (await Promise.allSettled(calls)).map(({ status }) => status);
    expect(statuses).toEqual(['fulfilled', 'fulfilled', 'rejected']);
  });

  test('may be Infinity', async () => {
    expect(await make({ maxPendingCalls: Infinity }).getAsync(0)).toBe(0);
  });

  test.each([0, 1.5, '1'])('of %p is refused', (maxPendingCalls) => {
    expect(() => make({ maxPendingCalls })).toThrow(/maxPendingCalls/);
  });
});

describe('the diagnostics channels', () => {
  async function messagesOf(name, work) {
    const messages = [];
    const note = (message) => messages.push(message);
    diagnostics.subscribe(`virtual-multi-array:${name}`, note);
    await work().finally(() => diagnostics.unsubscribe(`virtual-multi-array:${name}`, note));
    return messages;
  }

  test('tell of each batch', async () => {
    const array = make();
    const messages = await messagesOf('batch', async () => {
      array.getMany([1, 2, 3]);
      await Promise.all([array.getAsync(1), array.getManyAsync([2, 3])]);
      await array.setManyAsync(range(1000), range(1000));
      await array.addMany([1], 1);
      expect(() => array.setMany([-1], [0])).toThrow();
    });
    const common = { millis: expect.any(Number), calls: 1, error: undefined };
    expect(messages.map(({ array: from, ...rest }) => from === array && rest)).toEqual([
      { ...common, operation: 'getMany', elements: 3 },
      { ...common, operation: 'grouped', elements: 3, calls: 2 },
      { ...common, operation: 'setManyAsync', elements: 1000 },
      { ...common, operation: 'addMany', elements: 1 },
      { ...common, operation: 'setMany', elements: 1, error: coded('OUT_OF_RANGE') },
    ]);
  });

  test('tell of each query, and change no result', async () => {
    const array = make();
    const messages = await messagesOf('query', async () => {
      expect(await array.count(0)).toBe(10_000);
      await array.sort();
      await expect(array.topK(-1)).rejects.toEqual(coded('OUT_OF_RANGE'));
    });
    expect(messages.map(({ operation, error }) => [operation, error?.code])).toEqual([
      ['count', undefined],
      ['sort', undefined],
      ['topK', 'ERR_VMA_OUT_OF_RANGE'],
    ]);
  });
});
