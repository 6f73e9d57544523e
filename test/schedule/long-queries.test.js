// A query on the host card reads block by block, which leaves room for other calls and for aborts.
const { getEventListeners } = require('node:events');
const { setImmediate: nextTurn } = require('node:timers/promises');
const { closing, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, arrayOf, f32, u32 } = vma;
const keep = closing();
const BLOCKS = 32;
const LENGTH = BLOCKS * 2 ** 16;
const REASON = new Error('No longer wanted');

/** The link's latency makes every block take a while. */
function makeSlow(codec = u32) {
  const card = rig(host, { bytesPerSecond: 2 ** 34, latencyMicros: 2000 });
  const array = keep(new VirtualMultiArray(codec, LENGTH, { cards: [card] }));
  const { calls } = inspectCard(card);
  return { array, card, callsSoFar: () => inspectCard(card).calls - calls };
}

/** Gives the calls' names in the order in which they settle. */
async function orderOf(calls) {
  const order = [];
  const note = ([name, call]) => call.catch(() => {}).then(() => order.push(name));
  await Promise.all(Object.entries(calls).map(note));
  return order;
}

describe('a running query', () => {
  test('lets reads pass', async () => {
    const { array } = makeSlow();
    const query = array.count(0);
    const reads = Promise.all([array.getAsync(5), array.readAsync(0, 9), array.getManyAsync([7])]);
    expect(await orderOf({ query, reads })).toEqual(['reads', 'query']);
    expect(await query).toBe(LENGTH);
  });

  test('is not finished by a sync read', async () => {
    const { array, callsSoFar } = makeSlow();
    const query = array.count(0);
    expect(array.get(LENGTH - 1)).toBe(0);
    expect(callsSoFar()).toBeLessThan(BLOCKS);
    await query;
  });

  test.each([
    ['set', (array) => array.set(LENGTH - 1, 1)],
    ['fill', (array) => array.fill(1, { start: LENGTH - 1 })],
    ['setAsync', (array) => array.setAsync(LENGTH - 1, 1)],
    ['writeAsync', (array) => array.writeAsync(LENGTH - 1, [1])],
    ['addMany', (array) => array.addMany([LENGTH - 1], 1)],
  ])('does not see a later %s, which later reads do', async (name, write) => {
    const { array } = makeSlow();
    array.get(LENGTH - 1); // A hit must wait too.
    const calls = [array.count(0), write(array), array.getAsync(LENGTH - 1)];
    expect(await Promise.all(calls)).toEqual([LENGTH, undefined, 1]);
  });
});

describe.each([
  ['count', u32, (array, signal) => array.count(1, { signal })],
  ['find', u32, (array, signal) => array.find(1, { signal })],
  ['sum', u32, (array, signal) => array.sum({ signal })],
  ['max', u32, (array, signal) => array.max({ signal })],
  ['topK', u32, (array, signal) => array.topK(3, { signal })],
  ['filter', u32, (array, signal) => array.filter(1, { signal })],
  ['nearest', arrayOf(f32, 1), (array, signal) => array.nearest([1], { signal })],
])('an abort of %s', (name, codec, ask) => {
  test('stops it in mid-call, and leaves no memory taken', async () => {
    const { array, card, callsSoFar } = makeSlow(codec);
    const { allocatedBytes } = inspectCard(card);
    const controller = new AbortController();
    const query = ask(array, controller.signal);
    while (callsSoFar() === 0) await nextTurn();
    controller.abort(REASON);
    await expect(query).rejects.toBe(REASON);
    await array.writeAsync(0, [array.get(0)]); // It waits for what is left of the query.
    expect(callsSoFar()).toBeLessThan(BLOCKS / 2);
    expect(inspectCard(card).allocatedBytes).toBe(allocatedBytes);
  });

  test('takes effect while it is queued behind a long call', async () => {
    const { array } = makeSlow(codec);
    const controller = new AbortController();
    const long = ask(array);
    const write = array.writeAsync(0, [array.get(0)]);
    const queued = ask(array, controller.signal);
    controller.abort(REASON);
    expect(await orderOf({ long, queued })).toEqual(['queued', 'long']);
    await expect(queued).rejects.toBe(REASON);
    await write;
    (await long)?.close?.();
  });
});

test('an abort takes effect while the engine holds the query behind a long job', async () => {
  const card = rig(host, { bytesPerSecond: 2 ** 22 });
  const array = keep(new VirtualMultiArray(u32, 2 ** 18, { cards: [card] }));
  const controller = new AbortController();
  const long = array.writeAsync(0, new Uint32Array(2 ** 18));
  const held = array.count(0, { signal: controller.signal });
  controller.abort(REASON);
  expect(await orderOf({ long, held })).toEqual(['held', 'long']);
  await expect(held).rejects.toBe(REASON);
});

describe('a signal that many calls share', () => {
  const listenersOf = (signal) => getEventListeners(signal, 'abort').length;
  const make = () => keep(new VirtualMultiArray(u32, 10, { cards: [host] }));

  test('has one listener, and none when they have ended', async () => {
    const arrays = [make(), make()];
    const { signal } = new AbortController();
    for (let round = 0; round < 2; round++) {
      const calls = range(300, (n) => arrays[n % 2].count(0, { signal }));
      expect(listenersOf(signal)).toBe(1);
      expect(await Promise.all(calls)).toEqual(calls.map(() => 10));
      expect(listenersOf(signal)).toBe(0);
    }
  });

  test('aborts them all, and no queued one begins', async () => {
    const { array, callsSoFar } = makeSlow();
    const controller = new AbortController();
    const calls = range(500, () => array.count(0, { signal: controller.signal }));
    controller.abort(REASON);
    expect(await Promise.allSettled(calls)).toEqual(
      calls.map(() => ({ status: 'rejected', reason: REASON })),
    );
    array.fill(0, { count: 1 });
    expect(callsSoFar()).toBeLessThan(100);
  });
});
