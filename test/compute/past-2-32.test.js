// Searches, pages and quantiles of more than 2^32 elements. Only a GPU reads them all.
const { closing, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { isLong, mainCard, onRig } = require('../support/setups');
const { describeIf } = require('../support/system');

const { GraphicsCardSupplyDepot, VirtualMultiArray, arrayOf, u8 } = vma;
const keep = closing();
const LENGTH = 2 ** 32 + 1000;
const start = onRig ? 0 : 2 ** 32 - 100_000;
const INDICES = [start + 5, 2 ** 32 - 1, 2 ** 32 + 5, LENGTH - 1];
const hasRoom = new GraphicsCardSupplyDepot().freeBytes(mainCard) > 1.5 * LENGTH;

function zerosBut(codec, valueOf) {
  const array = keep(new VirtualMultiArray(codec, LENGTH, { cards: [mainCard] }));
  array.setMany(INDICES, range(INDICES.length, valueOf));
  return array;
}

describeIf(isLong && hasRoom)('past 2^32 elements', () => {
  test('nearest', async () => {
    const array = zerosBut(arrayOf(u8, 1), (n) => [n + 1]);
    const best = INDICES.map((index, n) => ({ index, value: n + 1 })).reverse();
    const found = await array.nearest([1], { metric: 'dot', k: 5, start });
    expect(found).toEqual([...best, { index: start, value: 0 }]);
  });

  test('select', async () => {
    const array = zerosBut(u8, (n) => n + 1);
    expect((await array.select({ where: { gt: 0 }, start })).indices).toEqual(INDICES);
    const last = await array.select({ orderBy: true, start, offset: LENGTH - start - 5 });
    expect([last.indices, last.records.toArray()]).toEqual([[LENGTH - 2, ...INDICES], range(5)]);
  });

  test('quantiles', async () => {
    const array = zerosBut(u8, (n) => n + 1);
    const fractions = [0.5, 1 - 1.5 / (LENGTH - start - 1), 1];
    expect(await array.quantiles(fractions, { start })).toEqual([0, expect.closeTo(2.5, 5), 4]);
  });
});
