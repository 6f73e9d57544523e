// Too little RAM for a list of indices is an error with a code, like any other.
const { closing, coded } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();

/** It claims more indices than any typed array can take, and costs no memory itself. */
const endless = new Proxy([], {
  get: (list, key) => (key === 'length' ? 2 ** 50 : list[key]),
});

test.each([
  ['getMany', (array) => array.getMany(endless)],
  ['setMany', (array) => array.setMany(endless, [1])],
  ['getManyAsync', (array) => array.getManyAsync(endless)],
  ['setManyAsync', (array) => array.setManyAsync(endless, [1])],
  ['addMany', (array) => array.addMany(endless, 1)],
])('%s says that it is out of memory, and the array goes on', async (name, call) => {
  const array = keep(VirtualMultiArray.from(u32, [4, 5], { cards: [host] }));
  await expect((async () => call(array))()).rejects.toEqual(coded('OUT_OF_MEMORY'));
  expect([...(await array.getManyAsync([1, 0]))]).toEqual([5, 4]);
});
