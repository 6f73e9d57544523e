// A failure at the n-th device call, for every n. A call either throws a coded error or is right,
// and what was accepted is never lost.
const { closing, coded, deviceFailure, range } = require('../support/helpers');
const { failCalls, inspectCard, lose, mend, rig, vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');

const { VirtualMultiArray, bytes, u32 } = vma;
const keep = closing();
const LENGTH = 96;

/** The values that each element may hold: after a failed write, the old or the new. */
class Model {
  possible = range(LENGTH, () => [0]);

  async write(indices, value, call) {
    const isDone = await succeeds(call);
    for (const index of indices)
      this.possible[index] = [value, ...(isDone ? [] : this.possible[index])];
  }

  async read(indices, call) {
    let values;
    if (!(await succeeds(async () => (values = [...(await call())])))) return;
    indices.forEach((index, i) => expect(this.possible[index]).toContain(values[i]));
  }
}

async function succeeds(call) {
  try {
    await call();
    return true;
  } catch (error) {
    expect(error).toEqual(deviceFailure());
    return false;
  }
}

async function workload(array, model) {
  const [scattered, run] = [[3, 50, 90, 17], range(20, (i) => 30 + i)];
  const filled = (value) => run.map(() => value);
  for (const index of range(8, (i) => i * 12)) {
    await model.write([index], 1, () => array.set(index, 1));
  }
  await model.read([0, 12], () => [array.get(0), array.getUncached(12)]);
  await model.write(run, 2, () => array.write(30, filled(2)));
  await model.write([50], 3, () => array.update(50, () => 3));
  await model.read(scattered, () => array.getMany(scattered));
  await model.write([33], 4, () => array.set(33, 4));
  await model.write(run, 5, () => array.fill(5, { start: 30, count: 20 }));
  await model.write(scattered, 6, () => array.setManyAsync(scattered, [6, 6, 6, 6]));
  await model.write([70], 7, () => array.updateAsync(70, () => 7));
  await model.write([91], 8, () => array.setAsync(91, 8));
  await model.write(run, 9, () =>
    array.mappedReadWrite(30, 20, (it) => it.as(Uint32Array).fill(9)),
  );
  await model.read([70, 91], () => Promise.all([array.getAsync(70), array.getAsync(91)]));
  await model.read(run, async () => {
    const kept = await array.filter({ gte: 0 }, { start: 30, count: 20 });
    try {
      return kept.read(0, 20);
    } finally {
      kept.close();
    }
  });
  await succeeds(() => array.allocate(10)[Symbol.dispose]());
  await succeeds(() => array.flush());
}

/** Returns whether the failure was reached. */
async function survive(card, shared, failure) {
  const before = inspectCard(card);
  const options = { cards: [card], shared, pageSize: 4, activePages: 4 };
  const model = new Model();
  let array;
  failCalls(card, failure);
  if (await succeeds(() => (array = new VirtualMultiArray(u32, LENGTH, options)))) {
    await workload(array, model);
    mend(card);
    const contents = [...array.read(0, LENGTH)];
    await model.read(range(LENGTH), () => contents);
    expect([...array]).toEqual(contents);
    array.close();
  }
  expect(inspectCard(card).allocatedBytes).toBe(0);
  return inspectCard(card).failures > before.failures;
}

describe.each([...new Set([host, mainCard])])('on $name', (real) => {
  test.each([
    { shared: false, atTheWait: false, count: 1 },
    { shared: false, atTheWait: true, count: 3 },
    { shared: true, atTheWait: true, count: 1 },
  ])('every device call fails in turn: %o', async ({ shared, ...failure }) => {
    const card = rig(real, { maxBufferBytes: 2 ** 16 });
    let after = 0;
    while (await survive(card, shared, { ...failure, after })) after++;
    expect(after).toBeGreaterThan(40);
    expect(inspectCard(card).pins).toBeLessThanOrEqual(4); // The engines' own staging memory.
  });
});

test("a new card's first calls fail in turn", async () => {
  for (let after = 0; after < 45; after += 2) {
    expect(await survive(rig(host, { maxBufferBytes: 4096 }), false, { after })).toBe(true);
  }
});

test.each([false, true])('a failed write tears no huge element (at the wait: %s)', async (late) => {
  const SIZE = 9 * 2 ** 20; // More than a staging slot holds.
  const card = rig(mainCard);
  const array = keep(new VirtualMultiArray(bytes(SIZE), 2, { cards: [card], activePages: 1 }));
  const [old, next] = [1, 2].map((seed) => Buffer.alloc(SIZE, String(seed).repeat(6) + 'x'));
  const stateOf = (value) => [old, next].findIndex((whole) => whole.equals(value));
  const calls = [
    () => array.setUncached(1, next),
    () => array.setMany([1], [next]),
    () => array.write(0, [next, next]),
  ];
  for (const call of calls) {
    for (let after = 0, isDone = false; !isDone; after++) {
      array.fill(old);
      failCalls(card, { after, atTheWait: late });
      isDone = await succeeds(call);
      mend(card);
      const states = Array.from(array.read(0, 2), stateOf);
      expect(states).not.toContain(-1);
      if (isDone) expect(states[1]).toBe(1);
    }
  }
});

test('queries work on the other cards when the first is lost before any query', async () => {
  const [bad, good] = [rig(mainCard), rig(mainCard)];
  const options = { cards: [bad, good], memMult: [1, 1], pageSize: 100 };
  const array = keep(VirtualMultiArray.from(u32, range(200), options));
  lose(bad);
  await array.scan({ start: 100, count: 3, inclusive: true });
  expect(await array.sum({ start: 100, count: 3 })).toBe(100 + 201 + 303);
});

test('a page that could not be written behind stays dirty, and is reported', () => {
  const card = rig(host);
  const array = keep(new VirtualMultiArray(u32, 100, { cards: [card], pageSize: 10 }));
  array.set(5, 55);
  lose(card);
  for (const call of [() => array.flush(), () => array.read(0, 10), () => array.write(0, [1])]) {
    expect(call).toThrow(coded('DEVICE'));
  }
  expect(array.get(5)).toBe(55);
  mend(card);
  expect([...array.read(0, 6)]).toEqual([0, 0, 0, 0, 0, 55]);
});

test.each([false, true])('a lost card fails its own pages alone (shared: %s)', async (shared) => {
  const [good, bad] = [rig(mainCard), rig(mainCard)];
  const options = { cards: [good, bad], shared, pageSize: 10, activePages: 2 };
  const array = keep(VirtualMultiArray.from(u32, range(1000), options));
  for (const index of [10, 30, 50, 70]) array.set(index, 7); // They fill the cache, and can't leave.
  lose(bad);

  for (let page = 0; page < 100; page += 2) array.set(page * 10, array.get(page * 10 + 1));
  expect([...array.getMany([0, 980]), ...array.read(20, 2)]).toEqual([1, 981, 21, 21]);
  const lookups = await Promise.allSettled([array.getAsync(205), array.getAsync(215)]);
  expect(lookups.map((it) => it.value ?? it.reason.code)).toEqual([205, 'ERR_VMA_DEVICE']);
  for (const call of [() => array.get(990), () => array.read(0, 20), () => array.flush()]) {
    expect(call).toThrow(coded('DEVICE'));
  }
  await expect(array.sum()).rejects.toEqual(coded('DEVICE'));
  array.close();
  expect([good, bad].map((card) => inspectCard(card).allocatedBytes)).toEqual([0, 0]);
});
