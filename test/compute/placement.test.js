// Calls between arrays whose pages lie on different cards, and queries that reuse a planned job.
const { closing, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { onEverySetup } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const LENGTH = 48;

onEverySetup('placement', (cards) => {
  const options = { cards, memMult: cards.map(() => 1), pageSize: 4 };
  const from = (values) => keep(VirtualMultiArray.from(u32, values, options));

  test.each([
    [0, 4],
    [4, 0],
    [0, 8],
    [12, 0],
    [4, 16],
  ])('copyFrom shifts whole pages from %d to %d', async (start, to) => {
    const count = 24;
    const values = range(LENGTH, (i) => i + 1);
    const moved = values.slice(start, start + count);

    const other = from(range(LENGTH, () => 0));
    await other.copyFrom(from(values), { start, count, to });
    expect([...other]).toEqual(range(LENGTH, () => 0).toSpliced(to, count, ...moved));

    const same = from(values);
    await same.copyFrom(same, { start, count, to });
    expect([...same]).toEqual(values.toSpliced(to, count, ...moved));
  });

  test('filter reads its options when it is called', async () => {
    const chosen = { cards: [...cards], memMult: cards.map(() => 1) };
    const filtering = from(range(LENGTH)).filter({ lt: 3 }, chosen);
    chosen.cards.length = 0;
    chosen.memMult.fill(0);
    expect([...keep(await filtering)]).toEqual([0, 1, 2]);
  });

  test('queries of one shape each get their own bounds and the newest elements', async () => {
    const array = from(range(LENGTH));
    expect(await array.count({ lt: 5 })).toBe(5);
    expect(await array.count({ lt: 9 })).toBe(9);
    array.set(40, 0);
    expect(await array.count({ lt: 9 })).toBe(10);
    expect(await Promise.all([1, 2, 3].map((lt) => array.count({ lt })))).toEqual([2, 3, 4]);
    expect(await array.count({ lt: 9 }, { start: 8 })).toBe(2);
  });
});
