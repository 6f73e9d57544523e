const fc = require('fast-check');
const { primeChannelCounts } = require('../..');

const sum = (values) => values.reduce((total, value) => total + value, 0);
const isPrime = (n) => n > 1 && Array.from({ length: n - 2 }, (_, i) => n % (i + 2)).every(Boolean);

const distance = (a, b) => sum(a.map((count, card) => Math.abs(count - b[card])));
const shareError = (a, b) => sum(a.map((count, card) => (count / sum(a) - b[card] / sum(b)) ** 2));

/** Every list within `reach` of `counts` on each card that keeps the same cards. */
function neighbours([first, ...rest], reach) {
  if (first === undefined) return [[]];
  const near = Array.from({ length: 2 * reach + 1 }, (_, step) => first - reach + step);
  const heads = first === 0 ? [0] : near.filter((count) => count > 0);
  return neighbours(rest, reach).flatMap((tail) => heads.map((head) => [head, ...tail]));
}

test.each([
  { given: [2, 4, 2], expected: [2, 3, 2] },
  { given: [1], expected: [2] },
  { given: [1, 1, 1, 1], expected: [2, 1, 1, 1] },
  { given: [0, 6, 0, 4], expected: [0, 7, 0, 4] },
  { given: [3, 5, 3], expected: [3, 5, 3] },
  { given: [4096], expected: [4093] },
])('$given becomes $expected', ({ given, expected }) => {
  expect(primeChannelCounts(Object.freeze(given))).toEqual(expected);
});

test('brute force finds no nearer counts, and none as near with better shares', () => {
  const lists = fc.array(fc.nat(12), { minLength: 1, maxLength: 4 }).filter((list) => sum(list));
  const property = fc.property(lists, (counts) => {
    const candidates = neighbours(counts, 3).filter((list) => isPrime(sum(list)));
    const least = Math.min(...candidates.map((list) => distance(list, counts)));
    const nearest = candidates.filter((list) => distance(list, counts) === least);
    const bestError = Math.min(...nearest.map((list) => shareError(list, counts)));

    const result = primeChannelCounts(counts);
    expect(nearest).toContainEqual(result);
    expect(shareError(result, counts)).toBeCloseTo(bestError, 12);
  });
  fc.assert(property, { seed: 6, numRuns: 200 });
});

test.each([
  ['vram', 'ERR_VMA_INVALID_ARG', /memMult/],
  [[1, '2'], 'ERR_VMA_INVALID_ARG', /memMult\[1\]/],
  [[1.5], 'ERR_VMA_OUT_OF_RANGE', /memMult\[0\]/],
  [[3, -1], 'ERR_VMA_OUT_OF_RANGE', /memMult\[1\]/],
  [[], 'ERR_VMA_OUT_OF_RANGE', /a total of 1 to 4096/],
  [[0, 0], 'ERR_VMA_OUT_OF_RANGE', /a total of 1 to 4096/],
  [[4096, 1], 'ERR_VMA_OUT_OF_RANGE', /a total of 1 to 4096/],
])('refuses %j', (memMult, code, message) => {
  expect(() => primeChannelCounts(memMult)).toThrow(
    expect.objectContaining({ code, message: expect.stringMatching(message) }),
  );
});

test('refuses more cards than the largest prime within the limit', () => {
  expect(() => primeChannelCounts(new Array(4094).fill(1))).toThrow(/few enough cards/);
});
