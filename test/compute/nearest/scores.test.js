const { closing, coded, range, seededRandom } = require('../../support/helpers');
const { rig, vma } = require('../../support/rig');
const { SEED } = require('../../support/seed');
const {
  host,
  isLong,
  isSmall,
  onEverySetup,
  onOneOpenClCard,
  withSlabs,
} = require('../../support/setups');
const programCache = require('../../../dist/job/programs/program-cache');
const { nearestOf, SCORES } = require('./vectors');

const { VirtualMultiArray, arrayOf, f16, f32, struct, u8 } = vma;
const keep = closing();

onEverySetup('nearest', (cards) => {
  if (!isLong && cards.length > 1) return; // many.test.js has several cards.
  test.each([
    ['cosine', 'f16', 72, false],
    ['euclidean', 'f32', 12, false],
    ['dot', 'f16', 5, true],
    ['cosine', 'f32', 9, true],
  ])('%s of %s × %d (in a packed struct: %s)', async (metric, item, dimensions, packed) => {
    const random = seededRandom(dimensions);
    const vectorOf = () => Float32Array.from(range(dimensions, () => random() - 0.5));
    const vector = arrayOf(vma[item], dimensions);
    const codec = packed ? struct({ tag: u8, vector }, { packed }) : vector;
    const rows = range(777, (i) => (i === 40 ? new Float32Array(dimensions) : vectorOf()));
    const options = { cards: withSlabs(cards, 2 ** 14), pageSize: 50 };
    const elements = rows.map((row) => (packed ? { tag: 1, vector: row } : row));
    const array = keep(VirtualMultiArray.from(codec, elements, options));

    const query = vectorOf();
    const expected = [...array]
      .map((it, index) => ({ index, value: SCORES[metric]([...(it.vector ?? it)], [...query]) }))
      .filter(({ index, value }) => index >= 3 && !Number.isNaN(value))
      .sort((a, b) => (metric === 'euclidean' ? a.value - b.value : b.value - a.value));
    const field = packed ? 'vector' : undefined;
    const found = await array.nearest(query, { metric, field, start: 3, k: 1000 });
    expect(found.slice(0, 20).map(({ index }) => index)).toEqual(
      expected.slice(0, 20).map((it) => it.index),
    );
    expect(found.map(({ value }) => value)).toEqual(
      expected.map((it) => expect.closeTo(it.value, 5)),
    );
  });
});

onOneOpenClCard('a distance', (cards) => {
  afterEach(() => jest.restoreAllMocks());

  test.each([-3, 3])('is correctly rounded where sqrt is %i ulp off', async (ulps) => {
    const { compile } = programCache;
    const sloppyRoot = `float sloppy_root(float x) { return as_float(as_int(sqrt(x)) + ${ulps}); }`;
    jest.spyOn(programCache, 'compile').mockImplementation((card, source, optimizes) => {
      const sloppy = source.replaceAll('sqrt(', 'sloppy_root(');
      return compile(card, `${sloppyRoot}\n${sloppy}`, optimizes);
    });
    const random = seededRandom(SEED);
    const rows = range(isSmall ? 100 : 5000, (index) => {
      const size = 2 ** random.below(12);
      return { index, vector: range(3, () => random.below(size)) };
    });
    const vectors = rows.map(({ vector }) => vector);
    const array = keep(
      VirtualMultiArray.from(arrayOf(f32, 3), vectors, { cards: cards.map((card) => rig(card)) }),
    );
    const [query, k] = [[0, 0, 0], rows.length];
    expect(await array.nearest(query, { k })).toEqual(nearestOf(rows, query, { k }));
  });
});

