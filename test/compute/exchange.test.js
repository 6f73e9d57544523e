// Work on ranges that are long enough to pass from card to card by DMA, against plain JavaScript.
const { randomFillSync } = require('node:crypto');
const { closing, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { REPLAY, SEED } = require('../support/seed');
const { host, isLong, isSmall, onOneOpenClCard, withSlabs } = require('../support/setups');
const { loadAddon } = require('../../dist/native');

const { VirtualMultiArray, Records, bytes } = vma;
const keep = closing();
const ROUNDS = isLong ? 40 : isSmall ? 2 : 10;
const HOST_WORK = /OnHost$|^mergeRuns$|^(read|write)Elements$/;

const contentsOf = (array) => Buffer.from(array.read(0, array.length).bytes);

function expectContents(array, expected, given) {
  const isRight = contentsOf(array).equals(new Uint8Array(expected.buffer));
  expect({ isRight, given, REPLAY }).toEqual({ isRight: true, given, REPLAY });
}

/** The kinds of command in the jobs that `call` runs. */
async function commandsOf(call) {
  const spy = jest.spyOn(loadAddon(), 'runJob');
  try {
    await call();
    const lists = spy.mock.calls.flatMap(([description]) => description.stages.flat());
    return [...new Set(lists.flatMap(({ commands }) => commands.map(({ kind }) => kind)))];
  } finally {
    spy.mockRestore();
  }
}

async function expectNoHostWork(call) {
  const kinds = await commandsOf(call);
  expect(kinds).not.toEqual([]);
  expect(kinds.filter((kind) => HOST_WORK.test(kind))).toEqual([]);
}

onOneOpenClCard('between cards', ([real]) => {
  const [narrow] = withSlabs([real], 48 * 1024);

  function randomPlacement(
    random,
    choices = [[real], [narrow], [real, real], [narrow, real, narrow]],
  ) {
    const cards = random.pick(choices);
    const memMult = cards.map(() => 1 + random.below(3));
    return { cards, memMult, pageSize: random.pick([1, 32, 33, 1000]) };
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
    ].map((memMult) =>
      keep(new VirtualMultiArray(vma.u32, 20_000, { cards: [real, real], memMult })),
    );
    first.fill(7);
    expect(await commandsOf(() => second.copyFrom(first))).toEqual(['relay']);
    expectContents(second, new Uint32Array(20_000).fill(7));
  });
});
