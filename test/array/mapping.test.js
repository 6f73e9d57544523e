const { setImmediate: nextTurn } = require('node:timers/promises');
const { closing, coded, range } = require('../support/helpers');
const { rig, vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const make = (length = 12) =>
  keep(
    VirtualMultiArray.from(u32, Uint32Array.from(range(length)), {
      cards: [mainCard],
      pageSize: 4,
    }),
  );
const spoil = (view) => view.as(Uint32Array).fill(99);

describe.each(['mappedReadWrite', 'mappedReadWriteAsync'])('%s', (name) => {
  const map = async (array, ...args) => array[name](...args);

  test('lends a zero-based view, which ends with the call', async () => {
    const array = make();
    const [view, part, field] = await map(array, 3, 2, (it) => {
      it.set(0, it.get(1));
      return [it, it.subarray(1), it.field()];
    });
    expect([...array.read(2, 4)]).toEqual([2, 4, 4, 5]);
    for (const use of [
      () => view.get(0),
      () => view.bytes,
      () => part.set(0, 1),
      () => field.get(0),
    ]) {
      expect(use).toThrow(coded('CLOSED', /ended/));
    }
  });

  test("writes nothing if the visitor throws, or in mode 'read'", async () => {
    const array = make();
    const fail = (view) => {
      spoil(view);
      throw new Error('mine');
    };
    await expect(map(array, 0, 12, fail)).rejects.toThrow('mine');
    await map(array, 0, 12, spoil, { mode: 'read' });
    array.set(0, 0);
    expect([...array]).toEqual(range(12));
  });

  test("starts zeroed in mode 'overwrite', also in memory that was lent before", async () => {
    const array = make(100_000);
    await map(array, 0, 100_000, spoil);
    await map(array, 0, 100_000, (view) => view.set(1, 7), { mode: 'overwrite' });
    expect(await array.sum()).toBe(7);
  });

  test('nests, and refuses every write that the write-back would undo', async () => {
    const array = make();
    array.get(4);
    const later = await map(array, 4, 4, (outer) => {
      outer.set(0, 40);
      array.mappedReadWrite(8, 4, (inner) => inner.set(0, 80));
      array.set(3, 30);
      expect(array.mappedReadWrite(0, 12, (all) => all.get(4), { mode: 'read' })).toBe(4);
      const writes = [
        () => array.set(4, 1),
        () => array.setUncached(7, 1),
        () => array.update(5, () => 1),
        () => array.write(2, [1, 1, 1]),
        () => array.setMany([0, 6], [1, 1]),
        () => array.fill(1),
        () => array.mappedReadWrite(7, 2, () => {}),
      ];
      for (const write of writes) expect(write).toThrow(coded('BUSY', /4 to 7/));
      const calls = [array.setAsync(5, 1), array.setAsync(1, 10), array.addMany([6], 1)];
      return [Promise.allSettled([...calls, array.copyFrom(array)])];
    });
    const codes = (await later[0]).map((outcome) => outcome.reason?.code);
    expect(codes).toEqual(['ERR_VMA_BUSY', undefined, 'ERR_VMA_BUSY', 'ERR_VMA_BUSY']);
    expect([...array]).toEqual([0, 10, 2, 30, 40, 5, 6, 7, 80, 9, 10, 11]);
  });

  test('a view that an async call still holds is not lent again', async () => {
    const cards = [rig(host, { bytesPerSecond: 1e9, latencyMicros: 50_000 })];
    const array = make(100_000);
    const target = keep(new vma.VirtualMultiArray(vma.u32, 100_000, { cards }));
    const visited = target.mappedReadWriteAsync(0, 1, () => {}, { mode: 'read' });
    const [written] = await map(array, 0, 100_000, (view) => [target.writeAsync(0, view)]);
    await map(array, 0, 100_000, spoil);
    await Promise.all([visited, written]);
    expect(target.get(70_000)).toBe(70_000);
  });
});

test('mappedReadWrite writes nothing if the visitor returns a promise', async () => {
  const array = make();
  const visit = async (view) => {
    spoil(view);
    await nextTurn();
    spoil(view);
  };
  expect(() => array.mappedReadWrite(0, 12, visit)).toThrow(coded('INVALID_ARG', /promise/));
  await nextTurn();
  expect([...array]).toEqual(range(12));
});

test('an async visitor may await calls on the same array', async () => {
  const array = make();
  await array.mappedReadWriteAsync(0, 2, async (view) => {
    view.set(0, await array.getAsync(11));
    await expect(array.setAsync(1, 5)).rejects.toEqual(coded('BUSY'));
  });
  expect([...array.read(0, 2)]).toEqual([11, 1]);
});

describe('chunks', () => {
  test('cover the range, and each ends when the next is asked for', async () => {
    const array = make();
    const seen = [];
    for await (const { start, records } of array.chunks({ start: 1, count: 10, chunkSize: 4 })) {
      seen.push({ start, records, values: [...records] });
      spoil(records);
    }
    expect(seen.map(({ start }) => start)).toEqual([1, 5, 9]);
    expect(seen.flatMap(({ values }) => values)).toEqual(range(10, (i) => i + 1));
    for (const { records } of seen) expect(() => records.get(0)).toThrow(coded('CLOSED'));
    expect([...array]).toEqual(range(12));
  });

  test.each(['readwrite', 'overwrite'])(
    'in mode %s, leaving early writes what was handed out',
    async (mode) => {
      const array = make();
      for await (const { start, records } of array.chunks({ chunkSize: 3, mode })) {
        spoil(records);
        if (start === 3) break;
      }
      array.set(6, 6);
      expect([...array]).toEqual(range(12, (i) => (i < 6 ? 99 : i)));
    },
  );

  test('stop at an abort, with its reason', async () => {
    const array = make();
    const controller = new AbortController();
    const loop = async () => {
      const options = { chunkSize: 3, mode: 'readwrite', signal: controller.signal };
      for await (const { records } of array.chunks(options)) {
        spoil(records);
        controller.abort('enough');
      }
    };
    await expect(loop()).rejects.toBe('enough');
    array.fill(1, { start: 4 });
    expect([...array.read(0, 5)]).toEqual([99, 99, 99, 3, 1]);
  });

  test('report a chunk that could not be written because the array was closed', async () => {
    const array = make();
    const loop = async () => {
      for await (const chunk of array.chunks({ mode: 'readwrite' })) if (chunk) array.close();
    };
    await expect(loop()).rejects.toEqual(coded('CLOSED'));
  });
});
