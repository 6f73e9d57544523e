// find and topK take a short way for a few matches. These have too many for it.
const { closing, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { isSmall, onEverySetup } = require('../support/setups');

const { VirtualMultiArray, i16 } = vma;
const keep = closing();
/** Several segments on each card, and more ties in one of them than topK has room for. */
const LENGTH = isSmall ? 1500 : 30_000;

onEverySetup('many matches', (cards) => {
  if (isSmall && cards.length > 1) return;
  const make = (values) => keep(VirtualMultiArray.from(i16, values, { cards, pageSize: 100 }));

  test.each([
    ['ascending values', (i) => i - 1000],
    ['descending values', (i) => 1000 - i],
    ['equal values', () => 5],
    ['three values', (i) => (i % 3) - 1],
  ])('topK of %s', async (name, valueAt) => {
    const values = range(LENGTH, valueAt);
    const array = make(values);
    for (const smallest of isSmall ? [false] : [false, true]) {
      const ranked = values
        .map((value, index) => ({ index, value }))
        .sort((a, b) => (smallest ? a.value - b.value : b.value - a.value));
      for (const k of isSmall ? [1] : [1, 3, 2000]) {
        expect(await array.topK(k, { smallest })).toEqual(ranked.slice(0, k));
      }
    }
  });

  test.each(isSmall ? [256, 257] : [255, 256, 257, 3 * 257, 9000])('find of %d', async (count) => {
    const indices = range(count, (n) => Math.floor(((n + 1) * LENGTH) / count) - 1);
    const values = new Int16Array(LENGTH);
    for (const index of indices) values[index] = 1;
    const array = make(values);
    expect(await array.find(1)).toEqual(indices);
    for (const limit of isSmall ? [256] : [0, 1, 255, 256, 257, count - 1, count + 1]) {
      expect(await array.find(1, { limit })).toEqual(indices.slice(0, limit));
    }
  });
});
