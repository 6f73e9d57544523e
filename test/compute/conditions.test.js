// Conditions over several fields, exact sums, and the queries' refusals.
const { closing, coded, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, isSmall, mainCard, onEverySetup } = require('../support/setups');

const { VirtualMultiArray, arrayOf, bool, bytes, cellOffsets, struct, utf8 } = vma;
const { f16, f32, i64, u8, u32, u64 } = vma;
const keep = closing();

const User = struct({
  name: utf8(6),
  key: bytes(2),
  active: bool,
  pos: struct({ x: f32, y: f32 }),
  tags: arrayOf(u8, 2),
});
const USERS = range(60, (i) => ({
  name: ['ann', 'größ', '', 'annika'][i % 4],
  key: Uint8Array.of(i % 2, i % 3),
  active: i % 5 === 0,
  pos: { x: i, y: -i },
  tags: Uint8Array.of(0, 0),
}));

onEverySetup('conditions', (cards) => {
  const from = (codec, values) =>
    keep(VirtualMultiArray.from(codec, values, { cards, pageSize: 7 }));

  test.each([
    [{}, () => true],
    [{ name: 'ann' }, (user) => user.name === 'ann'],
    [{ name: { in: ['größ', '', 'far too long'] } }, ({ name }) => name === 'größ' || name === ''],
    [{ name: { ne: 'far too long' } }, () => true],
    [{ key: Uint8Array.of(1, 2) }, ({ key }) => key[0] === 1 && key[1] === 2],
    [{ active: true, 'pos.x': { gt: 10 } }, (user) => user.active && user.pos.x > 10],
    [{ pos: { x: { lt: 30 }, y: { lt: -20 } } }, ({ pos }) => pos.x < 30 && pos.y < -20],
    [{ $or: [] }, () => false],
    [{ $and: [] }, () => true],
    [{ $not: {} }, () => false],
    [{ name: { nin: ['ann', ''] } }, ({ name }) => name !== 'ann' && name !== ''],
    [
      { $and: [{ name: { $not: 'ann' } }, { $not: { active: false, 'pos.x': { gt: 9 } } }] },
      (user) => user.name !== 'ann' && (user.active || user.pos.x <= 9),
    ],
    [
      { name: { ne: '' }, $or: [{ active: true }, { 'pos.y': { in: [-1, -2, -3] } }] },
      (user) => user.name !== '' && (user.active || [-1, -2, -3].includes(user.pos.y)),
    ],
  ])('%j', async (where, holds) => {
    const expected = range(USERS.length).filter((index) => holds(USERS[index]));
    expect(await from(User, USERS).find(where)).toEqual(expected);
  });

  test('count needs no condition', async () => {
    const array = from(User, USERS);
    expect([await array.count(), await array.count(undefined, { start: 9 })]).toEqual([60, 51]);
  });

  test('a null is in no list that lacks it, and fails every inequality', async () => {
    const array = from(vma.nullable(f32), [1, null, NaN, 2]);
    expect(await array.find({ nin: [1, NaN] })).toEqual([1, 2, 3]);
    expect(await array.find({ nin: [1, null] })).toEqual([2, 3]);
    expect(await array.find({ $not: { lt: 2 } })).toEqual([1, 2, 3]);
  });

  test.each([
    ['i32', (n) => 7 * (n - 300)],
    ['u64', (n) => BigInt(n) << 32n],
    ['i64', (n) => BigInt(n - 300) * 3n ** 30n],
  ])('a long list of %s, with repeats', async (name, valueAt) => {
    const array = from(vma[name], range(900, valueAt));
    const list = range(2000, (n) => valueAt(3 * (n % 1500) + 1));
    expect(await array.find({ in: list })).toEqual(range(300, (n) => 3 * n + 1));
    expect(await array.count({ nin: list })).toBe(600);
  });

  test('a bound that the field cannot hold compares as in JavaScript', async () => {
    const counts = (array, ...wheres) => Promise.all(wheres.map((where) => array.count(where)));
    expect(await counts(from(u8, [2, 3, 255]), { lt: 2.5 }, { lt: 300 }, 2.5)).toEqual([1, 3, 0]);
    expect(await counts(from(f32, [0.1]), { gt: 0.1 }, 0.1, Math.fround(0.1))).toEqual([1, 0, 1]);
    expect(await counts(from(f16, [0.1]), { lt: 0.1 }, { lt: 1e6 })).toEqual([1, 1]);
    expect(await counts(from(i64, [2n ** 53n + 1n]), { gt: 2 ** 53 }, 2 ** 53)).toEqual([1, 0]);
  });

  test('integers add up exactly, and floats in f64', async () => {
    const most = 2n ** 64n - 1n;
    expect(
      await from(
        u64,
        range(100, () => most),
      ).sum(),
    ).toBe(100n * most);
    expect(await from(u32, [2 ** 32 - 1, 2]).sum({ bigint: true })).toBe(2n ** 32n + 1n);
    expect(await from(f32, [2 ** 24, 1, 1]).sum()).toBe(2 ** 24 + 2);
    expect(await from(f32, [Infinity, 1, -Infinity]).sum()).toBeNaN();
    expect(await from(f32, [NaN, 1]).sum({ where: { gt: 0 } })).toBe(1);
  });

  test('copyFrom is safe where the ranges overlap', async () => {
    const [array, model] = [from(u32, range(5000)), range(5000)];
    for (const [to, start, count] of [
      [3, 0, 4000],
      [0, 11, 4989],
      [9, 9, 100],
    ]) {
      await array.copyFrom(array, { to, start, count });
      model.copyWithin(to, start, start + count);
    }
    expect([...array]).toEqual(model);
  });

  test('cellOffsets fills `into`, and leaves it alone if the array is not sorted', async () => {
    const into = from(u32, [9, 9, 9, 9]);
    const unsorted = cellOffsets(from(u32, [0, 2, 1]), { cells: 3, into });
    await expect(unsorted).rejects.toEqual(coded('INVALID_ARG', /not sorted/));
    expect([...into]).toEqual([9, 9, 9, 9]);
    expect(await cellOffsets(from(u32, [0, 0, 2]), { cells: 3, into })).toBe(into);
    expect([...into]).toEqual([0, 2, 2, 3]);
  });
});

