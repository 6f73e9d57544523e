// Quantiles, against a sort in plain JavaScript.
const { closing, coded, range, seededRandom } = require('../support/helpers');
const { rig, vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const {
  host,
  isLong,
  isSmall,
  onDriver,
  onEverySetup,
  onOneOpenClCard,
} = require('../support/setups');
const { holds, NAMES, randomCondition, randomData, SHAPES } = require('./oracle');

const { VirtualMultiArray, bool, f64, i32, nullable, struct, u32, utf8 } = vma;
const keep = closing();
const FRACTIONS = [0, 1, 0.5, 0.25, 0.3, 0.99, 1 / 3, 1e-4, 5e-324, 1 - 2 ** -53];

/** NumPy's method 'linear', but for infinities. */
function quantilesOf(values, fractions) {
  const numbers = Float64Array.from(values, Number);
  const sorted = numbers.filter((value) => value === value).sort();
  return fractions.map((fraction) => {
    if (sorted.length === 0) return NaN;
    const place = fraction * (sorted.length - 1);
    const [low, high] = [Math.floor(place), Math.ceil(place)].map((rank) => sorted[rank] + 0);
    const [weight, gap] = [place % 1, high - low];
    if (low === high) return low;
    if (!Number.isFinite(gap)) return low + high;
    return weight < 0.5 ? low + gap * weight : high - gap * (1 - weight);
  });
}

onEverySetup('quantiles', (cards) => {
  const random = seededRandom(SEED);
  const make = (codec, source) =>
    keep(VirtualMultiArray.from(codec, source, { cards, pageSize: 1 + random.below(300) }));

  test('agree with JavaScript on random elements, conditions and fractions', async () => {
    for (let round = 0; round < (isSmall ? 2 : isLong ? 100 : 16); round++) {
      const length = isSmall ? 200 : random.pick([0, 1, 2, 11, 1001, 2000]);
      const data = randomData(random.pick(NAMES), random.pick(Object.keys(SHAPES)), length, random);
      const condition = random() < 0.5 ? randomCondition(data, random) : undefined;
      const where = condition !== undefined && data.path ? { [data.path]: condition } : condition;
      const start = random.below(Math.min(length, 5));
      const fractions = range(random.pick(isSmall ? [3] : [0, 1, 5, 40]), () =>
        random.pick([random(), random.pick(FRACTIONS)]),
      );
      const values = data.values
        .slice(start)
        .filter((it) => where === undefined || holds(condition, it));
      const array = make(data.codec, data.records);
      const found = await array.quantiles(fractions, { field: data.path, where, start });
      expect(found).toEqual(quantilesOf(values, fractions));
    }
  });

  // Too many to copy, so that every round reads the array.
  (isSmall ? test.skip : test).each([
    ['differ only in their last bits', (n) => -1 - n * 2 ** -52],
    ['are mostly equal', (n) => (n < 290 ? 0.1 : n)],
  ])('of many values that %s', async (_, valueOf) => {
    const length = cards.includes(host) ? 40_000 : 600_000;
    const values = new Float64Array(length).map(() => valueOf(random.below(300)));
    expect(await make(f64, values).quantiles(FRACTIONS)).toEqual(quantilesOf(values, FRACTIONS));
  });

  test('leave out null and NaN', async () => {
    const array = make(nullable(f64), [null, 4, NaN, -0, null, 1]);
    expect(await array.quantiles([0, 0.75])).toEqual([0, 2.5]);
    expect(await array.quantiles([0.5], { where: null })).toEqual([NaN]);
  });
});

test('quantiles between the ends of f64 do not overflow', async () => {
  const array = keep(VirtualMultiArray.from(f64, [-1.5e308, 1.5e308], { cards: [host] }));
  expect(await array.quantiles([0.5, 0.75])).toEqual([0, 0.75e308]);
});

onOneOpenClCard('quantiles', ([real]) => {
  // Rusticl counts local memory twice.
  (isLong && !onDriver ? test : test.skip).each([
    [
      'a card with smaller groups',
      () => rig(real, { kernelGroupSize: 64, localMemoryBytes: 8192 }),
    ],
    ['the host card', () => host],
  ])('are right together with %s', async (_, otherCard) => {
    const values = range(500, (i) => Math.imul(i, 0x9e3779b1));
    const array = keep(
      VirtualMultiArray.from(i32, values, { cards: [real, otherCard()], pageSize: 9 }),
    );
    expect(await array.quantiles(FRACTIONS)).toEqual(quantilesOf(values, FRACTIONS));
  });
});

test.each([
  [0.5, {}, 'INVALID_ARG', /array of numbers for fractions/],
  [[0.5, 50], {}, 'OUT_OF_RANGE', /from 0 to 1 for fractions\[1\]/],
  [[NaN], {}, 'OUT_OF_RANGE', /fractions\[0\]/],
  [['0.5'], {}, 'INVALID_ARG', /fractions\[0\]/],
  [[0.5], { field: 'name' }, 'INVALID_ARG', /'name' is utf8/],
  [[0.5], { field: 'isNew' }, 'INVALID_ARG', /'isNew' is bool/],
  [[0.5], { field: undefined }, 'INVALID_ARG', /field to name a number/],
])('quantiles(%j, %j) is refused', (fractions, options, code, message) => {
  const codec = struct({ id: u32, name: utf8(4), isNew: bool });
  const array = keep(new VirtualMultiArray(codec, 3, { cards: [host] }));
  const refused = array.quantiles(fractions, { field: 'id', ...options });
  return expect(refused).rejects.toEqual(coded(code, message));
});
