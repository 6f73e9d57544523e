// Each callback makes the next call without awaiting it, as in a walk along a linked list.
const { closing } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const LINKS = 20_000;
/** A link that waits for another thread takes milliseconds on a busy machine. */
const WAITING_LINKS = 2000;

const SMALL_CACHE = { pageSize: 128, activePages: 4 };
const WALKS = [
  { name: 'cached elements', options: {} },
  { name: 'mostly uncached elements', options: SMALL_CACHE },
  { name: 'descending cached elements', options: {}, indexOf: (n) => LINKS - 1 - n },
  { name: 'a shared array', options: { ...SMALL_CACHE, shared: true } },
  {
    name: 'elements that all miss',
    options: SMALL_CACHE,
    indexOf: (n) => (n * 7919) % LINKS,
    links: WAITING_LINKS,
  },
];

/** `link(n, next)` makes call number n, whose callback calls `next`. */
async function runChain(links, link) {
  const calls = [];
  const start = (n) => {
    if (n < links) calls[n] = link(n, () => start(n + 1));
  };
  start(0);
  for (let n = 0; n < links; n++) await calls[n];
}

function make(options) {
  const array = keep(new VirtualMultiArray(u32, LINKS, { cards: [host], ...options }));
  for (let index = 0; index < LINKS; index += array.pageSize) array.get(index);
  return array;
}

test.each(WALKS)('in a chain of updates of $name, each counts once', async (walk) => {
  const { options, indexOf = (n) => n, links = LINKS } = walk;
  const array = make(options);
  await runChain(links, (n, next) =>
    array.updateAsync(indexOf(n), (value) => {
      next();
      return value + 1;
    }),
  );
  expect(await array.count(1)).toBe(links);
});

test.each([
  ['overwrite', LINKS],
  ['readwrite', WAITING_LINKS],
])("in a chain of visitors in mode '%s', each writes its element", async (mode, links) => {
  const array = make(SMALL_CACHE);
  await runChain(links, (n, next) => {
    function visit(view) {
      next();
      view.set(0, view.get(0) + 1);
    }
    return array.mappedReadWriteAsync(n, 1, visit, { mode });
  });
  expect(await array.count(1)).toBe(links);
});
