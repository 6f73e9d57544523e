// From 2^22 elements on a card, kernels are built for one type and load 16 bytes at a time.
const { closing, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const {
  hasFp64,
  isSmall,
  mainCard,
  onOneOpenClCard,
  onRig,
  withSlabs,
} = require('../support/setups');
const { comparator, randomData } = require('./oracle');

const { VirtualMultiArray, Records, struct, u32 } = vma;
const keep = closing();
const LENGTH = 2 ** 22 + 4099;
/** The range begins and ends inside a load. */
const [START, END] = [3, LENGTH - 2];
const SPAN = { start: START, count: END - START };
/** A CPU takes seconds to compile each type's kernels. */
const CPU_TYPES = hasFp64(mainCard) ? ['u32', 'f64'] : ['u32'];
const TYPES = onRig ? ['u8', 'i16', 'u32', 'i64', 'f32', 'f64'] : CPU_TYPES;
/** No shorter array reaches these kernels, so a small run leaves them out. */
const [describeLong, testLong] = isSmall ? [describe.skip, test.skip] : [describe, test];

function randomValues(name, tame) {
  const random = seededRandom(7);
  let pool;
  do pool = randomData(name, 'bare', 50_000, random, tame).values;
  while (new Set(pool).size < 2);
  const values = new vma[name].TypedArray(LENGTH);
  for (let i = 0; i < LENGTH; i++) values[i] = pool[random.below(pool.length)];
  return values;
}

function expectContents(array, expected) {
  const bytes = new Uint8Array(expected.buffer, expected.byteOffset, expected.byteLength);
  expect(Buffer.compare(array.read(0, array.length).bytes, bytes)).toBe(0);
}

onOneOpenClCard('long arrays', (cards) => {
  describeLong.each(TYPES)('of %s', (name) => {
    const make = (values, on = cards) =>
      keep(VirtualMultiArray.from(vma[name], values, { cards: on }));

    test('count, find, max, topK and filter, over three slabs', async () => {
      const values = randomValues(name);
      const array = make(values, withSlabs(cards, Math.ceil(values.byteLength / 2.5)));
      const inside = values.subarray(START, END);
      const kept = inside.filter((value) => value >= 2);
      expect(await array.count({ gte: 2 }, SPAN)).toBe(kept.length);
      expectContents(keep(await array.filter({ gte: 2 }, SPAN)), kept);

      const best = kept.reduce((a, b) => (b > a ? b : a));
      const places = [];
      inside.forEach((value, i) => value === best && places.push(START + i));
      expect(String(await array.find(best, SPAN))).toBe(String(places));
      const top = places.slice(0, 3).map((index) => ({ index, value: best }));
      expect(await array.topK(3, { ...SPAN, where: { gte: 2 } })).toEqual(top);
      expect(await array.max({ ...SPAN, where: { gte: 2 } })).toEqual(top[0]);
    });

    test('sum and scan', async () => {
      const values = randomValues(name, true);
      const array = make(values);
      const isBig = name.endsWith('64') && name !== 'f64';
      let total = isBig ? 0n : 0;
      for (let i = START; i < END; i++) total += values[i];
      if (isBig || Math.abs(total) < 2 ** 53) expect(await array.sum(SPAN)).toBe(total);

      await array.scan({ ...SPAN, inclusive: true });
      for (let i = START + 1; i < END; i++) values[i] += values[i - 1];
      expectContents(array, values);
    });

    test('sort', async () => {
      const values = randomValues(name);
      const array = make(values);
      await array.sort({ ...SPAN, descending: true });

      // A typed array's own sort puts NaN last and -0 first, where ours keeps the zeros' order.
      const inside = values.subarray(START, END);
      const zeros = inside.filter((value) => value === 0);
      const numbers = inside.sort().findLastIndex((value) => !Number.isNaN(value)) + 1;
      inside.subarray(0, numbers).reverse();
      if (zeros.length > 0) inside.set(zeros, inside.indexOf(0));
      expect(comparator(true)(inside[0], inside[numbers - 1])).toBe(-1);
      expectContents(array, values);
    });
  });

  testLong('transform takes several small elements for each work-item', async () => {
    const array = keep(new VirtualMultiArray(u32, LENGTH, { cards }));
    const odds = Records.from(u32, [1, 3, 5]);
    const code = 'if (i % 5 == 0) return; x += i + odds(i == last ? 3 : i % 3);';
    const run = (value) =>
      array.transform(code, { ...SPAN, tables: { odds }, params: { last: { type: u32, value } } });
    await run(0);
    await expect(run(77)).rejects.toThrow(/'odds'/);

    const expected = new Uint32Array(LENGTH);
    for (let i = START; i < END; i++) if (i % 5 !== 0) expected[i] = 2 * (i + 1 + 2 * (i % 3));
    expected[77] -= 5;
    expectContents(array, expected);
  });

  test('a sort of structs is stable', async () => {
    const Pair = struct({ key: u32, order: u32 });
    const random = seededRandom(SEED);
    const length = isSmall ? 1100 : 300_007;
    const words = Uint32Array.from({ length: 2 * length }, (_, i) =>
      i % 2 ? i >> 1 : random.below(1000) * 0x400401,
    );
    const array = keep(VirtualMultiArray.from(Pair, new Records(Pair, words), { cards }));
    await array.sort({ by: 'key' });
    const sorted = Array.from({ length }, (_, i) => i).sort((a, b) => words[2 * a] - words[2 * b]);
    expectContents(array, Uint32Array.from(sorted.flatMap((i) => [words[2 * i], i])));
  });
});
