const { once } = require('node:events');
const { join } = require('node:path');
const { Worker } = require('node:worker_threads');
const { closing, coded, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, isLong, mainCard, onEverySetup, onRig } = require('../support/setups');
const { selfChecking } = require('./elements');

const { VirtualMultiArray, struct, f32, u32 } = vma;
const keep = closing();

/** Resolves when the worker has said that it runs. */
async function start(file, workerData) {
  const worker = new Worker(join(__dirname, file), { workerData });
  const messages = [];
  worker.on('message', (message) => messages.push(message));
  const result = once(worker, 'exit').then(() => messages.at(-1));
  await once(worker, 'message');
  return { worker, result };
}

function makeArrays(cards, size) {
  const tiny = { cards, shared: true, pageSize: 2, activePages: 2 };
  const array = keep(new VirtualMultiArray(selfChecking(size).codec, 24, tiny));
  const counters = keep(new VirtualMultiArray(u32, 16, tiny));
  return {
    array,
    counters,
    data: { handle: array.share(), counterHandle: counters.share(), size },
  };
}

onEverySetup('workers on a tiny cache', (cards) => {
  test.each(['small', 'large'])('tear no %s element, and lose no update', async (size) => {
    const { counters, data } = makeArrays(cards, size);
    const rounds = 400;
    const results = await Promise.all(
      range(4, async (seed) => (await start('hammer.js', { ...data, seed, rounds })).result),
    );
    for (const { seen, torn } of results) expect([seen > rounds, torn]).toEqual([true, 0]);
    expect(await counters.sum()).toBe(4 * rounds);
  });
});

test('hits alone tear nothing, while another thread writes the same elements', async () => {
  const { array, data } = makeArrays([host], 'small');
  const { isWhole } = selfChecking('small');
  const { worker } = await start('spinner.js', { ...data, call: 'hit' });
  let [torn, changes, last] = [0, 0, 0];
  for (let n = 0; n < 300_000 || (changes < 1000 && n < 1e7); n++) {
    const element = array.get(0);
    if (!isWhole(element)) torn++;
    if (element[0] !== last) changes++;
    last = element[0];
  }
  await worker.terminate();
  expect([changes > 0, torn]).toEqual([true, 0]);
});

/** Most of this test's time goes into starting workers, for which a rig has more cores. */
const VICTIMS = onRig ? 200 : isLong ? 60 : 20;

test(`${VICTIMS} workers are terminated in mid-call, and the others go on`, async () => {
  const calls = ['hit', 'miss', 'update', 'write', 'async'];
  async function killMany(size) {
    const { array, counters, data } = makeArrays([mainCard], size);
    const { isWhole } = selfChecking(size);
    const survivor = await start('hammer.js', { ...data, seed: 1, rounds: 1000 });
    for (let n = 0; n < VICTIMS / 2; n++) {
      const { worker } = await start('spinner.js', { ...data, call: calls[n % calls.length] });
      await worker.terminate();
      expect([...array, ...array.read(0, array.length)].every(isWhole)).toBe(true);
    }
    expect((await survivor.result).torn).toBe(0);
    expect(await counters.sum()).toBe(1000);
  }
  await Promise.all(['small', 'large'].map(killMany));
}, 120_000);

test('filter gives only matches, while another thread changes how many there are', async () => {
  const options = { cards: [mainCard], shared: true };
  const array = keep(new VirtualMultiArray(u32, 5000, options));
  const source = `
    const { vma } = require(${JSON.stringify(require.resolve('../support/rig'))});
    const { parentPort, workerData } = require('node:worker_threads');
    const array = vma.VirtualMultiArray.attach(vma.u32, workerData);
    parentPort.postMessage('started');
    for (let n = 1; ; n++) array.fill(n, { count: n % 2 ? 5000 : 10 }), array.fill(0, { start: n % 7 });`;
  const worker = new Worker(source, { eval: true, workerData: array.share() });
  await once(worker, 'message');
  for (let round = 0; round < 60; round++) {
    const kept = keep(await array.filter({ gt: 0 }));
    const values = [...kept.read(0, kept.length)];
    expect(values).not.toContain(0);
    expect(values.length <= 10 || values.length === 5000).toBe(true);
  }
  await worker.terminate();
});

describe('handles', () => {
  const Point = struct({ x: f32, y: f32 });

  test('the VRAM goes with the last attachment, whichever that is', () => {
    const card = rig(host);
    const array = new VirtualMultiArray(Point, 100, {
      cards: [card],
      shared: true,
      pageSize: 1000,
    });
    const handle = array.share();
    const other = VirtualMultiArray.attach(struct({ x: f32, y: f32 }), handle);
    expect([other.length, other.pageSize, other.cards]).toEqual([100, 1000, [card]]);
    array.set(3, { x: 1, y: 2 });
    array.close();
    expect(other.getUncached(3)).toEqual({ x: 1, y: 2 });
    other.close();
    expect(inspectCard(card)).toMatchObject({ allocatedBytes: 0, pins: 0 });
    expect(() => VirtualMultiArray.attach(Point, handle)).toThrow(coded('CLOSED'));
  });

  test('another layout, a forged handle and a private array are refused', () => {
    const make = (shared) => keep(new VirtualMultiArray(Point, 100, { cards: [host], shared }));
    const [handle, other] = [make(true).share(), make(true).share()];
    const attach = (codec, given) => () => VirtualMultiArray.attach(codec, given);
    expect(attach(struct({ y: f32, x: f32 }), handle)).toThrow(coded('INVALID_ARG', /layout/));
    for (const forged of [undefined, {}, { ...handle, id: other.id }, { ...handle, table: [] }]) {
      expect(attach(Point, forged)).toThrow(coded('INVALID_ARG', /handle/));
    }
    expect(() => make(false).share()).toThrow(coded('UNSUPPORTED', /shared: true/));
  });
});

describe('workers that append at once', () => {
  const options = { cards: [mainCard], shared: true, maxLength: Infinity, pageSize: 16 };

  test('get ranges of their own, and see only what has landed', async () => {
    const array = keep(new VirtualMultiArray(u32, 0, options));
    const data = { handle: array.share(), rounds: 300 };
    const results = await Promise.all(
      range(3, async (n) => (await start('appender.js', { ...data, id: n + 1 })).result),
    );
    const expected = new Uint32Array(3 * 300 * 101);
    results.forEach(({ starts }, n) => {
      for (const [first, count] of starts) expected.fill(n + 1, first, first + count);
    });
    expect(results.map(({ zeros }) => zeros)).toEqual([0, 0, 0]);
    expect(expected.includes(0)).toBe(false);
    expect(array.read(0, array.length).as(Uint32Array)).toEqual(expected);
  });

  test('leave no lock and no unwritten element when they are terminated', async () => {
    const array = keep(new VirtualMultiArray(u32, 0, options));
    for (let n = 0; n < (isLong ? 40 : 6); n++) {
      const { worker } = await start('appender.js', { handle: array.share(), rounds: 1e9, id: 1 });
      await worker.terminate();
      expect(array.get(array.push(9) - 1)).toBe(9);
    }
    const { length } = array;
    expect(await array.count(0)).toBe(0);
    array.resize(length + 100);
    expect(await array.count({ ne: 0 }, { start: length })).toBe(0);
  });
});
