// Calls in which a work-item loops more often than Mesa's llvmpipe lets it. They are right or refused.
const { randomFillSync } = require('node:crypto');
const { closing, coded, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { isLong, isSmall, onOneOpenClCard } = require('../support/setups');

const { VirtualMultiArray, bytes, u8, u32, utf8 } = vma;
const keep = closing();
const testLarge = isSmall ? test.skip : test;
const TURNS = 70_001;

onOneOpenClCard('long loops', (cards) => {
  const isLimited = cards[0].name.includes('llvmpipe');

  async function expectRightOrRefused(answer, expected, message = /needs more\. Use another/) {
    if (isLimited) await expect(answer).rejects.toEqual(coded('UNSUPPORTED', message));
    else expect(await answer).toEqual(expected);
  }

  testLarge('one element is too much work', async () => {
    const value = randomFillSync(new Uint8Array(TURNS));
    const array = keep(VirtualMultiArray.from(bytes(TURNS), [value], { cards }));
    await expectRightOrRefused(array.count(value), 1);
    await expectRightOrRefused(array.find(value), [0]);
    expect(await array.count(value.map((byte) => ~byte))).toBe(0);
  });

  test("a user's loop", async () => {
    const array = keep(new VirtualMultiArray(u32, 3, { cards }));
    async function addUpTo(value) {
      const params = { turns: { type: u32, value } };
      await array.transform('x = 0; for (uint n = 1; n <= turns; ++n) x += n;', { params });
      return array.get(2);
    }
    await expectRightOrRefused(addUpTo(TURNS), (TURNS * (TURNS + 1)) / 2, /has written is wrong/);
    expect(await addUpTo(60_000)).toBe((60_000 * 60_001) / 2);
  });

  testLarge('a long list of texts shortens the segments', async () => {
    const array = keep(new VirtualMultiArray(utf8(8), 200_000, { cards }));
    // The others are empty, and so match at the list's first text.
    array.write(
      0,
      range(2000, (n) => `k${n}`),
    );
    const texts = ['', ...range(2000, (n) => `k${2 * n}`)];
    expect(await array.count({ in: texts })).toBe(array.length - 1000);
  });

  (isLong ? test : test.skip)('a long range of bytes shortens the segments', async () => {
    const array = keep(new VirtualMultiArray(u8, 2 ** 28, { cards }));
    array.fill(1);
    expect(await array.count({ in: [1, 7, 9] })).toBe(array.length);
    await array.scan();
    expect(array.at(-1)).toBe(255);
  });
});
