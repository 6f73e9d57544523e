// The structures that order calls, each against a plain list.
const { SpanIndex } = require('../../dist/array/schedule/span-index');
const { Timeline } = require('../../dist/array/schedule/timeline');
const { Heap } = require('../../dist/util/heap');
const { range, seededRandom } = require('../support/helpers');
const { SEED } = require('../support/seed');

const takeAny = (list, random) => list.splice(random.below(list.length), 1)[0];

describe('Heap', () => {
  test('has the least item first, whichever are added and deleted', () => {
    const random = seededRandom(SEED);
    const heap = new Heap((a, b) => a.key < b.key);
    const items = [];
    for (let step = 0; step < 3000; step++) {
      if (items.length === 0 || random() < (step < 1500 ? 0.7 : 0.3)) {
        items.push({ key: random.below(500) });
        heap.add(items.at(-1));
      } else {
        heap.delete(takeAny(items, random));
      }
      const least = Math.min(...items.map(({ key }) => key));
      expect([heap.size, heap.first?.key ?? Infinity]).toEqual([items.length, least]);
    }
    expect(heap.toArray().filter((item) => !items.includes(item))).toEqual([]);
  });

  test('comes out in order after deletions from its middle, in n log n comparisons', () => {
    const random = seededRandom(SEED);
    let comparisons = 0;
    const heap = new Heap((a, b) => {
      comparisons++;
      return a.key < b.key;
    });
    const items = range(4096, () => ({ key: random() }));
    for (const item of items) heap.add(item);
    for (let n = 0; n < 2000; n++) heap.delete(takeAny(items, random));
    const keys = items.map(() => {
      const { first } = heap;
      heap.delete(first);
      return first.key;
    });
    expect(keys).toEqual(items.map(({ key }) => key).sort((a, b) => a - b));
    expect(comparisons).toBeLessThan(3 * 4096 * 12);
  });
});

describe('Timeline', () => {
  const POSITIONS = {
    'at the front': () => 0,
    'before the last': (length) => Math.max(length - 1, 0),
    'in the middle': (length) => length >> 1,
    anywhere: (length, random) => random.below(length + 1),
  };

  test.each(Object.keys(POSITIONS))('keeps the order of places inserted %s', (name) => {
    const random = seededRandom(SEED);
    const timeline = new Timeline();
    const places = [];
    for (let step = 0; step < 2000; step++) {
      const position = POSITIONS[name](places.length, random);
      places.splice(position, 0, timeline.insertBefore(places[position]));
      if (random() < 0.2) timeline.remove(takeAny(places, random));
      expect(places.findIndex((it, n) => n > 0 && it.label <= places[n - 1].label)).toBe(-1);
    }
  });
});

describe('SpanIndex', () => {
  function overlapping(index, other) {
    const numbers = [];
    index.forEachOverlapping(other, ({ number }) => numbers.push(number));
    return numbers.sort((a, b) => a - b);
  }

  test.each([0, 2 ** 40])('finds each overlapping span once, from index %d on', (base) => {
    const random = seededRandom(SEED);
    const draw = (number) => ({
      number,
      start: base + random.below(3000),
      count: random.below(2 ** random.below(12) + 1),
    });
    const index = new SpanIndex();
    const spans = [];
    for (let step = 0; step < 1500; step++) {
      spans.push(draw(step));
      index.add(spans.at(-1));
      if (random() < 0.7) index.delete(takeAny(spans, random));
      const other = draw();
      const expected = spans
        .filter(({ count }) => count > 0 && other.count > 0)
        .filter(({ start }) => start < other.start + other.count)
        .filter(({ start, count }) => other.start < start + count);
      expect(overlapping(index, other)).toEqual(expected.map(({ number }) => number));
    }
  });

  test('lets a visitor delete its span', () => {
    const index = new SpanIndex();
    for (const number of range(10)) index.add({ number, start: number, count: 3 });
    index.forEachOverlapping({ start: 4, count: 2 }, (span) => index.delete(span));
    expect(overlapping(index, { start: 0, count: 20 })).toEqual([0, 1, 6, 7, 8, 9]);
  });

  test('looks only at the spans nearby', () => {
    const index = new SpanIndex();
    const seen = new Set();
    for (const number of range(5000)) {
      index.add({
        number,
        count: 4,
        get start() {
          seen.add(number);
          return 4 * number;
        },
      });
    }
    seen.clear();
    expect(overlapping(index, { start: 4001, count: 4 })).toEqual([1000, 1001]);
    expect(seen.size).toBeLessThan(10);
  });
});
