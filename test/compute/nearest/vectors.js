// Random vectors, and what plain JavaScript makes of a search.
const { range } = require('../../support/helpers');

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

const SCORES = {
  dot,
  cosine: (a, b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)),
  euclidean: (a, b) => Math.hypot(...Array.from(a, (value, i) => value - b[i])),
};

/** Small integers, whose sums of products are exact in f32, and often tie. */
function smallVector(item, dimensions, random) {
  return range(dimensions, () => random.below(7) - (item === 'u8' ? 0 : 3));
}

/** `rows` are `{ index, vector }`, in order. Scores are rounded to f32. */
function nearestOf(rows, query, { metric = 'euclidean', k = 10 }) {
  const sign = metric === 'euclidean' ? 1 : -1;
  return rows
    .map(({ index, vector }) => ({ index, value: Math.fround(SCORES[metric](vector, query)) + 0 }))
    .filter(({ value }) => !Number.isNaN(value))
    .sort((a, b) => sign * (a.value - b.value))
    .slice(0, k);
}

module.exports = { SCORES, nearestOf, smallVector };
