// Seeded random arrays, conditions and ranges, against plain JavaScript.
const { deepStrictEqual } = require('node:assert');
const { inspect } = require('node:util');
const { range, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { REPLAY, SEED } = require('../support/seed');
const { isLong, isSmall, onEverySetup, onRig, withSlabs } = require('../support/setups');
const oracle = require('./oracle');

const { NAMES, SHAPES, comparator, holds, prefixSums, randomCondition, randomData, sumOf } = oracle;

const SLAB_BYTES = 16 * 1024;
/** Either side of a work-group, of the sweeps' tile and of the sort's. */
const EDGES = [0, 1, 2, 255, 256, 257, 1023, 1024, 1025, 4095, 4096, 4097];
/** However short the array, each byte of a key takes a simulator seconds. */
const SORT_KEYS = isSmall ? ['i8', 'u8', 'bool'] : [...NAMES, 'bool'];

/** Every type in every shape, or a few that each run draws anew: several cards run one card's kernels. */
function casesFor(cards, names, random) {
  const all = names.flatMap((name) => Object.keys(SHAPES).map((shape) => [name, shape]));
  const draw = (count) => range(count, () => random.pick(all));
  if (isSmall) return draw(3);
  return cards.length > 1 && !onRig ? draw(isLong ? 16 : 8) : all;
}

/** Runs `check` on arrays of every scalar type in every shape, with dirty pages in the cache. */
async function forEachCase(cards, { seed, names = NAMES, tame = false }, check) {
  const random = seededRandom(SEED + seed);
  const cases = casesFor(cards, names, random);
  for (const [name, shape] of cases) {
    const pageSize = random.pick([1, 7, 64, 257]);
    const perSlab = Math.floor(SLAB_BYTES / SHAPES[shape](vma[name]).codec.size);
    const edge = random.pick([pageSize, 3 * pageSize, Math.min(perSlab, 4096)]);
    const lengths = [...(shape === 'large' ? EDGES.slice(0, 6) : EDGES), edge - 1, edge, edge + 1];
    // Each slab costs kernels of its own.
    const longest = isSmall ? Math.min(1025, perSlab + 1) : Infinity;
    const length = random.pick(lengths.filter((it) => it <= longest));
    const data = randomData(name, shape, length, random, tame);
    const memMult = cards.map(() => 1 + random.below(3));
    const placed = random() < 0.7 ? withSlabs(cards, SLAB_BYTES) : cards;
    const options = { cards: placed, memMult, pageSize, activePages: 2 };
    const array = vma.VirtualMultiArray.from(data.codec, data.records, options);
    for (const index of length > 0 ? range(3, () => random.below(length)) : []) {
      array.setUncached(index, data.elements[0]);
      array.set(index, data.elements[index]);
    }

    const start = random() < 0.5 ? 0 : random.below(length + 1);
    const count = random() < 0.5 ? length - start : random.below(length - start + 1);
    try {
      await check({ ...data, array, random, span: { start, count }, end: start + count });
    } catch (error) {
      const given = inspect({ name, shape, length, pageSize, memMult, start, count });
      throw new Error(`${REPLAY}\n${given}`, { cause: error });
    } finally {
      array.close();
    }
  }
  expect(cases.length).toBeGreaterThan(0);
}

/** A random `where`, and the range's matches as { index, value }. */
function pose({ name, path, values, random, span, end }) {
  const condition = randomCondition({ name, values }, random);
  const matches = values
    .map((value, index) => ({ index, value }))
    .slice(span.start, end)
    .filter(({ value }) => holds(condition, value));
  return { where: path ? { [path]: condition } : condition, matches };
}

const ranked = (matches, descending) =>
  matches.toSorted((a, b) => comparator(descending)(a.value, b.value));

onEverySetup('queries', (cards) => {
  test('count, find and filter', () =>
    forEachCase(cards, { seed: 1, names: [...NAMES, 'bool'] }, async (given) => {
      const { array, elements, random, span } = given;
      for (let round = 0; round < 3; round++) {
        const { where, matches } = pose(given);
        const indices = matches.map(({ index }) => index);
        const limit = random.below(5);
        deepStrictEqual([where, await array.count(where, span)], [where, indices.length]);
        deepStrictEqual(await array.find(where, span), indices);
        deepStrictEqual(await array.find(where, { ...span, limit }), indices.slice(0, limit));
        const kept = await array.filter(where, span);
        deepStrictEqual(
          [...kept.read(0, kept.length)],
          indices.map((index) => elements[index]),
        );
        kept.close();
      }
    }));

  test('sum', () =>
    forEachCase(cards, { seed: 2, tame: true }, async (given) => {
      const { array, name, path: field, values, span } = given;
      const { where, matches } = pose(given);
      const matched = matches.map(({ value }) => value);
      deepStrictEqual(await array.sum({ field }), sumOf(name, values));
      deepStrictEqual(await array.sum({ field, where, ...span }), sumOf(name, matched));
    }));

  test('min, max and topK', () =>
    forEachCase(cards, { seed: 3, names: [...NAMES, 'bool'] }, async (given) => {
      const { array, path: field, random, span } = given;
      for (const smallest of [false, true]) {
        const { where, matches } = pose(given);
        const options = { field, where, ...span };
        const nan = matches.find(({ value }) => Number.isNaN(value));
        const best = ranked(matches, !smallest).filter(({ value }) => !Number.isNaN(value));
        const k = random.pick([0, 1, 10, 5000]);
        deepStrictEqual(await array[smallest ? 'min' : 'max'](options), nan ?? best[0]);
        deepStrictEqual(await array.topK(k, { ...options, smallest }), best.slice(0, k));
      }
    }));

  test('scan', () =>
    forEachCase(cards, { seed: 4, tame: true }, async (given) => {
      const { array, name, path: field, elements, values, wrap, random, span, end } = given;
      const inclusive = random() < 0.5;
      await array.scan({ field, inclusive, ...span });
      prefixSums(name, values.slice(span.start, end), inclusive).forEach((sum, i) => {
        elements[span.start + i] = wrap(sum, span.start + i);
      });
      deepStrictEqual([...array], elements);
    }));

  test('sort', () =>
    forEachCase(cards, { seed: 5, names: SORT_KEYS }, async (given) => {
      const { array, path: by, elements, unwrap, random, span, end } = given;
      const descending = random() < 0.5;
      await array.sort({ by, descending, ...span });
      const sorted = elements
        .slice(span.start, end)
        .sort((a, b) => comparator(descending)(unwrap(a), unwrap(b)));
      deepStrictEqual([...array], elements.toSpliced(span.start, span.count, ...sorted));
    }));

  test('addMany', () =>
    forEachCase(cards, { seed: 6, names: ['i32', 'u32', 'i64', 'u64'] }, async (given) => {
      const { array, name, path: field, values, wrap, random } = given;
      const expected = vma[name].TypedArray.from(values);
      const indices = values.length > 0 ? range(700, () => random.below(values.length)) : [];
      const deltas = vma[name].TypedArray.from(indices, () => random.pick(values));
      const common = name.endsWith('64') ? -3n : -3;
      await Promise.all([deltas, common].map((it) => array.addMany(indices, it, { field })));
      indices.forEach((index, i) => (expected[index] += deltas[i] + common));
      deepStrictEqual([...array], Array.from(expected, wrap));
    }));

  test('copyFrom, between arrays that are placed differently', () =>
    forEachCase(cards, { seed: 7, names: ['u8', 'f64'] }, async (given) => {
      const { array, codec, elements, random, span, end } = given;
      const options = { cards: [random.pick(array.cards)], pageSize: 5 };
      const target = new vma.VirtualMultiArray(codec, span.count + 3, options);
      const zero = target.get(0);
      await target.copyFrom(array, { ...span, to: 2 });
      deepStrictEqual([...target], [zero, zero, ...elements.slice(span.start, end), zero]);
      target.close();
    }));

  test('cellOffsets', () =>
    forEachCase(cards, { seed: 8, names: ['u8', 'i32', 'u64'] }, async (given) => {
      const { array, path: by, elements, unwrap, values } = given;
      const sorted = elements.toSorted((a, b) => comparator(false)(unwrap(a), unwrap(b)));
      array.write(0, sorted);
      const offsets = await vma.cellOffsets(array, { by, cells: 6 });
      const expected = range(7, (cell) => values.filter((value) => value < cell).length);
      deepStrictEqual([...offsets], expected);
      offsets.close();
    }));
});
