// Calls whose elements pass from card to card, against plain JavaScript. The host may only relay them.
const { randomFillSync } = require('node:crypto');
const { closing, coded, range, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { REPLAY, SEED } = require('../support/seed');
const { host, isLong, isSmall, onOneOpenClCard, withSlabs } = require('../support/setups');
const { loadAddon } = require('../../dist/native');

const { VirtualMultiArray, Records, bytes, cellOffsets, struct, u8, u32, u64 } = vma;
const keep = closing();
const ROUNDS = isLong ? 40 : isSmall ? 2 : 10;
/** A job's plan is the same on every driver, so a slow one is spared its kernels. */
const testPlan = isSmall ? test.skip : test;
const HOST_WORK = /OnHost$|^mergeRuns$|^(read|write)Elements$/;

const contentsOf = (array) => Buffer.from(array.read(0, array.length).bytes);

function expectContents(array, expected, given) {
  const isRight = contentsOf(array).equals(
    new Uint8Array(expected.buffer, expected.byteOffset, expected.byteLength),
  );
  expect({ isRight, given, REPLAY }).toEqual({ isRight: true, given, REPLAY });
}

/** The stages that have work, in the jobs that `call` runs. */
async function stagesOf(call) {
  const spy = jest.spyOn(loadAddon(), 'runJob');
  try {
    await call();
    const jobs = spy.mock.calls.map(([description]) => description).filter((it) => !it.isSelfTest);
    return jobs.flatMap(({ stages }) => stages).filter((lists) => lists.length > 0);
  } finally {
    spy.mockRestore();
  }
}

/** The kinds of command in those. */
async function commandsOf(call) {
  const lists = (await stagesOf(call)).flat();
  return [...new Set(lists.flatMap(({ commands }) => commands.map(({ kind }) => kind)))];
}

async function expectNoHostWork(call) {
  const kinds = await commandsOf(call);
  expect(kinds).not.toEqual([]);
  expect(kinds.filter((kind) => HOST_WORK.test(kind))).toEqual([]);
}

onOneOpenClCard('two cards on one device', ([real]) => {
  // They share its queues and its context. Oclgrind bears that only if its calls take turns.
  test('may copy at the same time', async () => {
    const cards = [real, ...withSlabs([real], 2048)];
    const words = Uint32Array.from({ length: 4096 }, (_, n) => Math.imul(n, 0x9e3779b1));
    const arrays = cards.map((card) => keep(new VirtualMultiArray(u32, 4096, { cards: [card] })));
    const roundTrips = async (array) => {
      for (let round = 0; round < 500; round++) {
        await array.writeAsync(0, words);
        const found = await array.readAsync(0, words.length);
        expect(Buffer.from(found.bytes).equals(new Uint8Array(words.buffer))).toBe(true);
      }
    };
    await Promise.all(arrays.map(roundTrips));
  });
});

onOneOpenClCard('between cards', ([real]) => {
  const [narrow] = withSlabs([real], 48 * 1024);
  const [tiny] = withSlabs([real], 2048);

  const ANY_CARDS = [[real], [narrow], [real, real], [narrow, real, narrow]];

  function randomPlacement(random, choices = ANY_CARDS, pageSizes = [1, 32, 33, 1000]) {
    const cards = random.pick(choices);
    const memMult = cards.map(() => 1 + random.below(3));
    return { cards, memMult, pageSize: random.pick(pageSizes) };
  }

  test('copyFrom moves any range between any placements', async () => {
    const random = seededRandom(SEED);
    for (let round = 0; round < ROUNDS; round++) {
      const size = random.pick(isSmall ? [48] : [1, 4, 6, 48]);
      const length = Math.ceil(150_000 / size);
      const codec = bytes(size);
      const [from, to] = [0, 1].map(() => randomFillSync(new Uint8Array(length * size)));
      const placements = [
        randomPlacement(random),
        randomPlacement(random, [[real, real], [real, host], [host]]),
      ];
      if (random() < 0.5) placements.reverse();
      const [source, target] = [from, to].map((data, n) =>
        keep(VirtualMultiArray.from(codec, new Records(codec, data), placements[n])),
      );
      const count = Math.ceil(length * (0.5 + 0.4 * random()));
      const [start, at] = [0, 1].map(() => random.below(length - count));
      const given = { size, start, at, count, round };

      await expectNoHostWork(() => target.copyFrom(source, { start, count, to: at }));
      to.set(from.subarray(start * size, (start + count) * size), at * size);
      expectContents(target, to, given);

      await source.copyFrom(source, { start, count, to: at });
      from.copyWithin(at * size, start * size, (start + count) * size);
      expectContents(source, from, given);
    }
  });

  test('a card that is listed twice passes elements through the host', async () => {
    const [first, second] = [
      [1, 0],
      [0, 1],
    ].map((memMult) => keep(new VirtualMultiArray(u32, 20_000, { cards: [real, real], memMult })));
    first.fill(7);
    const kinds = await commandsOf(() => second.copyFrom(first));
    expect(kinds.filter((kind) => kind !== 'continueIf')).toEqual(['relay']);
    expectContents(second, new Uint32Array(20_000).fill(7));
  });

  testPlan('so do its groups', async () => {
    const array = keep(VirtualMultiArray.from(u8, range(99), { cards: [real, real], pageSize: 8 }));
    const kinds = await commandsOf(async () => expect(await array.countDistinct()).toBe(99));
    expect(kinds.filter((kind) => /^(relay|copy)/.test(kind))).toEqual(['relay']);
  });

  testPlan('cards wait for each other only where one needs what another has made', async () => {
    const [array, y] = [32, 50].map((pageSize) =>
      keep(new VirtualMultiArray(u32, 200, { cards: [real, real], pageSize })),
    );
    for (const [call, stages] of [
      [() => array.count(), 0],
      [() => array.transform('x = y;', { inputs: { y } }), 1],
      [() => array.scan(), 2],
      [() => array.sort(), 2],
      [async () => keep(await cellOffsets(array, { cells: 9 })), 3],
    ]) {
      expect([String(call), (await stagesOf(call)).length]).toEqual([String(call), stages]);
    }
  });

  test('an array that is its own input is collected before it changes', async () => {
    const values = range(40, (n) => new Uint8Array(9000).fill(n));
    const array = keep(
      VirtualMultiArray.from(bytes(9000), values, { cards: [narrow, narrow], pageSize: 1 }),
    );
    await array.transform('x[0] = 7; x[1] = old[0] + 1;', { inputs: { old: array } });
    expect([...array].map((it) => [it[0], it[1]])).toEqual(range(40, (n) => [7, n + 1]));
  });

  /** Runs `check` on placements with buffers of 2 KiB, of which the first lies on several cards. */
  async function forEachPair(seed, check) {
    const random = seededRandom(SEED + seed);
    const several = [
      [tiny, tiny],
      [tiny, real, tiny],
    ];
    for (let round = 0; round < ROUNDS / 2; round++) {
      const other = randomPlacement(random, [...several, [tiny], [real, host]]);
      await check(random, randomPlacement(random, several, [1, 32, 33]), other);
    }
  }

  test('sort is stable over several runs on each card', () =>
    forEachPair(1, async (random, placement) => {
      const Item = struct({ key: u8, origin: u32, rest: bytes(8) });
      const distinct = random.pick([1, 3, 256]);
      const items = range(isSmall ? 200 : 1100, (origin) => {
        return { key: random.below(distinct), origin, rest: new Uint8Array(8).fill(origin) };
      });
      const array = keep(VirtualMultiArray.from(Item, items, placement));
      const start = random.below(50);
      await expectNoHostWork(() => array.sort({ by: 'key', descending: true, start }));
      const sorted = [
        ...items.slice(0, start),
        ...items.slice(start).sort((a, b) => b.key - a.key),
      ];
      expectContents(array, Records.from(Item, sorted).bytes, { distinct, start });
    }));

  test('cellOffsets adds up the shards, and sees disorder between two pages', () =>
    forEachPair(2, async (random, placement, other) => {
      const cells = 1300;
      const ids = Uint32Array.from(range(1500, () => random.below(cells + 9))).sort();
      const sorted = keep(VirtualMultiArray.from(u32, ids, placement));
      const into = keep(new VirtualMultiArray(u32, cells + 1, other));
      await expectNoHostWork(() => cellOffsets(sorted, { cells, into }));
      const expected = Uint32Array.from({ length: cells + 1 }, (_, cell) => {
        return ids.findLastIndex((id) => id < cell) + 1;
      });
      expectContents(into, expected);

      // Each shard by itself is still in order, where that page lies on another than the one before.
      const first = placement.pageSize * (10 + random.below(30));
      sorted.set(first, ids[first - 1] - 1);
      await expect(cellOffsets(sorted, { cells, into })).rejects.toEqual(coded('INVALID_ARG'));
      expectContents(into, expected);
    }));

  test('transform collects inputs and tables', () =>
    forEachPair(3, async (random, placement, other) => {
      const [inputs, table] = [0, 1].map(() => randomFillSync(new Uint32Array(1200)));
      const array = keep(new VirtualMultiArray(u32, inputs.length, placement));
      const [a, t] = [inputs, table].map((it) => keep(VirtualMultiArray.from(u32, it, other)));
      const start = random.below(100);
      const options = { start, inputs: { a }, tables: { t } };
      await expectNoHostWork(() => array.transform('x = a + t(a % 1200);', options));
      expectContents(
        array,
        inputs.map((it, i) => (i < start ? 0 : it + table[it % 1200])),
      );
    }));

  // In elements of 9 bytes the field takes every alignment, and shares words with its neighbours.
  test('addMany adds to an unaligned field, whichever card has it', () =>
    forEachPair(4, async (random, placement) => {
      const Packed = struct({ tag: u8, total: u64 }, { packed: true });
      const rows = range(150, (tag) => ({ tag, total: 2n ** 64n - 1n }));
      const array = keep(VirtualMultiArray.from(Packed, rows, placement));
      const indices = range(isSmall ? 300 : 5000, () =>
        random.below(random.pick([4, rows.length])),
      );
      const deltas = randomFillSync(new BigUint64Array(indices.length));
      await array.addMany(indices, deltas, { field: 'total' });
      indices.forEach((i, n) => (rows[i].total = BigInt.asUintN(64, rows[i].total + deltas[n])));
      expect([...array]).toEqual(rows);
    }));

  test('addMany reaches a card that only the last of many indices lies on', async () => {
    const array = keep(new VirtualMultiArray(u32, 2, { cards: [real, real], pageSize: 1 }));
    await array.addMany(new Uint32Array(40_000).fill(1, -1), 1);
    expect([...array]).toEqual([39_999, 1]);
  });
});
