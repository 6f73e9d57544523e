// A save is one instant, and holds up no call.
const fs = require('node:fs');
const { once } = require('node:events');
const { Worker } = require('node:worker_threads');
const { undoLog, withSnapshot } = require('../../dist/array/transfer/snapshot');
const { closing, coded, range, temporaryFolder } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, mainCard, onEverySetup } = require('../support/setups');

const { VirtualMultiArray, loadNpy, saveNpy, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const LENGTH = 2 ** 19;
const BYTES = LENGTH * u32.size;
const VALUES = new Uint32Array(LENGTH).map((_, index) => Math.imul(index + 1, 0x9e3779b1));
const { ramBytes } = undoLog;
afterEach(() => (undoLog.ramBytes = ramBytes));

const make = (cards, options) =>
  keep(VirtualMultiArray.from(u32, VALUES, { cards, cacheBytes: 2 ** 16, ...options }));

/** Runs `meanwhile` between a snapshot's first chunk and its second, and expects the old values. */
async function expectInstant(array, meanwhile, spillPath = pathOf('spill')) {
  const settings = { start: 3, count: LENGTH - 5, chunkSize: 50_000, spillPath };
  const pieces = [];
  await withSnapshot(array, settings, async (chunks) => {
    for await (const records of chunks) {
      if (pieces.push(Buffer.from(records.bytes)) === 1) await meanwhile();
    }
  });
  const expected = Buffer.from(VALUES.buffer, 3 * u32.size, settings.count * u32.size);
  expect(Buffer.concat(pieces).equals(expected)).toBe(true);
}

async function writeInEveryWay(array) {
  const scattered = range(3000, (n) => (n * 7919) % LENGTH);
  for (const index of scattered.slice(0, 50)) array.set(index, 1);
  array.setUncached(LENGTH - 3, 2);
  await Promise.all(scattered.slice(40, 90).map((index) => array.updateAsync(index, () => 3)));
  array.setMany(scattered, scattered);
  await array.addMany(scattered, 1);
  await array.sort({ start: 300_000, count: 1000 });
  await array.scan({ start: 200_000, count: 200_000 });
  await array.copyFrom(array, { count: 100_000, to: 350_000 });
  array.fill(9);
  expect(await array.sum()).toBe(9 * LENGTH);
}

onEverySetup('a snapshot', (real) => {
  test.each([
    ['VRAM', { hasVram: true }, ramBytes],
    ['RAM', {}, ramBytes],
    ['a file', {}, 1000],
  ])('keeps old values in %s', async (_, rigging, bytes) => {
    undoLog.ramBytes = bytes;
    const cards = real.map((card) => rig(card, { ...rigging, maxBufferBytes: 2 ** 19 }));
    const array = make(cards);
    await expectInstant(array, () => writeInEveryWay(array));
    array.close();
    expect(cards.map((card) => inspectCard(card).allocatedBytes)).toEqual(cards.map(() => 0));
    expect(fs.existsSync(pathOf('spill'))).toBe(false);
  });
});

test('old values use spare VRAM, and leave it to an array that needs it', async () => {
  const card = rig(host, { hasVram: true, memoryBytes: 3 * BYTES });
  const array = make([card]);
  await expectInstant(array, () => {
    array.fill(1);
    expect(inspectCard(card).allocatedBytes).toBeGreaterThan(1.5 * BYTES);
    make([card]).close();
    expect(inspectCard(card).allocatedBytes).toBe(BYTES);
  });
});

test('if old values can be kept nowhere, the save fails, and the write does not', async () => {
  undoLog.ramBytes = 1000;
  const array = make([host]);
  const saved = expectInstant(array, () => array.fill(1), pathOf('missing/spill'));
  await expect(saved).rejects.toEqual(coded('OUT_OF_MEMORY', /temporary file/));
  expect(await array.sum()).toBe(LENGTH);
});

test("a file has its call's instant, whatever any attachment writes later", async () => {
  const array = make([mainCard], { shared: true });
  const other = keep(VirtualMultiArray.attach(u32, array.share()));
  array.set(5, 1);
  const first = saveNpy(array, pathOf('first.npy'));
  array.set(5, 2);
  other.set(6, 2);
  const second = saveNpy(other, pathOf('second.npy'));
  other.fill(0);
  await Promise.all([first, second]);

  for (const [name, changes] of [
    ['first.npy', [1]],
    ['second.npy', [2, 2]],
  ]) {
    const expected = VALUES.slice();
    expected.set(changes, 5);
    const { bytes } = keep(await loadNpy(pathOf(name), { cards: [host] })).read(0, LENGTH);
    expect(Buffer.from(expected.buffer).equals(bytes)).toBe(true);
  }
});

test('an element that is written again and again is kept once', async () => {
  const array = make([host]);
  const indices = range(100, (n) => LENGTH - 10 - 1000 * n);
  await expectInstant(array, () => range(50, () => array.setMany(indices, indices)));
  expect(array.stats().bytesFromCards).toBe((LENGTH - 5 + indices.length) * u32.size);
});

test("a snapshot has a prefix of another thread's hits", async () => {
  const PAGES = 512;
  // The writer jumps about, so that it comes now before the engine's walk and now behind it.
  const order = range(PAGES, (n) => (n * 257) % PAGES);
  const array = keep(
    new VirtualMultiArray(u32, PAGES, { cards: [host], pageSize: 1, shared: true }),
  );
  const script = `
    const { parentPort, workerData } = require('node:worker_threads');
    const { vma } = require(${JSON.stringify(require.resolve('../support/rig'))});
    const array = vma.VirtualMultiArray.attach(vma.u32, workerData);
    const order = ${JSON.stringify(order)};
    parentPort.postMessage('writing');
    for (let round = 1; ; round++) {
      array.flush();
      for (const index of order) array.get(index);
      for (const index of order) array.set(index, round);
    }`;
  const worker = new Worker(script, { eval: true, workerData: array.share() });
  await once(worker, 'message');
  try {
    for (let n = 0; n < 300; n++) {
      const settings = { start: 0, count: PAGES, chunkSize: PAGES, spillPath: pathOf('spill') };
      await withSnapshot(array, settings, async (chunks) => {
        for await (const records of chunks) {
          const values = order.map((index) => records.get(index));
          expect(values).toEqual(values.toSorted((a, b) => b - a));
        }
      });
    }
  } finally {
    await worker.terminate();
  }
});