describe('refusals change nothing', () => {
  const cycle = {};
  cycle.$or = [cycle];

  test.each([
    [(a) => a.count({ nmae: 'x' }), 'INVALID_ARG', /'nmae'/],
    [(a) => a.count({ 'pos.x': { above: 1 } }), 'INVALID_ARG', /'above'/],
    [(a) => a.count({ 'pos.x': undefined }), 'INVALID_ARG', /where\.pos\.x/],
    [(a) => a.count({ 'pos.x': { lt: '3' } }), 'INVALID_ARG', /where\.pos\.x\.lt/],
    [(a) => a.count({ 'pos.x': { in: 3 } }), 'INVALID_ARG', /where\.pos\.x\.in/],
    [(a) => a.count({ 'pos.x': new Date() }), 'INVALID_ARG', /where\.pos\.x/],
    [(a) => a.count({ name: { lt: 'b' } }), 'INVALID_ARG', /'lt'/],
    [(a) => a.count({ active: 1 }), 'INVALID_ARG', /where\.active/],
    [(a) => a.count({ tags: 1 }), 'UNSUPPORTED', /where\.tags/],
    [(a) => a.find(), 'INVALID_ARG', /where/],
    [(a) => a.filter((user) => user.active), 'INVALID_ARG', /function.* as \{ 'name': \{ in: /],
    [(a) => a.count({ pos: { x: isNaN } }), 'INVALID_ARG', /where\.pos\.x.* as \{ gte: 1/],
    [(a) => a.count({ $and: {} }), 'INVALID_ARG', /where\.\$and/],
    [(a) => a.count({ $not: { name: { nin: ['a', 1] } } }), 'INVALID_ARG', /\$not\.name\.nin\[1\]/],
    [(a) => a.count(cycle), 'OUT_OF_RANGE', /deep/],
    [(a) => a.find({}, { limit: -1 }), 'OUT_OF_RANGE', /limit/],
    [(a) => a.filter({}, { pageSize: 0 }), 'OUT_OF_RANGE', /pageSize/],
    [(a) => a.sum(), 'INVALID_ARG', /field/],
    [(a) => a.sum({ field: 'active' }), 'INVALID_ARG', /'active'/],
    [(a) => a.sum({ field: 'pos.x', bigint: true }), 'INVALID_ARG', /bigint/],
    [(a) => a.topK(1.5, { field: 'pos.x' }), 'OUT_OF_RANGE', /for k/],
    [(a) => a.sort({ by: 'pos.z' }), 'INVALID_ARG', /'pos\.z'/],
    [(a) => a.sort({ by: 'pos.y', count: 61 }), 'OUT_OF_RANGE', /count/],
    [(a) => a.scan({ field: 'name' }), 'INVALID_ARG', /'name'/],
    [(a) => a.addMany([0], 1, { field: 'pos.x' }), 'INVALID_ARG', /integer/],
    [(a) => a.copyFrom(a, { to: 1 }), 'OUT_OF_RANGE', /count/],
    [(a) => a.copyFrom([]), 'INVALID_ARG', /source/],
    [
      (a) => a.copyFrom(keep(new VirtualMultiArray(u8, 1, { cards: [host] }))),
      'INVALID_ARG',
      /codec/,
    ],
    [(a) => cellOffsets(a, { by: 'pos.x', cells: 1 }), 'INVALID_ARG', /integer/],
  ])('%s', async (call, code, message) => {
    const array = keep(VirtualMultiArray.from(User, USERS, { cards: [host] }));
    await expect(call(array)).rejects.toEqual(coded(code, message));
    expect(array.read(0, 60).bytes).toEqual(vma.Records.from(User, USERS).bytes);
  });

  test.each([
    [[0, 5], 1, 'OUT_OF_RANGE', /indices\[1\]/],
    [[0], 1.5, 'OUT_OF_RANGE', /deltas/],
    [[0], 2 ** 32, 'OUT_OF_RANGE', /deltas/],
    [[0], Float32Array.of(1), 'INVALID_ARG', /deltas/],
    [[0], Int32Array.of(1, 1), 'OUT_OF_RANGE', /deltas\.length/],
  ])('addMany(%j, %j)', async (indices, deltas, code, message) => {
    const array = keep(VirtualMultiArray.from(u32, [1, 2], { cards: [host] }));
    await expect(array.addMany(indices, deltas)).rejects.toEqual(coded(code, message));
    expect([...array]).toEqual([1, 2]);
  });

  test('find without a limit, past 2^24 matches', async () => {
    const array = keep(new VirtualMultiArray(u8, 2 ** 24 + 1, { cards: [host] }));
    await expect(array.find(0)).rejects.toEqual(coded('OUT_OF_RANGE', /limit/));
    expect(await array.find(0, { limit: 2 })).toEqual([0, 1]);
  });

  test('sort and filter, with too little VRAM', async () => {
    const card = rig(isSmall ? host : mainCard, { memoryBytes: 2 ** 20 });
    const values = range(150_000, (i) => 150_000 - i);
    const array = keep(VirtualMultiArray.from(u32, values, { cards: [card] }));
    const { allocatedBytes } = inspectCard(card);
    await expect(array.sort()).rejects.toEqual(coded('OUT_OF_MEMORY', /scratch/));
    await expect(array.filter({ gt: 0 })).rejects.toEqual(coded('OUT_OF_MEMORY', /bytes needed/));
    expect(inspectCard(card).allocatedBytes).toBe(allocatedBytes);
    expect([...array]).toEqual(values);
  });
});
