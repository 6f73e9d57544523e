// The radix sort on both of a card's paths, and what chooses the order.
const { randomFillSync } = require('node:crypto');
const { closing, range, seededRandom } = require('../support/helpers');
const { miscompile, rig, vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const { host, isLong, isSmall, mainCard, onBothPaths, withSlabs } = require('../support/setups');
const { chooseFastPaths, fastPathsOf } = require('../../dist/job/policy');
const { elementPrograms } = require('../../dist/ops/sort/elements');

const { VirtualMultiArray, Records, enumOf, struct, u32 } = vma;
const keep = closing();
const Pair = struct({ key: u32, origin: u32 });
const testLarge = isSmall ? test.skip : test;

function expectContents(array, expected) {
  expect(Buffer.compare(array.read(0, array.length).bytes, new Uint8Array(expected.buffer))).toBe(
    0,
  );
}

/** Only the bits of `mask` differ between the keys. */
async function expectStableSort(cards, length, mask) {
  const random = seededRandom(SEED + mask);
  const pool = range(5000, () => ((random.below(2 ** 32) & mask) | (0x5a5a5a5a & ~mask)) >>> 0);
  const keys = range(length, () => random.pick(pool));
  const pairsOf = (origins) => Uint32Array.from(origins.flatMap((i) => [keys[i], i]));
  const array = keep(
    VirtualMultiArray.from(Pair, new Records(Pair, pairsOf(range(length))), { cards }),
  );
  await array.sort({ by: 'key' });
  expectContents(array, pairsOf(range(length).sort((a, b) => keys[a] - keys[b])));
}

onBothPaths('the radix sort', (cards) => {
  testLarge.each([0xffffffff, 0, 0xff, 0xff00ff00, 0x00ffffff, 0xffff00ff, 0x01000000])(
    'is stable where keys differ only in the bits %d',
    (mask) => expectStableSort(cards, isLong ? 120_011 : 30_011, mask),
  );

  (fastPathsOf(cards[0]).looksBack ? test : test.skip)(
    'counts for itself what an earlier tile never tells',
    async () => {
      const card = rig(cards[0]);
      chooseFastPaths(card, fastPathsOf(cards[0]));
      const right = 'statuses[tile * DIGITS + get_local_id(0)] = status;';
      miscompile(card, { right, wrong: `if (tile % 3 != 1) ${right}` });
      const { fastPaths } = await elementPrograms.prepare(card, { slabs: 1 }).toPromise();
      expect(fastPaths.looksBack).toBe(true);
      await expectStableSort([card], 30_011, 0xffffffff);
    },
  );

  (isLong ? test : test.skip).each([0xffffffff, 0x00ff00ff, 0x3])(
    'sorts many scalars that differ in the bits %d',
    async (mask) => {
      const words = randomFillSync(new Uint32Array(2 ** 22 + 77)).map((word) => word & mask);
      const array = keep(VirtualMultiArray.from(u32, words, { cards }));
      await array.sort();
      expectContents(array, words.sort());
    },
  );
});

testLarge('many scalars are sorted in runs, on two uneven cards', async () => {
  const words = randomFillSync(new Uint32Array(2 ** 22 + 77));
  const cards = withSlabs([mainCard, mainCard], 2 ** 22);
  const array = keep(VirtualMultiArray.from(u32, words, { cards, memMult: [3, 1], pageSize: 32 }));
  await array.sort({ descending: true });
  expectContents(array, words.sort().reverse());
});

describe.each([
  ['the host card', () => [host]],
  ['one card', () => [mainCard]],
  ['two cards', () => withSlabs([mainCard, mainCard], 256)],
  ['a card and the host card', () => [mainCard, host]],
])('on %s', (_, cardsOf) => {
  test('an enum is sorted by the bytes of its texts', async () => {
    // UTF-16 would put the emoji first among the last three. Position 5 reads as U+FFFD.
    const Kind = enumOf(['b', '😀', '', 'ﬁ', 'a']);
    const positions = Uint8Array.from(range(120, (i) => (i * 7) % 6));
    const options = { cards: cardsOf(), pageSize: 8 };
    const array = keep(VirtualMultiArray.from(Kind, new Records(Kind, positions), options));
    await array.sort();
    const texts = ['', 'a', 'b', 'ﬁ', '\ufffd', '😀'];
    expect([...array]).toEqual(texts.flatMap((text) => range(20, () => text)));
  });
});
