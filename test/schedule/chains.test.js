// Each callback makes the next call without awaiting it, as in a walk along a linked list.
const { closing } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const LINKS = 20_000;

const TINY_CACHE = { pageSize: 16, activePages: 4 };
const WALKS = [
  { name: 'cached elements', options: {}, indexOf: (n) => n },
  { name: 'uncached elements', options: TINY_CACHE, indexOf: (n) => (n * 7919) % LINKS },
  { name: 'descending elements', options: TINY_CACHE, indexOf: (n) => LINKS - 1 - n },
  { name: 'a shared array', options: { ...TINY_CACHE, shared: true }, indexOf: (n) => n },
];

/** `link(n, next)` makes call number n, whose callback calls `next`. */
async function runChain(link) {
  const calls = [];
  const start = (n) => {
    if (n < LINKS) calls[n] = link(n, () => start(n + 1));
  };
  start(0);
  for (let n = 0; n < LINKS; n++) await calls[n];
}

function make(options) {
  const array = keep(new VirtualMultiArray(u32, LINKS, { cards: [host], ...options }));
  for (let index = 0; index < LINKS; index += array.pageSize) array.get(index);
  return array;
}

test.each(WALKS)('20,000 updates of $name each count once', async ({ options, indexOf }) => {
  const array = make(options);
  await runChain((n, next) =>
    array.updateAsync(indexOf(n), (value) => {
      next();
      return value + 1;
    }),
  );
  expect(await array.count(1)).toBe(LINKS);
});

test('20,000 visitors each write their element', async () => {
  const array = make(TINY_CACHE);
  await runChain((n, next) =>
    array.mappedReadWriteAsync(n, 1, (view) => {
      next();
      view.set(0, view.get(0) + 1);
    }),
  );
  expect(await array.count(1)).toBe(LINKS);
});
