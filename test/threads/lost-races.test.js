// Updates of a shared array that lose a race. A second attachment stands for the other thread.
const { closing } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');
const { loadAddon } = require('../../dist/native');

const { u32, VirtualMultiArray } = vma;
const keep = closing();
afterEach(() => jest.restoreAllMocks());

test.each([
  ['throws', () => {}],
  ['calls the array and throws', (array) => array.get(0)],
])('a change that %s at a value that never came to be runs again', async (_, beforeThrowing) => {
  const array = keep(new VirtualMultiArray(u32, 2 ** 20, { cards: [host], shared: true }));
  const other = keep(VirtualMultiArray.attach(u32, array.share()));
  await array.setAsync(5, 1);
  const addon = loadAddon();
  const { exchange } = addon;
  const races = jest.spyOn(addon, 'exchange').mockImplementationOnce((...args) => {
    other.set(5, 11);
    return exchange(...args);
  });
  function takeOne(stock) {
    if (stock > 0) return stock - 1;
    beforeThrowing(array);
    throw new Error('Sold out');
  }

  const left = await Promise.all([array.updateAsync(5, takeOne), array.updateAsync(5, takeOne)]);
  expect([left, array.get(5), races.mock.calls.length]).toEqual([[10, 9], 9, 1]);
});
