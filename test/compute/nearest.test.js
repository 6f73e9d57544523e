const { closing, coded, range, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host, onEverySetup, withSlabs } = require('../support/setups');

const { VirtualMultiArray, arrayOf, f16, f32, struct, u8 } = vma;
const keep = closing();

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const SCORES = {
  dot,
  cosine: (a, b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)),
  euclidean: (a, b) => Math.hypot(...a.map((value, i) => value - b[i])),
};

onEverySetup('nearest', (cards) => {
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

test.each([
  [[1, 2, 3], {}, 'OUT_OF_RANGE', /query\.length/],
  [[1, NaN], {}, 'OUT_OF_RANGE', /query\[1\]/],
  ['12', {}, 'INVALID_ARG', /query/],
  [[0, 0], { metric: 'cosine' }, 'OUT_OF_RANGE', /zero/],
  [[1, 2], { metric: 'manhattan' }, 'INVALID_ARG', /metric/],
  [[1, 2], { field: 'weight' }, 'INVALID_ARG', /arrayOf/],
])('nearest(%j, %j) is refused', (query, options, code, message) => {
  const codec = struct({ weight: f32, vector: arrayOf(f16, 2) });
  const array = keep(new VirtualMultiArray(codec, 3, { cards: [host] }));
  const refused = array.nearest(query, { field: 'vector', ...options });
  return expect(refused).rejects.toEqual(coded(code, message));
});
