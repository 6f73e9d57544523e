// Cards that fail, are full, or are busy.
const { closing, coded, deviceFailure, range } = require('../support/helpers');
const { failCalls, inspectCard, lose, mend, miscompile, rig, vma } = require('../support/rig');
const { host, isLong, mainCard, onOneOpenClCard } = require('../support/setups');
const { rowsIn } = require('./model');
const { keysFrom, Row, rowsFrom, versionsOf } = require('./tables');

const { VirtualMultiArray, VirtualTable } = vma;
const keep = closing();
const tableOn = (cards, options) => keep(new VirtualTable(Row, { key: 'id', cards, ...options }));

onOneOpenClCard('a write that fails at any device call', ([real]) => {
  const KEYS = 700;
  const within = (first, end, version) => (n) => (n >= first && n < end ? version : undefined);
  // The table has the keys below 400, in version 1. Each write says what it makes of a key.
  const writes = {
    'setMany that grows': [(it) => it.setMany(rowsFrom(300, 400, 2)), within(300, 700, 2)],
    deleteMany: [(it) => it.deleteMany(keysFrom(50, 200)), within(50, 250, 0)],
    'mixed batch': [
      async (it) => {
        const calls = [it.deleteManyAsync(keysFrom(0, 5)), it.setManyAsync(rowsFrom(398, 5, 2))];
        await Promise.allSettled(calls);
        await Promise.all(calls);
      },
      (n) => (n < 5 ? 0 : within(398, 403, 2)(n)),
    ],
  };
  let card;
  beforeAll(() => (card = rig(real, { maxBufferBytes: 8192 })));

  test.each(Object.keys(writes))('%s leaves each key its old row or its new one', async (name) => {
    const [write, versionAfter] = writes[name];
    let failures = 0;
    for (let after = 0, isDone = false; !isDone; after += isLong ? 1 : 1 + (after % 2)) {
      const table = tableOn([card]);
      table.setMany(rowsFrom(0, 400));
      const before = inspectCard(card).failures;
      // A second failure hits the repair.
      failCalls(card, { after, count: 1 + (after % 3), atTheWait: after % 4 < 2 });
      const error = await Promise.resolve(table)
        .then(write)
        .then(
          () => undefined,
          (reason) => reason,
        );
      mend(card);
      isDone = inspectCard(card).failures === before;
      if (error) expect([error, ++failures]).toEqual([deviceFailure(), failures]);

      const versions = versionsOf(table, keysFrom(0, KEYS));
      const isRight = (version, n) => {
        const old = Number(n < 400);
        return version === (versionAfter(n) ?? old) || (error && version === old);
      };
      expect({ after, wrong: versions.findIndex((...it) => !isRight(...it)) }).toEqual({
        after,
        wrong: -1,
      });
      const ids = (await rowsIn(table.chunks())).map(({ id }) => Number(id));
      const present = range(KEYS).filter((n) => versions[n] > 0);
      expect([table.size, ids.sort((a, b) => a - b)]).toEqual([present.length, present]);
      table.close();
    }
    expect(failures).toBeGreaterThan(4);
    expect(inspectCard(card).allocatedBytes).toBe(0);
  });

  test('is not tried again if the driver calls it a lack of memory', async () => {
    const keys = [...keysFrom(0, 20)];
    const errors = [];
    for (let after = 0; after < 8; after++) {
      const table = tableOn([host, card], { memMult: [1, 1], capacity: 1000 });
      table.setMany(rowsFrom(0, keys.length));
      failCalls(card, { after, lacksMemory: true });
      const outcomes = await Promise.allSettled(
        keys.map((key) => table.updateAsync(key, (row) => ({ ...row, hits: row.hits + 1 }))),
      );
      mend(card);
      outcomes.forEach(({ reason }, n) => {
        const mayHaveLanded = reason?.code === 'ERR_VMA_DEVICE';
        expect(mayHaveLanded ? [0, 1] : [reason ? 0 : 1]).toContain(table.get(keys[n]).hits);
        errors.push(reason?.code);
      });
      table.close();
    }
    expect(errors).toContain('ERR_VMA_DEVICE');
  });

  test('a lost card spares the keys of the others', () => {
    const table = tableOn([card, host], { memMult: [1, 1] });
    table.setMany(rowsFrom(0, 60));
    lose(card);
    const outcomes = range(60, (n) => {
      try {
        table.set(rowsFrom(n, 1, 2).get(0));
        return table.get(BigInt(n)).version;
      } catch (error) {
        return error.code;
      }
    });
    mend(card);
    expect(new Set(outcomes)).toEqual(new Set([2, 'ERR_VMA_DEVICE']));
    expect(versionsOf(table, keysFrom(0, 60))).toEqual(outcomes.map((it) => (it === 2 ? 2 : 1)));
  });

  (isLong ? test : test.skip)('kernels that the driver gets wrong are refused', () => {
    const faulty = rig(real);
    const fault = { right: 'holder <= position', wrong: 'holder > position' };
    miscompile(faulty, { ...fault, alsoUnoptimized: true });
    expect(() => tableOn([faulty])).toThrow(coded('UNSUPPORTED', /the table kernels/));
    expect(inspectCard(faulty).allocatedBytes).toBe(0);
  });
});

