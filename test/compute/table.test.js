// The table's kernels, beside a Map. test/table/ has all else about tables.
const { closing, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { SEED } = require('../support/seed');
const { isLong, isSmall, onEverySetup, withSlabs } = require('../support/setups');
const { play, SHAPES } = require('../table/model');
const { keysFrom, Row, rowsFrom, versionsOf, withProbeMask } = require('../table/tables');

const keep = closing();
const ALL_BITS = 2n ** 64n - 1n;
const RUNS = Number(process.env.MODEL_RUNS ?? (isLong ? 2 : 1));
const turns = isSmall ? 3 : 12;

onEverySetup('a table', (cards) => {
  const isOneCard = cards.length === 1;
  const hasKernels = cards[0].kind !== 'host';

  // Each key width and each count of slabs is a program of its own, which takes PoCL seconds.
  const scenarios = [
    { title: 'with 64-bit keys', shape: 'u64', queries: !isSmall },
    { title: 'in tiny slabs, with nothing aligned', shape: 'text', slabBytes: 4096 },
    { title: 'whose keys all collide', shape: 'u64', probeMask: 0n, shared: true, isRun: !isSmall },
    { title: 'with keys of one byte, and four probes', shape: 'i8', probeMask: 3n << 62n },
    { title: 'with keys of 256 bytes', shape: 'bytes', isRun: isLong || !hasKernels },
  ].filter(({ isRun = true }, n) => isRun && (isOneCard || isLong || n < (isSmall ? 0 : 2)));

  for (const { title, shape: name, probeMask = ALL_BITS, slabBytes, ...rest } of scenarios) {
    test(`${title} answers as a Map does`, async () => {
      const shape = SHAPES[name];
      const { shared = false, queries = isLong || !hasKernels } = rest;
      const options = { key: 'id', cards: slabBytes ? withSlabs(cards, slabBytes) : cards, shared };
      for (const run of range(RUNS)) {
        const table = keep(withProbeMask(probeMask, shape.codec, options));
        await play(table, SEED + run, { shape, turns, queries });
      }
    });
  }

  const many = isSmall ? 300 : isLong && isOneCard ? 300_000 : 40_000;

  test('keeps the last of a batch that has one key again and again, and adds up all', async () => {
    const times = isLong ? 2 ** 20 : many;
    const table = keep(new vma.VirtualTable(Row, { key: 'id', cards }));
    const words = new Uint32Array(8 * times);
    for (let n = 0; n < times; n++) words[8 * n + 3] = n;
    table.setMany(new vma.Records(Row, words));
    expect([table.size, table.get(0n).hits]).toEqual([1, times - 1]);
    await table.addMany(new BigUint64Array(times), 2, { field: 'hits' });
    expect([table.size, table.get(0n).hits]).toEqual([1, 3 * times - 1]);
    expect(table.stats().capacity).toBeLessThan(10_000);
    expect([table.deleteMany(new BigUint64Array(times)), table.size]).toEqual([1, 0]);
  });

  test('loses no row of long batches, as it grows, is emptied and is filled again', () => {
    const table = keep(new vma.VirtualTable(Row, { key: 'id', cards }));
    const expectVersions = (versionAt) => {
      const versions = versionsOf(table, keysFrom(0, 2 * many));
      expect(versions.findIndex((version, n) => version !== versionAt(n))).toBe(-1);
    };
    const pinned = table.allocate(many);
    pinned.bytes.set(rowsFrom(many / 2, many, 2).bytes);
    table.setMany(rowsFrom(0, many));
    table.setMany(pinned);
    expect(table.deleteMany(keysFrom(many / 4, many / 2))).toBe(many / 2);
    expectVersions((n) => (n < many / 4 ? 1 : n >= 0.75 * many && n < 1.5 * many ? 2 : 0));

    expect(table.deleteMany(keysFrom(0, 2 * many))).toBe(many);
    expectVersions(() => 0);
    table.setMany(rowsFrom(many, many, 3));
    expectVersions((n) => (n < many ? 0 : 3));
    const { records } = table.getMany(keysFrom(many, many), pinned);
    expect(Buffer.compare(records.bytes, rowsFrom(many, many, 3).bytes)).toBe(0);
  });
});
