// Scans and filters whose pages alternate between cards, and long ones on each of a card's paths.
const { deepStrictEqual } = require('node:assert');
const { closing, coded, range, seededRandom } = require('../support/helpers');
const { miscompile, rig, vma } = require('../support/rig');
const { REPLAY, SEED } = require('../support/seed');
const { isLong, isSmall, onBothPaths, onOneOpenClCard, withSlabs } = require('../support/setups');
const { fastPathsOf } = require('../../dist/job/policy');
const { loadAddon } = require('../../dist/native');

const { VirtualMultiArray, Records, arrayOf, i64, struct, u32 } = vma;
const keep = closing();
const ROUNDS = isLong ? 40 : isSmall ? 1 : 6;
const testUnlessSmall = isSmall ? test.skip : test;

function randomWords(length, random) {
  return Uint32Array.from({ length }, () => random.below(2 ** 32));
}

function expectBytes(array, { buffer, byteOffset, byteLength }, given) {
  const found = Buffer.from(array.read(0, array.length).bytes);
  const isRight = found.equals(new Uint8Array(buffer, byteOffset, byteLength));
  expect({ isRight, given, REPLAY }).toEqual({ isRight: true, given, REPLAY });
}

function commandsIn(spy) {
  const lists = spy.mock.calls.flatMap(([job]) => (job.isSelfTest ? [] : job.stages.flat()));
  return lists.flatMap(({ commands }) => commands);
}

/** Also checks that the host neither gets the elements nor writes any. */
async function withoutHostWork(call) {
  const [jobs, writes] = ['runJob', 'write'].map((name) => jest.spyOn(loadAddon(), name));
  try {
    const result = await call();
    const kinds = commandsIn(jobs).map(({ kind }) => kind);
    expect(kinds).toContain('launch');
    expect(kinds.filter((kind) => /OnHost|Counted|Elements/.test(kind))).toEqual([]);
    expect(writes).not.toHaveBeenCalled();
    return result;
  } finally {
    jobs.mockRestore();
    writes.mockRestore();
  }
}

/** Also checks that the call takes one pass just where its card can look back. */
async function inPassesFor(card, call) {
  const jobs = jest.spyOn(loadAddon(), 'runJob');
  try {
    const result = await call();
    const looksBack = commandsIn(jobs).some(({ kernel }) => kernel?.endsWith('in_one_pass'));
    expect(looksBack).toBe(fastPathsOf(card).looksBack);
    return result;
  } finally {
    jobs.mockRestore();
  }
}

onOneOpenClCard('pages on several cards', ([real]) => {
  const [narrow] = withSlabs([real], 48 * 1024);

  function randomPlacement(random, pageSizes) {
    const cards = random.pick([[real], [real, real], [narrow, real, narrow]]);
    const memMult = cards.map(() => 1 + random.below(3));
    return { cards, memMult, pageSize: random.pick(pageSizes) };
  }

  function randomSpan(length, random) {
    const start = random.below(length / 4);
    return { start, count: length - start - random.below(length / 4) };
  }

  test('filter copies between any placements', async () => {
    const random = seededRandom(SEED);
    for (let round = 0; round < ROUNDS; round++) {
      const width = random.pick([2, 3, 16]);
      const Row = struct({ key: u32, rest: arrayOf(u32, width - 1) });
      const length = isSmall ? 400 : Math.ceil(50_000 / width);
      const words = randomWords(length * width, random);
      const from = randomPlacement(random, [32, 33, 500]);
      const to = randomPlacement(random, [1, 32, 77]);
      const span = randomSpan(length, random);
      const lt = random.pick([2 ** 26, 2 ** 31, 2 ** 32]);
      const array = keep(
        VirtualMultiArray.from(Row, new Records(Row, new Uint8Array(words.buffer)), from),
      );

      const kept = keep(
        await withoutHostWork(() => array.filter({ key: { lt } }, { ...span, ...to })),
      );
      const inside = words.subarray(span.start * width, (span.start + span.count) * width);
      const expected = inside.filter((_, n) => inside[n - (n % width)] < lt);
      expectBytes(kept, expected, { round, width, span, lt });
    }
  });

  // The first has more sums than one group turns into carries, and the second has pages that are cut.
  testUnlessSmall.each([
    [32, 70_000],
    [3 * 2 ** 15, 500_000],
  ])('scan and filter, with pages of %d', async (pageSize, length) => {
    const random = seededRandom(SEED);
    const words = randomWords(length, random);
    const options = { cards: [real, real], memMult: [2, 1], pageSize };
    const array = keep(VirtualMultiArray.from(u32, words, options));
    const span = randomSpan(length, random);
    const inside = words.subarray(span.start, span.start + span.count);

    const kept = keep(await withoutHostWork(() => array.filter({ lt: 2 ** 30 }, span)));
    expectBytes(
      kept,
      inside.filter((word) => word < 2 ** 30),
      span,
    );
    await withoutHostWork(() => array.scan({ ...span, inclusive: true }));
    for (let n = 1; n < inside.length; n++) inside[n] += inside[n - 1];
    expectBytes(array, words, span);
  });
});

