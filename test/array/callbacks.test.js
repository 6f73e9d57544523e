// A callback's own calls take the place of the call that runs it, on every array.
const fc = require('fast-check');
const { closing, coded, range } = require('../support/helpers');
const { failCalls, rig, vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const { host } = require('../support/setups');

const { VirtualMultiArray, arrayOf, u32 } = vma;
const keep = closing();
const OPTIONS = { cards: [host], pageSize: 4, activePages: 2 };
const make = (options) => keep(VirtualMultiArray.from(u32, range(40), { ...OPTIONS, ...options }));

test('a copy in a callback goes ahead of a later copy between the same arrays', async () => {
  const [a, b] = [make(), make()];
  const visit = async () => b.copyFrom(a, { start: 30, count: 2, to: 20 });
  await Promise.all([
    a.mappedReadWriteAsync(0, 4, visit, { mode: 'read' }),
    b.copyFrom(a, { count: 21 }),
  ]);
  expect([...b.read(20, 2)]).toEqual([20, 31]);
});

test('a callback may use an array on which a later call is waiting for it', async () => {
  const [a, b] = [make(), make()];
  const calls = [
    a.updateAsync(0, (it) => it + b.get(9)),
    b.copyFrom(a),
    a.copyFrom(b, { count: 1, to: 1 }),
  ];
  await Promise.all(calls);
  expect([...a.read(0, 2)]).toEqual([9, 9]);
});

test("later reads see a callback's writes, cached or not", async () => {
  const array = make();
  array.updateAsync(1, (value) => array.set(22, 7) ?? value);
  expect(await array.getAsync(22)).toBe(7);
  array.mappedReadWriteAsync(0, 1, () => array.set(22, 8), { mode: 'read' });
  expect(array.get(22)).toBe(8);
});

test("a view that is being fetched gets the write of another array's callback", async () => {
  const [a, b] = [make(), make()];
  const calls = [
    b.mappedReadWriteAsync(0, 4, () => a.set(0, 7)),
    a.mappedReadWriteAsync(0, 4, (view) => view.set(1, view.get(0))),
  ];
  b.get(0); // Runs the first visitor now.
  await Promise.all(calls);
  expect([...a.read(0, 2)]).toEqual([7, 7]);
});

test('a chunk is fetched again as often as callbacks write to it', async () => {
  const [a, b] = [make(), make()];
  const writeFromCallback = (index) => b.mappedReadWriteAsync(0, 4, () => a.set(index, 100));
  const early = [0, 1].map(writeFromCallback);
  const chunks = a.chunks({ mode: 'readwrite' });
  const first = chunks.next();
  b.get(0); // Runs the early callbacks now, while the chunk is on its way.
  // These race with the next fetches, and are refused from the moment that the chunk is lent.
  const late = Promise.allSettled([2, 3, 4, 5, 6, 7].map(writeFromCallback));
  const [{ value: chunk }] = await Promise.all([first, ...early]);
  const refusals = (await late).filter(({ status }) => status === 'rejected');
  expect(refusals.map(({ reason }) => reason)).toEqual(refusals.map(() => coded('BUSY')));

  const expected = range(8, (i) => (i < 8 - refusals.length ? 100 : i));
  expect([...chunk.records.subarray(0, 8)]).toEqual(expected);
  await chunks.return();
  expect([...a.read(0, 8)]).toEqual(expected);
});

test('no callback runs while a sync call waits for an earlier step', async () => {
  const [a, b] = [make(), make()];
  const calls = [
    a.mappedReadWriteAsync(0, 4, () => {}),
    a.copyFrom(b, { count: 4 }),
    a.mappedReadWriteAsync(0, 4, () => {}),
    b.mappedReadWriteAsync(0, 4, () => a.get(30), { mode: 'overwrite' }),
  ];
  a.get(0);
  expect((await Promise.all(calls))[3]).toBe(30);
});

test('a sync call also waits for what earlier callbacks put ahead of it', async () => {
  const [a, b] = [make(), make()];
  const calls = [
    b.mappedReadWriteAsync(0, 4, () => void calls.push(a.setAsync(30, 7))),
    a.copyFrom(b, { count: 4 }),
  ];
  expect(a.get(30)).toBe(7);
  await Promise.all(calls);
});

test("a batch's later updates wait for the visitor of an earlier one", async () => {
  const [a, b] = [make(), make()];
  const visit = (view) => view.set(0, a.get(30));
  const calls = [
    a.updateAsync(0, (it) => calls.push(b.mappedReadWriteAsync(0, 4, visit)) && it),
    ...[8, 12, 20].map((index) => a.updateAsync(index, () => b.get(0))),
  ];
  expect((await Promise.all(calls))[3]).toBe(30);
});

test.each([
  ['setManyAsync', (array, list) => array.setManyAsync(list, [40])],
  ['addMany', (array, list) => array.addMany(list, list)],
  [
    'getManyAsync',
    async (array, list) => array.set(20, 2 * (await array.getManyAsync(list)).get(0)),
  ],
])('%s takes its arguments before earlier callbacks run', async (_, call) => {
  const [a, b, list] = [make(), make(), new Uint32Array(1)];
  const options = { mode: 'overwrite' };
  await Promise.all([
    a.mappedReadWriteAsync(0, 4, () => {}),
    a.copyFrom(b, { count: 1 }),
    b.mappedReadWriteAsync(0, 1, () => list.fill(9), options),
    a.mappedReadWriteAsync(0, 1, () => call(b, list.fill(20)), options),
  ]);
  expect([b.get(9), b.get(20)]).toEqual([9, 40]);
});

test.each(['its own array', 'the source of a later copy'])(
  'a callback that closes %s lets the accepted writes land',
  async (which) => {
    const [array, source] = [make({ shared: true }), make()];
    const witness = keep(VirtualMultiArray.attach(u32, array.share()));
    const closed = which === 'its own array' ? array : source;
    await Promise.all([
      array.updateAsync(0, () => closed.close() ?? 5),
      array.copyFrom(source, { start: 6, count: 1, to: 1 }),
      array.setAsync(2, 7),
    ]);
    expect([...witness.read(0, 3)]).toEqual([5, 6, 7]);
    expect(() => closed.get(0)).toThrow(coded('CLOSED'));
  },
);

describe.each([false, true])('with shared: %s', (shared) => {
  test('a sync call takes its arguments before earlier callbacks run', () => {
    const array = keep(new VirtualMultiArray(arrayOf(u32, 2), 100, { ...OPTIONS, shared }));
    const [scratch, indices] = [new Uint32Array(2), new Uint32Array(1)];
    const calls = [
      () => array.set(50, scratch),
      () => array.setUncached(50, scratch),
      () => array.write(50, scratch),
      () => array.setMany(indices, scratch),
    ];
    calls.forEach((call, n) => {
      array.updateAsync(60 + 8 * n, () => indices.fill(9) && scratch.fill(1));
      scratch.fill(10 + n);
      indices.fill(50);
      call();
      expect(array.getUncached(50)[0]).toBe(10 + n);
    });
    array.updateAsync(0, (value) => indices.fill(9) && value);
    expect(array.getMany(indices.fill(50)).get(0)[0]).toBe(13);
  });

  test('a chunk that is fetched during an update gets its result', async () => {
    const array = make({ shared });
    const chunks = array.chunks({ mode: 'readwrite', chunkSize: 4 });
    let first;
    array.update(5, () => (first ??= chunks.next()) && 500);
    await first;
    expect((await chunks.next()).value.records.get(1)).toBe(500);
    await chunks.return();
    expect(array.get(5)).toBe(500);
  });

  test('a write to the element from inside its own update is refused', async () => {
    const array = make({ shared });
    const nested = () => array.update(3, () => array.update(3, (it) => it + 1));
    expect(nested).toThrow(coded('BUSY', /3 to 3/));
    let inner;
    expect(array.update(3, (it) => (inner = array.setAsync(3, 0)) && it + 1)).toBe(4);
    await expect(inner).rejects.toEqual(coded('BUSY'));
  });
});

test('an update tries again where its batch could not fetch the pages', async () => {
  const card = rig(host);
  const updated = make({ cards: [card] }).updateAsync(9, (it) => it + 1);
  failCalls(card); // The cache's first pinning.
  expect(await updated).toBe(10);
});

test('calls and their callbacks on three arrays all end, and every increment counts', async () => {
  const KINDS = 'update updateNow map mapNow look chunk copy get read sort'.split(' ');
  const spot = fc.record({ array: fc.nat(2), other: fc.nat(2), index: fc.nat(19) });
  const { call } = fc.letrec((tie) => ({
    call: fc.record({
      kind: fc.constantFrom(...KINDS),
      at: spot,
      inner: fc.oneof({ maxDepth: 2 }, fc.constant([]), fc.array(tie('call'), { maxLength: 3 })),
    }),
  }));

  // Only increments change the first 20 elements.
  async function play(calls, shared) {
    const arrays = range(3, () => new VirtualMultiArray(u32, 40, { ...OPTIONS, shared }));
    const pending = [];
    function begin({ kind, at, inner }) {
      const array = arrays[at.array];
      const callback = (value) => inner.forEach(begin) ?? value + 1;
      const start = at.index - (at.index % 10);
      const visit = (view) => view.set(at.index - start, callback(view.get(at.index - start))) ?? 1;
      const promise = {
        update: () => array.updateAsync(at.index, callback).then(() => 1),
        updateNow: async () => array.update(at.index, callback) && 1,
        map: () => array.mappedReadWriteAsync(start, 10, visit),
        mapNow: async () => array.mappedReadWrite(start, 10, visit),
        look: () => array.mappedReadWriteAsync(20, 5, () => callback(0) && 0, { mode: 'read' }),
        async chunk() {
          const chunks = array.chunks({ start, count: 10, mode: 'readwrite' });
          for await (const { records } of chunks) visit(records);
          return 1;
        },
        copy: () => array.copyFrom(arrays[at.other], { start: 20, to: 20 }),
        get: () => array.getAsync(at.index).then(() => 0),
        read: async () => array.read(at.index, 1) && 0,
        sort: () => array.sort({ start: 20 }),
      }[kind]();
      pending.push(promise.catch((error) => expect(error).toEqual(coded('BUSY', /would be lost/))));
    }
    calls.forEach(begin);
    let increments = 0;
    for (const promise of pending) increments += (await promise) ?? 0;
    const sums = await Promise.all(arrays.map((array) => array.sum({ count: 20 })));
    await Promise.all(arrays.map((array) => array.closeAsync()));
    expect(sums.reduce((a, b) => a + b)).toBe(increments);
  }
  const property = fc.asyncProperty(fc.array(call, { maxLength: 12 }), fc.boolean(), play);
  await fc.assert(property, {
    seed: SEED,
    numRuns: Number(process.env.MODEL_RUNS ?? 500),
    timeout: 5000,
  });
});