describe.each([
  ['one card', () => [rig(mainCard, { memoryBytes: 2 ** 20 })]],
  ['the smaller of two cards', () => [host, rig(host, { memoryBytes: 2 ** 20 })]],
])('a table that fills %s', (_, makeCards) => {
  test('refuses a batch whole, keeps every row, and works on after a delete', async () => {
    const cards = makeCards();
    const table = tableOn(cards, { memMult: cards.map(() => 1) });
    const full = coded('OUT_OF_MEMORY', /^The table doesn't fit/);
    let size = 0;
    for (let step = 4096; step >= 1; step /= 8) {
      try {
        for (; ; size += step) table.setMany(rowsFrom(size, step));
      } catch (error) {
        expect(error).toEqual(full);
      }
    }
    expect(size * Row.size).toBeGreaterThan(0.55 * 2 ** 20 * cards.length);

    expect(() => table.setMany(rowsFrom(size - 500, 1000, 2))).toThrow(full);
    await expect(table.addMany(keysFrom(size - 5, 50), 1, { field: 'hits' })).rejects.toEqual(full);
    const source = keep(VirtualMultiArray.from(Row, rowsFrom(0, 600_000, 2), { cards: [host] }));
    await expect(table.setManyAsync(source)).rejects.toEqual(full);
    const expected = range(size + 500, (n) => Number(n < size));
    expect([table.size, versionsOf(table, keysFrom(0, size + 500))]).toEqual([size, expected]);

    // Rows that it has already need no room, also beside one that does.
    table.setMany(rowsFrom(0, size, 3));
    const [known, unknown] = [0, size].map((n) => table.setAsync(rowsFrom(n, 1, 4).get(0)));
    await Promise.all([known, expect(unknown).rejects.toEqual(full)]);
    expect(versionsOf(table, keysFrom(0, 2))).toEqual([4, 3]);

    await expect(table.setManyAsync(rowsFrom(size - 1, 40, 6))).rejects.toEqual(full);
    expect(table.get(BigInt(size - 1)).version).toBe(3);

    // The calls of one turn fare as they would one by one.
    const newKey = BigInt(size);
    const outcomes = await Promise.allSettled([
      table.setAsync(rowsFrom(size, 1).get(0)),
      table.hasAsync(newKey),
      table.deleteManyAsync(keysFrom(2000, 100)),
      table.setAsync(rowsFrom(size, 1).get(0)),
      table.setManyAsync(rowsFrom(size + 1, 500)),
      table.deleteAsync(newKey),
    ]);
    expect(outcomes.map(({ value, reason }) => reason ?? value)).toEqual([
      full,
      false,
      100,
      undefined,
      full,
      true,
    ]);

    expect(table.deleteMany(keysFrom(0, 2000))).toBe(2000);
    table.setMany(rowsFrom(size, 500, 5));
    expect(versionsOf(table, keysFrom(size - 1, 3))).toEqual([3, 5, 5]);
  });
});

onOneOpenClCard('a table that has filled its card', ([real]) => {
  test('has left room for the kernels of deleteWhere', async () => {
    const table = tableOn([rig(real, { memoryBytes: 2 ** 22, hasVram: isLong })]);
    for (let step = 4096; step >= 1; step /= 8) {
      expect(() => {
        for (;;) table.setMany(rowsFrom(table.size, step));
      }).toThrow(coded('OUT_OF_MEMORY'));
    }
    const { size } = table;
    expect(await table.deleteWhere({ id: { gte: 10n } })).toBe(size - 10);
    expect(versionsOf(table, keysFrom(9, 2))).toEqual([1, 0]);
  });
});

onOneOpenClCard('a lookup', ([real]) => {
  test('through a waiting kernel sees every write, also as the table grows', async () => {
    const card = rig(real, { waits: true });
    const table = tableOn([card], { lowLatency: true });
    for (const count of [3, 3000]) {
      table.setMany(rowsFrom(0, count, count));
      table.deleteAsync(1n);
      const answers = [table.get(2n).version, table.get(1n), table.has(0n), table.has(9999n)];
      expect(answers).toEqual([count, undefined, true, false]);
      expect(await table.getAsync(0n)).toEqual(rowsFrom(0, 1, count).get(0));
    }
    // On a busy machine, the waiting kernel may be late for some.
    let lookups = 0;
    let calls;
    do {
      ({ calls } = inspectCard(card));
      expect(table.get(BigInt(2 + (lookups % 2000))).version).toBe(3000);
    } while (inspectCard(card).calls > calls && ++lookups < 20_000);
    expect(lookups).toBeLessThan(20_000);
  });
});

describe.each([false, true])('with shared: %s, a lookup', (shared) => {
  test('waits neither for a query, nor for the write of another key behind it', async () => {
    // The host's queries fetch their blocks over the slow link, and lookups don't.
    const table = tableOn([rig(host, { bytesPerSecond: 4e6 })], { shared });
    table.setMany(rowsFrom(0, 40_000));
    const ended = [];
    const note = (name, promise) => promise.then((result) => ended.push(name) && result);
    const counting = note('count', table.count({ version: 1 }));
    const writing = note('set', table.setAsync(rowsFrom(7, 1, 2).get(0)));
    await new Promise(setImmediate);
    expect((await note('other key', table.getAsync(8n))).version).toBe(1);
    expect(table.get(9n).version).toBe(1);
    expect((await note('same key', table.getAsync(7n))).version).toBe(2);
    expect([await counting, await writing]).toEqual([40_000, undefined]);
    expect(ended.slice(0, 2)).toEqual(['other key', 'count']);
  });
});

test("an array's rows need no room where a write that is not awaited has their keys", async () => {
  const rows = rowsFrom(0, 600_000);
  const array = keep(VirtualMultiArray.from(Row, rows, { cards: [host] }));
  const card = rig(host, { hasVram: true, memoryBytes: 36 * 2 ** 20, latencyMicros: 2000 });
  const table = tableOn([card]);
  await Promise.all([table.setManyAsync(rows), table.setManyAsync(array)]);
  expect(table.size).toBe(rows.length);
});
