const { closing, coded, range, seededRandom, temporaryFolder } = require('../support/helpers');
const { failCalls, inspectCard, lose, mend, rig, vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const { host, isLong, mainCard, onEverySetup, withSlabs } = require('../support/setups');

const { VirtualMultiArray, loadNpy, saveNpy, struct, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const MiB = 2 ** 20;

function growable(options = {}, codec = u32, length = 0) {
  const settings = { cards: [mainCard], maxLength: Infinity, ...options };
  return keep(new VirtualMultiArray(codec, length, settings));
}

/** Makes random calls without awaiting them, and checks each against a plain array. */
async function play(array, random, shrinks) {
  const model = [];
  const checks = [];
  const values = (most) => range(random.below(most), () => 1 + random.below(1e6));
  const later = (promise, expected) => checks.push([promise.catch((error) => error), expected]);
  async function checkAll() {
    for (const [outcome, expected] of checks.splice(0)) expect(await outcome).toEqual(expected);
  }
  const onIndex = (step) => () => model.length > 0 && step(random.below(model.length));
  const steps = [
    () => values(40).forEach((value) => expect(array.push(value)).toBe(model.push(value))),
    (added = values(300)) => expect(array.append(added)).toBe(model.push(...added) - added.length),
    (added = values(300)) => later(array.appendAsync(added), model.push(...added) - added.length),
    () => model.length < 400 && later(array.appendAsync(array), model.push(...model) / 2),
    () => {
      const length = shrinks ? random.below(model.length + 99) : model.length + random.below(99);
      array.resize(length);
      while (model.length < length) model.push(0);
      model.length = length;
    },
    onIndex((index) => expect(array.get(index)).toBe(model[index])),
    onIndex((index) => array.set(index, (model[index] = random.below(1e6)))),
    onIndex((index) => later(array.getAsync(index), model[index])),
    onIndex((index) => later(array.setAsync(index, (model[index] = random.below(1e6))))),
    onIndex((index) =>
      later(
        array.updateAsync(index, (old) => old + 1),
        ++model[index],
      ),
    ),
    () => later(array.count({ gt: 0 }), model.filter(Boolean).length),
    () => expect(() => array.getMany([model.length])).toThrow(coded('OUT_OF_RANGE')),
    () => expect([...array]).toEqual(model),
    checkAll,
  ];
  for (let n = 0; n < 80; n++) {
    const step = random.pick(steps);
    if (step === checkAll) await step();
    else step();
    expect(array.length).toBe(model.length);
  }
  await checkAll();
  expect([...array.read(0, array.length)]).toEqual(model);
}

onEverySetup('a resizable array', (realCards) => {
  test('acts like a plain one, in tiny slabs and with a tiny cache', async () => {
    const random = seededRandom(SEED);
    const cards = withSlabs(realCards, 1024);
    for (let run = 0; run < (isLong ? 60 : 8); run++) {
      const shared = run % 2 === 1;
      const array = growable({
        cards,
        shared,
        pageSize: random.pick([1, 7, 16, 300]),
        activePages: random.pick([1, 8]),
        memMult: cards.map((_, n) => random.below(3) + Number(n === 0)),
        lowLatency: run % 4 > 1,
      });
      await play(array, random, !shared);
      array.close();
    }
  });
});

describe('limits', () => {
  test('a fixed array refuses to grow, and says how', async () => {
    const array = growable({ maxLength: undefined }, u32, 3);
    const refusal = coded('UNSUPPORTED', /maxLength/);
    expect(array.maxLength).toBe(3);
    for (const name of ['push', 'resize']) expect(() => array[name](1)).toThrow(refusal);
    expect(() => array.append([1])).toThrow(refusal);
    await expect(array.appendAsync([1])).rejects.toEqual(refusal);
  });

  test.each([false, true])('a refused call changes nothing (shared: %s)', async (shared) => {
    const array = growable({ maxLength: 3, shared, maxPendingCalls: 1 }, struct({ a: u32 }), 1);
    const row = { a: 5 };
    expect(() => array.push({ a: 'x' })).toThrow(coded('INVALID_ARG'));
    expect(() => array.push(row, row)).toThrow(coded('INVALID_ARG', /append/));
    expect(() => array.append([row, row, row])).toThrow(coded('OUT_OF_RANGE', /maxLength/));
    await expect(array.appendAsync([row, row, row])).rejects.toEqual(coded('OUT_OF_RANGE'));
    await expect(array.appendAsync(growable())).rejects.toEqual(coded('INVALID_ARG', /codec/));
    const first = array.appendAsync([row]);
    await expect(array.appendAsync([row])).rejects.toEqual(coded('BUSY'));
    expect([await first, array.push(row)]).toEqual([1, 3]);
    expect(() => array.push(row)).toThrow(coded('OUT_OF_RANGE'));
    expect(() => array.resize(4)).toThrow(coded('OUT_OF_RANGE'));
    expect([...array]).toEqual([{ a: 0 }, row, row]);
    array.close();
    expect(() => array.push(row)).toThrow(coded('CLOSED'));
  });

  test.each([2, -1, 3.5, '9'])('maxLength %p is refused for 3 elements', (maxLength) => {
    expect(() => growable({ maxLength }, u32, 3)).toThrow(/maxLength/);
  });

  test('an index is checked against the length at its call', async () => {
    const array = growable({}, u32, 1);
    array.updateAsync(0, (value) => value + 1);
    const refused = [array.getManyAsync(range(600, () => 1)), array.addMany([1], 1)];
    array.appendAsync([7]);
    for (const call of refused) await expect(call).rejects.toEqual(coded('OUT_OF_RANGE'));
  });

  test('it fills its card, keeps its elements, and grows again after shrinking', async () => {
    const card = rig(host, { memoryBytes: 64 * MiB });
    const array = growable({ cards: [card] });
    const block = new Uint32Array(10_000);
    expect(() => {
      for (;;) array.append(block.fill(array.length));
    }).toThrow(coded('OUT_OF_MEMORY'));
    const { length } = array;
    // An eighth of the card is headroom.
    expect(4 * length).toBeGreaterThan(54 * MiB);
    await expect(array.appendAsync(block)).rejects.toEqual(coded('OUT_OF_MEMORY'));
    expect(array.length).toBe(length);
    const starts = range(length / block.length, (n) => n * block.length);
    expect([...array.getMany(starts)]).toEqual(starts);

    array.resize(20_000);
    expect(inspectCard(card).allocatedBytes).toBeLessThanOrEqual(MiB);
    array.resize(length);
    expect([array.get(19_999), array.get(20_000), array.at(-1)]).toEqual([10_000, 0, 0]);
  });

  (isLong ? test : test.skip)('it grows past 2^32 elements', () => {
    const array = growable({}, vma.u8);
    for (const length of [2 ** 31 - 2, 2 ** 32 - 2]) {
      array.resize(length);
      for (const value of [1, 2, 3, 4]) expect(array.push(value)).toBe(length + value);
      expect(range(5, (n) => array.get(length - 1 + n))).toEqual([0, 1, 2, 3, 4]);
      expect([...array.read(length, 4)]).toEqual([1, 2, 3, 4]);
    }
  });
});

describe('a failing card', () => {
  test.each([false, true])('spares the old elements at any call (shared: %s)', async (shared) => {
    const card = rig(mainCard, { maxBufferBytes: 1024 });
    const [old, added] = [range(100, (i) => i + 1), range(900, () => 7)];
    let failures = 0;
    for (let after = 0, hasFailed = true; hasFailed; after++) {
      const array = VirtualMultiArray.from(u32, old, {
        cards: [card],
        maxLength: 1e4,
        shared,
        pageSize: 16,
      });
      failCalls(card, { after, atTheWait: after % 2 === 1 });
      const appending = array.appendAsync(added);
      const reading = array.readAsync(999, 1);
      const [{ reason }, read] = await Promise.allSettled([appending, reading]);
      mend(card);
      hasFailed = reason !== undefined;
      if (hasFailed) failures++;
      if (hasFailed) expect(reason.message).toMatch(/^Elements 100 to 999 /);
      if (read.value) expect(hasFailed ? [0, 7] : [7]).toContain(read.value.get(0));

      expect([...array.read(0, 100)]).toEqual(old);
      expect([...array.read(100, 900)].filter((it) => it !== 7 && it !== 0)).toEqual([]);
      array.close();
    }
    expect(failures).toBeGreaterThan(5);
    expect(inspectCard(card).allocatedBytes).toBe(0);
  });

  test.each([false, true])('fails the calls on pages without VRAM (shared: %s)', async (shared) => {
    const card = rig(host, { maxBufferBytes: 1024 });
    const array = growable({ cards: [card], pageSize: 1, shared }, u32, 3);
    array.get(0); // The cache is made while the card works.
    lose(card);
    await expect(array.appendAsync(new Uint32Array(1000))).rejects.toEqual(coded('DEVICE'));
    await expect(array.updateAsync(1000, (value) => value + 1)).rejects.toEqual(coded('DEVICE'));
    const writeBack = () => (array.set(1001, 5), array.flush());
    expect(writeBack).toThrow(coded('DEVICE'));
  });
});

describe('shrinking', () => {
  test('is refused under a view, in a callback, and when shared', async () => {
    const array = growable({}, u32, 9);
    const shrink = () => array.resize(1);
    const busy = coded('BUSY');
    expect(() => array.mappedReadWrite(0, 1, shrink, { mode: 'read' })).toThrow(busy);
    expect(() => array.update(5, shrink)).toThrow(busy);
    await expect(array.mappedReadWriteAsync(0, 1, shrink)).rejects.toEqual(busy);
    for await (const { start } of array.chunks()) expect(() => array.resize(start)).toThrow(busy);
    expect(array.length).toBe(9);
    expect(() => growable({ shared: true }, u32, 9).resize(1)).toThrow(coded('UNSUPPORTED'));
  });

  // Each write is aimed at element 7, and a getter of its value takes that away.
  test.each([
    ['set', (array, value) => array.set(7, value)],
    ['set, when cached', (array, value) => (array.get(7), array.set(7, value))],
    ['setUncached', (array, value) => array.setUncached(7, value)],
    ['setAsync', (array, value) => array.setAsync(7, value)],
    ['setAsync, when cached', (array, value) => (array.get(7), array.setAsync(7, value))],
    ['update', (array, value) => array.update(7, () => value)],
    ['updateAsync', (array, value) => array.updateAsync(7, () => value)],
    ['write', (array, value) => array.write(7, [value])],
    ['writeAsync', (array, value) => array.writeAsync(7, [value])],
    ['setMany', (array, value) => array.setMany([7], [value])],
    ['setManyAsync', (array, value) => array.setManyAsync([7], [value])],
    ['fill', (array, value) => array.fill(value)],
    [
      'addMany',
      (array, value) => {
        const indices = Object.defineProperty([], 0, { get: () => value.x + 2 });
        return array.addMany(indices, 5, { field: 'x' });
      },
    ],
    [
      'scan',
      (array, value) => {
        array.set(0, { x: 5 });
        return array.scan(Object.defineProperty({}, 'field', { get: () => value.x && 'x' }));
      },
    ],
  ])('in the middle of %s leaves nothing past the length', async (_, write) => {
    const array = growable({ cards: [host] }, struct({ x: u32 }), 9);
    const value = {
      get x() {
        array.resize(1);
        return 5;
      },
    };
    try {
      await write(array, value);
    } catch (error) {
      expect(error.code).toMatch(/OUT_OF_RANGE|BUSY/);
    }
    array.resize(9);
    expect(array.get(7)).toEqual({ x: 0 });
  });

  test('ends chunks that were asked for before it', async () => {
    const array = growable({}, u32, 9);
    const chunks = array.chunks({ mode: 'overwrite' })[Symbol.asyncIterator]();
    array.resize(1);
    await expect(chunks.next()).rejects.toEqual(coded('OUT_OF_RANGE'));
  });

  test('leaves a running save its instant, and then gives the VRAM back', async () => {
    const values = new Uint32Array(MiB).map((_, i) => i);
    const array = growable();
    array.append(values);
    const saving = saveNpy(array, pathOf('shrunk.npy'));
    array.resize(5);
    array.push(77);
    await saving;
    array.flush();
    expect(array.stats().cards[0].residentBytes).toBeLessThan(MiB);
    const loaded = keep(await loadNpy(pathOf('shrunk.npy'), { cards: [host] }));
    expect(Buffer.compare(loaded.read(0, loaded.length).bytes, Buffer.from(values.buffer))).toBe(0);
    expect([...array]).toEqual([0, 1, 2, 3, 4, 77]);
  });
});

describe.each([false, true])("an earlier call's callback (shared: %s)", (shared) => {
  const SOURCES = [
    ['values', () => [8, 9]],
    ['an array', () => keep(VirtualMultiArray.from(u32, [8, 9], { cards: [mainCard] }))],
  ];
  const CALLS = {
    updateAsync: (array, callback) => array.updateAsync(0, (value) => (callback(), value)),
    mappedReadWriteAsync: (array, callback) => array.mappedReadWriteAsync(0, 1, callback),
  };

  test.each(SOURCES)('finds the elements that are appended from %s', async (_, sourceOf) => {
    for (const call of Object.values(CALLS)) {
      const array = growable({ shared }, u32, 2);
      const source = sourceOf();
      let seen;
      const calling = call(array, () => {
        seen = array.read(1, array.length - 1).toArray();
        array.set(array.length - 1, 77);
      });
      await Promise.all([calling, array.appendAsync(source)]);
      expect(seen).toEqual([0, 8, 9]);
      expect([...array]).toEqual([0, 0, 8, 77]);
    }
  });

  test('on the source finds no zeros in the target, and keeps its write there', async () => {
    const [source, target] = [growable(), growable({ shared })];
    source.append([8, 9]);
    target.append([1, 2]);
    let seen;
    const updating = source.updateAsync(0, (value) => {
      seen = [...target];
      target.set(target.length - 1, 77);
      return value;
    });
    await Promise.all([updating, target.appendAsync(source)]);
    expect({ seen, now: [...target] }).toEqual({ seen: [1, 2], now: [1, 77, 8, 9] });
  });
});

test("an update after an append finds the copy, though its array's batch is from before", async () => {
  const [source, target, third] = range(3, () => growable());
  source.append([8, 9]);
  target.append([1, 2]);
  third.append([0, 0]);
  let seen;
  function change(value) {
    seen = [...target];
    target.set(3, 77);
    return value;
  }
  const earlier = [third.setAsync(1, 1), source.setAsync(0, 8), source.getAsync(0)];
  const calls = [...earlier, target.appendAsync(source), third.updateAsync(0, change)];
  third.get(0);
  await Promise.all(calls);
  expect({ seen, now: [...target] }).toEqual({ seen: [1, 2, 8, 9], now: [1, 2, 8, 77] });
});

test.each([false, true])("appends don't pile up in the engine (shared: %s)", async (shared) => {
  const array = growable({ cards: [host], shared });
  const { addon } = require('../../dist/array/core').coreOf('array', array);
  const { write } = addon;
  let [underWay, most] = [0, 0];
  const spy = jest.spyOn(addon, 'write').mockImplementation((handle, start, bytes, done) => {
    most = Math.max(most, ++underWay);
    return write(handle, start, bytes, (error) => (underWay--, done(error)));
  });
  const starts = await Promise.all(range(1500, (n) => array.appendAsync([n])));
  spy.mockRestore();
  expect([most, starts, [...array]]).toEqual([1024, range(1500), range(1500)]);
});

test('a filter can give a resizable array', async () => {
  const array = keep(VirtualMultiArray.from(u32, [1, 2, 3], { cards: [mainCard] }));
  const kept = keep(await array.filter({ gt: 1 }, { maxLength: 9 }));
  kept.resize(4);
  expect([...kept]).toEqual([2, 3, 0, 0]);
});
