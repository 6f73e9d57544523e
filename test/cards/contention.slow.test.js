// How short work keeps its speed on a card that is busy.
const { setTimeout: sleep } = require('node:timers/promises');
const { closing, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, isSmall, onDriver, onOneOpenClCard } = require('../support/setups');

const { VirtualMultiArray, arrayOf, f32, u32 } = vma;
const keep = closing();

async function growthOf(counter, card, work) {
  const before = inspectCard(card)[counter];
  await work();
  return inspectCard(card)[counter] - before;
}

onOneOpenClCard('a busy card', ([real]) => {
  test('serves short batches by copies while its kernels are slow to start', async () => {
    const card = rig(real, { batchMicros: 3000 });
    const array = keep(VirtualMultiArray.from(u32, range(5000), { cards: [card] }));
    const indices = [4000, 17, 4000, 900];
    const round = () => {
      array.setMany(indices, [1, 2, 3, 4]);
      expect([...array.getMany([...indices, 18])]).toEqual([3, 2, 3, 4, 18]);
    };
    expect(await growthOf('batches', card, round)).toBe(2);
    expect(await growthOf('batches', card, () => range(10, round))).toBeLessThan(5);
    await sleep(250);
    expect(await growthOf('batches', card, round)).toBeGreaterThan(0);
  });

  test('rehearses a build only while lookups keep coming', async () => {
    const card = rig(real);
    const [array, other] = range(2, () => keep(new VirtualMultiArray(u32, 10, { cards: [card] })));
    let value = 0;
    const build = () => array.transform(`x = ${++value};`, { as: 'x' });
    other.getUncached(0);
    expect(await growthOf('rehearsals', card, build)).toBe(0);

    // On a busy machine, the lookups may happen to pause just when a build looks for them.
    while (inspectCard(card).rehearsals === 0 && value < 20) {
      let isBuilt = false;
      const built = build().finally(() => (isBuilt = true));
      while (!isBuilt) await other.getAsync(0);
      await built;
    }
    expect([inspectCard(card).rehearsals, array.get(9)]).toEqual([1, value]);
  });

  // A slice has at least 4 MiB for each compute unit.
  const length = 2 ** (real.kind === 'gpu' ? 28 : 22);
  const testSlices = isSmall || onDriver ? test.skip : test;

  testSlices('cuts long launches into slices while lookups meet them', async () => {
    const card = rig(real, { launchMicros: 2000 });
    const array = keep(new VirtualMultiArray(u32, length, { cards: [card] }));
    const vectors = keep(new VirtualMultiArray(arrayOf(f32, 8), length / 4, { cards: [card] }));
    const small = keep(new VirtualMultiArray(u32, 10, { cards: [card] }));
    const last = vectors.length - 1;
    vectors.set(last, Array(8).fill(1));
    const calls = {
      transform: () => array.transform(`x = (uint)(i * 7919 % ${length});`, { as: 'x' }),
      count: async () =>
        expect(await array.count({ in: [1, 5, length - 1], gt: 0, ne: 2 })).toBe(3),
      async sort() {
        await array.sort();
        await array.transform('x -= i;', { as: 'x' });
        expect(await array.sum()).toBe(0);
      },
      nearest: async () =>
        expect(await vectors.nearest(Array(8).fill(1), { k: 1 })).toEqual([
          { index: last, value: 0 },
        ]),
    };

    const alone = {};
    for (const call of Object.values(calls)) await call();
    for (const [name, call] of Object.entries(calls))
      alone[name] = await growthOf('launches', card, call);
    let isDone = false;
    const lookups = (async () => {
      while (!isDone) await small.getManyAsync([1, 2]);
    })();
    try {
      await calls.transform();
      for (const [name, call] of Object.entries(calls)) {
        const launches = await growthOf('launches', card, call);
        expect([name, launches > alone[name]]).toEqual([name, true]);
      }
    } finally {
      isDone = true;
      await lookups;
    }
  });
});

onOneOpenClCard('lowLatency', ([real]) => {
  const testWaiting = onDriver ? test.skip : test;

  testWaiting('reads through a waiting kernel, and sees every write', async () => {
    const card = rig(real, { waits: true, maxBufferBytes: 4096 });
    const Odd = vma.bytes(13);
    const valueOf = (seed) => Uint8Array.from(range(13, (n) => seed + n));
    const options = { cards: [card], lowLatency: true, pageSize: 7, activePages: 1 };
    const array = keep(VirtualMultiArray.from(Odd, range(1000, valueOf), options));
    const writes = [
      (index, value) => array.setUncached(index, value),
      (index, value) => array.set(index, value),
      (index, value) => array.setManyAsync([index, index], [value, value]),
      (index, value) => array.fill(value, { start: index, count: 1 }),
    ];
    for (let n = 0; n < 120; n++) {
      const index = (n * 337) % 1000;
      const read = ['getUncached', 'get', 'getAsync'][n % 3];
      expect(await array[read](index)).toEqual(valueOf(index));
      const written = writes[n % 4](index, valueOf(n));
      expect(await array[read](index)).toEqual(valueOf(n));
      await written;
    }

    // Reads that the kernel serves make no call to the card. It rests after it has been late.
    const readMany = () => range(100, (n) => array.getUncached(n * 7 + 3));
    let fewest = Infinity;
    for (let tries = 0; tries < 100 && fewest > 50; tries++) {
      await sleep(110);
      fewest = Math.min(fewest, await growthOf('calls', card, readMany));
    }
    expect(fewest).toBeLessThanOrEqual(50);
  });

  test.each([
    ['the host card', () => host],
    ['a driver without mapped memory', () => rig(real, { waits: true, lacksMappedMemory: true })],
  ])('changes nothing on %s', async (_, cardOf) => {
    const array = keep(
      VirtualMultiArray.from(u32, range(100), { cards: [cardOf()], lowLatency: true }),
    );
    expect([array.getUncached(5), await array.getAsync(6), array.get(7)]).toEqual([5, 6, 7]);
  });
});
