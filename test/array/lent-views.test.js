// A lent view's memory is changed and lent again, so no async call may rely on it lying still.
const { closing, range } = require('../support/helpers');
const { rig, vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const slowCard = rig(host, { bytesPerSecond: 2 ** 34, latencyMicros: 3000 });

const filled = (length, value, card = host) =>
  keep(VirtualMultiArray.from(u32, new Uint32Array(length).fill(value), { cards: [card] }));
const valuesIn = (array) => [...new Set(array.read(0, array.length).as(Uint32Array))];

/** Later calls on the array reach the engine only when this one has fetched its element. */
const holdUp = (array) => array.mappedReadWriteAsync(0, 1, () => {}, { mode: 'read' });

/** Each lends `visit` a view of the whole array, which is written back. */
const LENDERS = {
  mappedReadWrite: (array, visit) => array.mappedReadWrite(0, array.length, visit),
  mappedReadWriteAsync: (array, visit) => array.mappedReadWriteAsync(0, array.length, visit),
  async chunks(array, visit) {
    const chunks = array.chunks({ mode: 'readwrite', chunkSize: array.length });
    for await (const { records } of chunks) visit(records);
  },
};

// Only the longer view is pinned memory from the pool.
describe.each([100, 2 ** 15])('a view of %d elements', (length) => {
  const all = Uint32Array.from(range(length));

  describe.each(Object.keys(LENDERS))('from %s', (lender) => {
    const lend = LENDERS[lender];

    test.each([
      ['writeAsync', (target, view) => target.writeAsync(0, view)],
      [
        'writeAsync, as a typed array',
        (target, view) => target.writeAsync(0, view.as(Uint32Array)),
      ],
      ['setManyAsync', (target, view) => target.setManyAsync(all, view)],
      ['addMany', (target, view) => target.addMany(all, view.as(Uint32Array))],
    ])('is taken at the call as the source of %s', async (name, copy) => {
      const [array, target] = [filled(length, 1), filled(length, 0, slowCard)];
      const calls = [];
      await lend(array, (view) => {
        calls.push(holdUp(target), copy(target, view));
        view.as(Uint32Array).fill(2);
      });
      await Promise.all(calls);
      expect([valuesIn(target), valuesIn(array)]).toEqual([[1], [2]]);
    });

    test('is taken at the call as a list of indices', async () => {
      const array = filled(length, 1);
      const source = keep(VirtualMultiArray.from(u32, [10, 11, 12], { cards: [slowCard] }));
      const calls = [];
      await lend(array, (view) => {
        calls.push(holdUp(source));
        calls.push(source.getManyAsync(view.as(Uint32Array)));
        view.as(Uint32Array).fill(2);
      });
      const [, gathered] = await Promise.all(calls);
      expect([...new Set(gathered)]).toEqual([11]);
    });

    test.each([
      ['readAsync', (source, view) => source.readAsync(0, length, view)],
      ['getManyAsync', (source, view) => source.getManyAsync(all, view)],
    ])('is written back whole as the target of a %s that is not awaited', async (name, fill) => {
      const [array, source] = [filled(length, 1), filled(length, 7, slowCard)];
      let filling;
      await lend(array, (view) => {
        filling = Promise.all([holdUp(source), fill(source, view)]);
      });
      expect(valuesIn(array)).toEqual([7]);

      // The next view may have the same memory, which the read must not reach any more.
      array.fill(3);
      await array.mappedReadWriteAsync(0, length, () => filling);
      expect(valuesIn(array)).toEqual([3]);
    });
  });
});
