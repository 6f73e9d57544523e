// Lengths, page sizes and element sizes at their edges, and where the elements land.
const { randomFillSync } = require('node:crypto');
const { closing, coded, range, seededRandom } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const { host, isLong, mainCard, onEverySetup, withSlabs } = require('../support/setups');
const { testIf } = require('../support/system');

const { VirtualMultiArray, Records, bytes, f64, u8, u32 } = vma;
const keep = closing();

const randomRecords = (codec, length) =>
  new Records(codec, randomFillSync(new Uint8Array(length * codec.size)));
const expectSame = (actual, expected) => expect(Buffer.compare(actual, expected)).toBe(0);

onEverySetup('geometry', (cards) => {
  test('an empty array answers every call that names no element', async () => {
    const array = keep(new VirtualMultiArray(f64, 0, { cards }));
    array.write(0, []);
    array.fill(1);
    array.flush();
    array.setMany([], []);
    expect([...array, ...array.read(0, 0), ...array.getMany([])]).toEqual([]);
    expect(array.mappedReadWrite(0, 0, (view) => view.length)).toBe(0);
    for await (const chunk of array.chunks()) expect(chunk).toBeUndefined();
    expect(() => array.get(0)).toThrow(coded('OUT_OF_RANGE', /index/));
  });

  test.each([
    ['a last partial page', u32, 1001, { pageSize: 100, activePages: 2 }],
    ['one-element pages', u32, 300, { pageSize: 1, activePages: 3 }],
    ['a prime page size', f64, 5000, { pageSize: 257, activePages: 1 }],
    ['a page longer than the array', u32, 10, { pageSize: 1e6 }],
    ['1-byte elements', u8, 70_001, { cacheBytes: 1000 }],
    ['512 KiB elements', bytes(512 * 1024), 7, { cacheBytes: 2 ** 20 }],
    ['a cache larger than the array', f64, 3000, { cacheBytes: 2 ** 30 }],
  ])('%s', (_, codec, length, options) => {
    const array = keep(new VirtualMultiArray(codec, length, { cards, ...options }));
    expectSame(array.read(0, length).bytes, new Uint8Array(array.byteLength));
    const source = codec === f64 ? Records.from(f64, range(length)) : randomRecords(codec, length);
    for (let i = 0; i < length; i++) array.set(i, source.get(i));
    expectSame(array.read(0, length).bytes, source.bytes);
    expectSame(Records.from(codec, array).bytes, source.bytes);
    expectSame(array.getMany(range(length)).bytes, source.bytes);
  });

  test.each(['pinned', 'ordinary'])(
    'large ranges in %s memory cross slabs and channels',
    (kind) => {
      const length = 5_000_003;
      const memMult = cards.map((_, n) => 3 - n);
      const options = { cards: withSlabs(cards, 3 * 2 ** 20), memMult, pageSize: 1031 };
      const array = keep(new VirtualMultiArray(u32, length, options));
      const make = () => (kind === 'pinned' ? array.allocate(length) : new Records(u32, length));
      const [source, into] = [make(), make()];
      randomFillSync(source.subarray(77, length - 5).bytes);
      array.write(77, source.subarray(77, length - 5));
      expectSame(array.read(0, length, into).bytes, source.bytes);

      const random = seededRandom(SEED);
      const indices = Uint32Array.from({ length: 600_000 }, () => random.below(length));
      const words = source.as(Uint32Array);
      const expected = indices.map((index) => words[index]);
      expectSame(array.getMany(indices, into).bytes, new Uint8Array(expected.buffer));
      indices.forEach((index, i) => (words[index] = expected[i] = i));
      array.setMany(indices, expected);
      expectSame(array.read(0, length).bytes, source.bytes);
    },
  );

  test('scattered dirty pages all reach the cards', () => {
    const array = keep(
      new VirtualMultiArray(u32, 200_003, { cards, pageSize: 13, cacheBytes: 1e5 }),
    );
    const expected = new Uint32Array(array.length);
    const random = seededRandom(SEED);
    for (let i = 0; i < 6000; i++) {
      const index = i % 100 === 0 ? array.length - 1 : random.below(array.length);
      array.set(index, (expected[index] = i));
    }
    expectSame(array.read(0, array.length).bytes, new Uint8Array(expected.buffer));
  });
});

describe('past 2^32 elements', () => {
  const length = 2 ** 32 + 1000;
  const hasRoom = new vma.GraphicsCardSupplyDepot().freeBytes(mainCard) > 1.5 * length;

  testIf(isLong && hasRoom)('every kind of call reaches the right element', async () => {
    const array = keep(new VirtualMultiArray(u8, length, { cards: [mainCard], pageSize: 1 }));
    const indices = [5, 2 ** 31 - 1, 2 ** 31 + 5, 2 ** 32 - 1, 2 ** 32 + 5, length - 1];
    indices.forEach((index, n) => array.set(index, n + 1));
    expect(indices.map((index) => array.get(index))).toEqual([1, 2, 3, 4, 5, 6]);
    expect([...array.getMany(BigInt64Array.from(indices, BigInt))]).toEqual([1, 2, 3, 4, 5, 6]);
    array.fill(9, { start: 2 ** 32 - 1, count: 2 });
    array.setMany([2 ** 32 + 1], [7]);
    expect([...array.read(2 ** 32 - 2, 5)]).toEqual([0, 9, 9, 7, 0]);

    const tail = { start: 2 ** 32 - 100 };
    expect(await array.find({ gt: 0, lt: 8 }, tail)).toEqual([2 ** 32 + 1, indices[4], length - 1]);
    expect(await array.min({ where: { gt: 0 }, ...tail })).toEqual({ index: indices[4], value: 5 });
    await array.scan({ ...tail, inclusive: true });
    expect(await array.getAsync(length - 1)).toBe(9 + 9 + 7 + 5 + 6);
    expect(array.stats().cacheBytes).toBeLessThan(2 ** 20);
  });
});

describe('placement', () => {
  const place = (memMult, pages) => {
    const options = { cards: memMult.map(() => host), memMult, pageSize: 10 };
    const array = keep(new VirtualMultiArray(u32, pages * 10, options));
    return { array, cards: range(pages, (page) => array.locate(page * 10 + 9).card).join('') };
  };

  test('pages go round the channels, and channels round the cards', () => {
    const { array, cards } = place([2, 2, 2], 8);
    expect(cards).toBe('01201201');
    expect(array.locate(75)).toEqual({ card: 1, channel: 1, page: 7 });
  });

  test('uneven counts are spread, and a card with none holds nothing', () => {
    const { array, cards } = place([4, 0, 2], 12);
    expect(cards).not.toMatch(/000|22|1/);
    expect(array.memMult).toEqual([4, 0, 2]);
    expect(array.stats().cards.map((card) => card.residentBytes)).toEqual([320, 0, 160]);
  });

  test("'vram' shares the pages out by memory", () => {
    const cards = [4, 8, 6].map((size) => rig(host, { memoryBytes: size * 2 ** 30 }));
    expect(keep(new VirtualMultiArray(u32, 10, { cards })).memMult).toEqual([2, 4, 3]);
  });

  test('an array too large is refused with the figures, and holds nothing', () => {
    const cards = [64, 8].map((size) => rig(host, { memoryBytes: size * 2 ** 20 }));
    const make = () => new VirtualMultiArray(u8, 2 ** 25, { cards, memMult: [1, 1] });
    expect(make).toThrow(coded('OUT_OF_MEMORY', /16777216 bytes needed, 7340032 free/));
    expect(cards.map((card) => inspectCard(card).calls)).toEqual([0, 0]);
  });
});
