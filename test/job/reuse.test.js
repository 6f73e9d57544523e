// A job that has ended serves later calls of the same shape. Each must still get its own answer.
const { closing, coded, range } = require('../support/helpers');
const { failCalls, mend, rig, vma } = require('../support/rig');
const { onOneOpenClCard } = require('../support/setups');

const { VirtualMultiArray, struct, u32 } = vma;
const keep = closing();

onOneOpenClCard('a repeated call', (cards) => {
  const arrayOf = (values, options) =>
    keep(VirtualMultiArray.from(u32, values, { cards, ...options }));

  test('of transform takes its own params, inputs and range', async () => {
    const [target, a, b] = [arrayOf([0, 0, 0]), arrayOf([1, 2, 3]), arrayOf([10, 20, 30])];
    const add = (input, times, span) =>
      target.transform('x += y * times;', { inputs: { y: input }, params: { times }, ...span });
    for (const times of [1n, 2n, 4n]) await add(a, times);
    await add(b, 10n);
    await add(a, 1000n, { start: 1 });
    await Promise.all([add(a, 10_000n), add(a, 100_000n)]);
    expect([...target]).toEqual([110_107, 222_214, 333_321]);
  });

  test('of transform reads through the attachment that it was given', async () => {
    const [target, first] = [arrayOf([0]), arrayOf([5], { shared: true })];
    const second = keep(VirtualMultiArray.attach(u32, first.share()));
    const add = (y) => target.transform('x += y;', { inputs: { y } });
    await add(first);
    await add(first);
    first.close();
    await add(second);
    await expect(add(first)).rejects.toEqual(coded('CLOSED'));
    expect([...target]).toEqual([15]);
  });

  test('of scan or sort takes its own field and direction', async () => {
    const rows = range(3, (n) => ({ a: 1, b: [2, 9, 4][n] }));
    const array = keep(VirtualMultiArray.from(struct({ a: u32, b: u32 }), rows, { cards }));
    for (const inclusive of [true, true, true, false]) await array.scan({ field: 'a', inclusive });
    await array.scan({ field: 'b', inclusive: true });
    expect([...array]).toEqual(range(3, (n) => ({ a: [0, 1, 5][n], b: [2, 11, 15][n] })));
    for (const descending of [true, false, true, false, true]) {
      await array.sort({ by: 'b', descending });
      expect(array.get(0).b).toBe(descending ? 15 : 2);
    }
  });

  test('of find forgets the last list, and the last failure', async () => {
    const card = rig(cards[0]);
    const array = arrayOf(range(2000), { cards: [card] });
    for (const end of [1000, 3, 1500, 300, 0]) {
      expect(await array.find({ lt: end, gte: 0 })).toEqual(range(end));
    }
    failCalls(card, { after: 1, atTheWait: true });
    await expect(array.find({ lt: 900, gte: 0 })).rejects.toEqual(coded('DEVICE'));
    mend(card);
    expect(await array.find({ lt: 400, gte: 0 })).toEqual(range(400));
  });
});