onEverySetup('nearest, at the ends of the range of f32', (cards) => {
  if (!isLong && cards.length > 1) return;
  const DIMENSIONS = 12;
  const SCALES = [1e-44, 1e-39, 1e-30, 1e-20, 1e-10, 1, 1e10, 1e20, 1e30, 2e38];
  const random = seededRandom(5);
  // The components are positive, so that no dot product cancels.
  const vectorAt = (scaleOf) =>
    Float32Array.from(range(DIMENSIONS, (n) => (0.5 + random()) * scaleOf(n)));
  const rows = [
    ...SCALES.map((scale) => vectorAt(() => scale)),
    ...SCALES.map((scale) => vectorAt((n) => (n === 0 ? scale : 0))),
    ...SCALES.map(() => vectorAt(() => random.pick(SCALES))),
  ];
  const make = () =>
    keep(VirtualMultiArray.from(arrayOf(f32, DIMENSIONS), rows, { cards, pageSize: 4 }));

  /** Within the rounding of f32, whose denormals have a fixed step. */
  const isClose = (value, exact) =>
    value === Math.fround(exact) || Math.abs(value - exact) <= 2e-6 * exact + 2 ** -148;

  test.each(Object.keys(SCORES))('%s agrees with f64', async (metric) => {
    const array = make();
    for (const row of isSmall ? [0, 9] : [0, 2, 5, 7, 9, 11, 19, 20]) {
      const query = rows[row];
      const found = await array.nearest(query, { metric, k: rows.length });
      const wrong = found
        .map((it) => ({ ...it, row, exact: SCORES[metric]([...rows[it.index]], [...query]) }))
        .filter(({ value, exact }) => !isClose(value, exact));
      expect([found.length, wrong]).toEqual([rows.length, []]);
    }
  });

  test('a dot product is right where its terms overflow and cancel', async () => {
    const array = make();
    const padded = (...values) => Float32Array.from(range(DIMENSIONS, (n) => values[n] ?? 0));
    array.set(0, padded(2 ** 127, -(2 ** 127)));
    const found = await array.nearest(padded(4, 3), { metric: 'dot', count: 1 });
    expect(found).toEqual([{ index: 0, value: 2 ** 127 }]);
  });

  test('a cosine is never above 1, or below -1', async () => {
    const array = make();
    for (const row of rows.slice(0, isSmall ? 1 : SCALES.length)) {
      for (const query of [row, row.map((value) => -value)]) {
        const found = await array.nearest(query, { metric: 'cosine', k: rows.length });
        const most = Math.max(...found.map(({ value }) => Math.abs(value)));
        expect(most).toBeLessThanOrEqual(1);
        expect(most).toBeCloseTo(1, 5);
      }
    }
  });
});

test.each([
  [[1, 2, 3], {}, 'OUT_OF_RANGE', /query\.length/],
  [[1, NaN], {}, 'OUT_OF_RANGE', /query\[1\]/],
  ['12', {}, 'INVALID_ARG', /query/],
  [[0, 0], { metric: 'cosine' }, 'OUT_OF_RANGE', /zero/],
  [[1, 2], { metric: 'manhattan' }, 'INVALID_ARG', /metric/],
  [[1, 2], { field: 'weight' }, 'INVALID_ARG', /arrayOf.* but it is f32/],
  [[1, 2], { where: { weigth: 1 } }, 'INVALID_ARG', /weigth/],
  [[1, 2], { where: () => true }, 'INVALID_ARG', /where/],
])('nearest(%j, %j) is refused', (query, options, code, message) => {
  const codec = struct({ weight: f32, vector: arrayOf(f16, 2) });
  const array = keep(new VirtualMultiArray(codec, 3, { cards: [host] }));
  const refused = array.nearest(query, { field: 'vector', ...options });
  return expect(refused).rejects.toEqual(coded(code, message));
});

test.each([
  [new Float32Array(3), {}, 'OUT_OF_RANGE', /multiple of 2 for queries\.length/],
  [new Float64Array(2), {}, 'INVALID_ARG', /queries/],
  [[1, 2], {}, 'INVALID_ARG', /queries\[0\]/],
  [[[1, 2], [1]], {}, 'OUT_OF_RANGE', /queries\[1\]\.length/],
  [Float32Array.of(1, 2, 3, Infinity), {}, 'OUT_OF_RANGE', /queries\[1\]\[1\]/],
  [new Float32Array(2 * 4097), { k: 4096 }, 'OUT_OF_RANGE', /over 16777216 results/],
])('nearestMany refuses bad queries (%#)', (queries, options, code, message) => {
  const array = keep(new VirtualMultiArray(arrayOf(f16, 2), 5000, { cards: [host] }));
  return expect(array.nearestMany(queries, options)).rejects.toEqual(coded(code, message));
});
