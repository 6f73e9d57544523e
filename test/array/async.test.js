const { setTimeout: sleep } = require('node:timers/promises');
const { closing, coded, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');

const { VirtualMultiArray, Records, u32 } = vma;
const keep = closing();
/** Its calls stay in flight long enough for a test to interfere. */
const slowCard = rig(host, { bytesPerSecond: 1e9, latencyMicros: 5000 });

const make = (card = mainCard, options = {}) =>
  keep(
    VirtualMultiArray.from(u32, range(1000), {
      cards: [card],
      pageSize: 10,
      activePages: 4,
      ...options,
    }),
  );
const outcomes = async (calls) =>
  (await Promise.allSettled(calls)).map(({ value, reason }) => reason?.code ?? reason ?? value);

/** A call that keeps later ones in the queue until the event loop has turned. */
const holdUp = (array) => array.mappedReadWriteAsync(0, 1, () => {}, { mode: 'read' });

describe('a batch', () => {
  test('lets a bad call fail alone', async () => {
    const array = make();
    const fail = () => 'no number';
    const calls = [
      array.getAsync(5),
      array.getAsync(-1),
      array.setAsync(6, -1),
      array.updateAsync(7, fail),
      array.updateAsync(8, (value) => value + 1),
    ];
    const [outOfRange, invalid] = ['ERR_VMA_OUT_OF_RANGE', 'ERR_VMA_INVALID_ARG'];
    expect(await outcomes(calls)).toEqual([5, outOfRange, outOfRange, invalid, 9]);
  });

  test('is never overtaken by a hit', async () => {
    const array = make();
    array.get(5);
    const calls = [array.getAsync(500), array.setAsync(5, 50), array.getAsync(5)];
    expect(array.get(5)).toBe(50);
    calls.push(array.getAsync(500), array.getAsync(5));
    array.set(5, 51);
    expect(await outcomes(calls)).toEqual([500, undefined, 50, 500, 50]);
  });

  test('of many updates counts each once, whatever the cache', async () => {
    const array = make();
    await Promise.all(range(10_000, (n) => array.updateAsync((n * 37) % 1000, (it) => it + 1)));
    expect([...array]).toEqual(range(1000, (i) => i + 10));
  });

  test("puts a callback's own calls in its update's place", async () => {
    const array = make();
    const first = array.updateAsync(1, (value) => array.setAsync(900, 7) && value + array.get(900));
    const second = array.setAsync(900, 8);
    expect(await outcomes([first, second, array.getAsync(900)])).toEqual([8, undefined, 8]);
  });
});

test('thousands of calls that are not awaited keep their order', async () => {
  const array = make();
  const reads = range(3000, (n) => array.writeAsync(3, [n]) && array.readAsync(3, 1));
  expect((await Promise.all(reads)).map((records) => records.get(0))).toEqual(range(3000));
});

describe("the caller's memory", () => {
  test('sources, indices and deltas are taken at the call, also when it must wait', async () => {
    const array = make();
    const [source, indices] = [Uint32Array.of(7, 8), Uint32Array.of(2, 3)];
    const calls = [
      holdUp(array),
      array.writeAsync(0, source),
      array.setManyAsync(indices, source),
      array.addMany(indices, source),
    ];
    const read = array.getManyAsync(indices);
    source.fill(0);
    structuredClone(indices.buffer, { transfer: [indices.buffer] });
    await Promise.all(calls);
    expect([...(await read), ...array.read(0, 2)]).toEqual([14, 16, 7, 8]);
  });

  test.each([
    ['transferred', (buffer) => structuredClone(buffer, { transfer: [buffer] })],
    ['shrunk', (buffer) => buffer.resize(8)],
  ])('a target that is %s in flight is refused', async (_, spoil) => {
    const array = make(slowCard);
    for (const call of [
      (it) => array.readAsync(0, 900, it),
      (it) => array.getManyAsync(range(900), it),
    ]) {
      const buffer = new ArrayBuffer(3600, { maxByteLength: 3600 });
      const pending = call(new Records(u32, new Uint8Array(buffer)));
      spoil(buffer);
      await expect(pending).rejects.toEqual(coded('INVALID_ARG', /transferred or shrunk/));
    }
  });

  test('pinned memory may be disposed of in flight', async () => {
    const array = make(slowCard);
    const pinned = array.allocate(1000);
    pinned.as(Uint32Array).fill(3);
    const pending = array.writeAsync(0, pinned);
    pinned[Symbol.dispose]();
    await pending;
    expect(await array.sum()).toBe(3000);
  });
});

describe('while a sort is pending', () => {
  test.each([
    ['get', (array) => array.get(0)],
    ['read', (array) => array.read(0, 1).get(0)],
    ['update', (array) => array.update(0, (it) => it)],
    ['getAsync', (array) => array.getAsync(0)],
  ])('%s waits for it', async (_, read) => {
    const array = make();
    array.get(0);
    const sorted = array.sort({ descending: true });
    expect(await read(array)).toBe(999);
    await sorted;
  });

  test('a query that waits can be aborted at once, and the others go on', async () => {
    const array = make();
    const controller = new AbortController();
    const calls = [holdUp(array), array.sort({ descending: true }), array.max()];
    const aborted = array.count(5, { signal: controller.signal });
    controller.abort('no need');
    await expect(aborted).rejects.toBe('no need');
    expect(await outcomes(calls)).toEqual([undefined, undefined, { index: 0, value: 999 }]);
  });
});

test('an aborted query rejects with the reason, and filter keeps nothing', async () => {
  const array = make(slowCard);
  const { allocatedBytes } = inspectCard(slowCard);
  const early = array.sum({ signal: AbortSignal.abort('early') });
  const controller = new AbortController();
  const late = array.filter({ gt: 0 }, { signal: controller.signal });
  sleep(2).then(() => controller.abort('late'));
  expect(await outcomes([early, late])).toEqual(['early', 'late']);
  // The card's thread may let go of the memory a moment after the call has settled.
  const keptBytes = () => inspectCard(slowCard).allocatedBytes - allocatedBytes;
  for (let waits = 0; waits < 500 && keptBytes() > 0; waits++) await sleep(10);
  expect(keptBytes()).toBe(0);
});

describe('closing with calls pending', () => {
  function begin() {
    const array = make(slowCard, { shared: true });
    const witness = keep(VirtualMultiArray.attach(u32, array.share()));
    const calls = outcomes([
      array.readAsync(0, 1).then((records) => records.get(0)),
      array.writeAsync(0, [10]),
      array.getAsync(500),
      array.setAsync(1, 11),
      array.updateAsync(2, (it) => it + 10),
      array.mappedReadWriteAsync(3, 1, async (view) => view.set(0, await array.getAsync(13))),
      array.count(500),
    ]);
    return { array, calls, written: () => [...witness.read(0, 4)] };
  }

  test('close lands the accepted writes, and rejects the rest', async () => {
    const { array, calls, written } = begin();
    array.close();
    expect(written()).toEqual([10, 11, 12, 3]);
    const closed = 'ERR_VMA_CLOSED';
    expect(await calls).toEqual([closed, undefined, closed, undefined, 12, closed, closed]);
  });

  test('closeAsync lets them all finish, and refuses new ones', async () => {
    const { array, calls, written } = begin();
    const closed = array.closeAsync();
    await expect(array.getAsync(0)).rejects.toEqual(coded('CLOSED'));
    await closed;
    expect(written()).toEqual([10, 11, 12, 13]);
    expect(await calls).toEqual([0, undefined, 500, undefined, 12, undefined, 1]);
  });

  test('closing the source of a copy lets the copy land', async () => {
    const [source, target] = [make(slowCard), make(slowCard)];
    const copied = target.copyFrom(source, { start: 500 });
    source.close();
    await copied;
    expect(target.get(0)).toBe(500);
  });
});