onBothPaths('scan', (cards) => {
  testUnlessSmall('carries 64 bits through many segments and slabs', async () => {
    const length = isLong ? 5_000_000 : 100_000;
    const values = new BigInt64Array(randomWords(2 * length, seededRandom(SEED)).buffer);
    const array = keep(
      VirtualMultiArray.from(i64, values, { cards: withSlabs(cards, 3 * length) }),
    );
    // The second call runs the first one's job again.
    for (let call = 0; call < 2; call++) {
      await inPassesFor(cards[0], () => array.scan({ start: 1, inclusive: true }));
      for (let n = 2; n < length; n++) values[n] += values[n - 1];
    }
    expectBytes(array, values);
  });

  const testLookBack = isLong && fastPathsOf(cards[0]).looksBack ? test : test.skip;
  testLookBack('rejects if a group has given up its wait', async () => {
    const [card] = withSlabs(cards, 2 ** 24);
    const right = 'if (segment == segments - 1)';
    // The self-test has fewer segments.
    miscompile(card, { right, wrong: `if (segment == 400) statuses[0] = 1; ${right}` });
    const array = keep(new VirtualMultiArray(u32, 500_000, { cards: [card] }));
    await expect(array.scan()).rejects.toEqual(coded('DEVICE', /stalled.*VMA_PORTABLE/));
  });
});

onBothPaths('a long filter', (cards) => {
  if (!fastPathsOf(cards[0]).looksBack && !isLong) return;
  const LENGTH = 2 ** 22 + 1001;
  // Only the start of each segment is sampled, and segments begin at multiples of 4,096.
  const isSampled = (n) => n % 4096 < 1024;

  testUnlessSmall.each([
    ...(isLong ? [['more than the sample shows', (word, n) => (isSampled(n) ? word : 0)]] : []),
    ['evenly spread', (word) => word],
    ['fewer than the sample shows', (word, n) => (isSampled(n) ? word : 2 ** 31)],
  ])('keeps matches that are %s, and has no element past them', async (_, shape) => {
    const words = randomWords(LENGTH, seededRandom(SEED)).map(shape);
    const array = keep(VirtualMultiArray.from(u32, words, { cards }));
    for (const lt of isLong ? [2 ** 31, 2 ** 30] : [2 ** 31]) {
      const kept = keep(await inPassesFor(cards[0], () => array.filter({ lt }, { start: 1 })));
      const expected = words.subarray(1).filter((word) => word < lt);
      expectBytes(kept, expected, lt);
      const { length } = expected;
      expect([kept.length, kept.maxLength]).toEqual([length, length]);
      for (const call of [
        () => kept.get(length),
        () => kept.getMany([length]),
        () => kept.setMany([length], [1]),
      ]) {
        expect(call).toThrow(coded('OUT_OF_RANGE'));
      }
      await expect(kept.addMany([length], 1)).rejects.toEqual(coded('OUT_OF_RANGE'));
      expect(kept.stats().cards[0].residentBytes).toBeLessThan(1.15 * kept.byteLength);
    }
  });
});

onOneOpenClCard('a card without doubles', ([real]) => {
  const card = rig(real, { lacksDoubles: true });
  const EXTREMES = [
    0,
    -0,
    1,
    -1,
    Infinity,
    -Infinity,
    NaN,
    5e-324,
    Number.MAX_VALUE,
    2 ** -53,
    65504,
  ];

  /** Terms of like size or not, whose sums round, cancel, overflow and underflow. */
  function randomTerms(codec, random) {
    const exponents = { 2: 26, 4: 150, 8: 1075 }[codec.size];
    const scale = 2 ** (random.below(2 * exponents) - exponents);
    const term = () =>
      random() < 0.1
        ? random.pick(EXTREMES)
        : (random.pick([random(), random() / 3, random() / 7, 1, 1.5]) *
            scale *
            random.pick([1, -1])) /
          2 ** random.pick([0, 1, random.below(56)]);
    return Records.from(codec, [term(), term()]);
  }

  testUnlessSmall.each(['f16', 'f32', 'f64'])(
    'adds up %s as doubles do, by itself',
    async (name) => {
      const [codec, random] = [vma[name], seededRandom(SEED)];
      const array = keep(new VirtualMultiArray(codec, 2, { cards: [card] }));
      await withoutHostWork(() => Promise.all([array.sum(), array.scan()]));
      for (const terms of range(50 * ROUNDS, () => randomTerms(codec, random))) {
        const [a, b] = terms;
        array.write(0, terms);
        const [sum] = await Promise.all([array.sum(), array.scan({ inclusive: true })]);
        const rounded = [...Records.from(codec, [0 + a, 0 + a + b])];
        deepStrictEqual([a, b, sum, ...array, REPLAY], [a, b, 0 + a + b, ...rounded, REPLAY]);
      }
    },
  );
});
