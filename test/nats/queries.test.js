// A remote table's queries give what one table gives.
const { setTimeout: sleep } = require('node:timers/promises');
const { VirtualTable } = require('../../dist');
const { coded, range, seededRandom } = require('../support/helpers');
const { SEED } = require('../support/seed');
const { describeWithNats, SHORT_TIMEOUT, until } = require('./servers');
const { allRows, cards, user, User, watchTables, withServer } = require('./tables');

const random = seededRandom(SEED);
const ODD_SCORES = [null, null, NaN, 0, -0, Infinity];
const rows = range(900, (n) =>
  user(n * 7919, {
    views: random.below(2 ** 32),
    balance: BigInt(random.below(2 ** 30) - 2 ** 29) * 2n ** 24n + BigInt(n),
    town: random.pick(['Ulm', 'Ulmen', 'ulm', '', '\uffff', '😀', `t${random.below(150)}`]),
    plan: random.pick(['pro', 'free', 'basic']),
    score: n < 30 ? random.pick(ODD_SCORES) : n % 9 === 0 ? null : 1e9 + random.below(50) / 8,
    taste: Float32Array.from(range(3, () => random() - 0.5)),
  }),
);
const ordinary = { id: { gte: 30n * 7919n } };
const nothing = { town: 'none' };
const everyKind = (field) =>
  Object.fromEntries(
    ['count', 'sum', 'mean', 'min', 'max', 'stddev'].map((kind) => [kind, { [kind]: field }]),
  );
const vectors = range(700, () => Float32Array.from(range(3, random)));
const valuesOf = (list) => list.map(({ value }) => value + 0);

const QUERIES = {
  count: (table) => Promise.all([table.count(), table.count({ score: { in: [NaN, -0, null] } })]),
  sum: (table) =>
    Promise.all([
      ...['views', 'balance', 'score'].map((field) => table.sum({ field })),
      table.sum({ field: 'views', bigint: true }),
      table.sum({ field: 'score', where: ordinary }),
    ]),
  'min and max': async (table) => [
    await table.min({ field: 'balance' }),
    await table.max({ field: 'balance', where: { plan: 'pro' } }),
    await table.max({ field: 'views', where: nothing }),
    valuesOf([await table.min({ field: 'score' })]),
  ],
  topK: async (table) => [
    await table.topK(800, { field: 'balance' }),
    await table.topK(3, { field: 'balance', smallest: true }),
    valuesOf(await table.topK(20, { field: 'score' })),
  ],
  nearest: (table) =>
    Promise.all(
      ['euclidean', 'dot'].map((metric) =>
        table.nearest([1, 2, 3], { field: 'taste', metric, where: { plan: 'pro' } }),
      ),
    ),
  nearestMany: async (table) =>
    (await table.nearestMany(vectors, { field: 'taste', k: 2 })).map(valuesOf),
  groupBy: (table) =>
    Promise.all([
      table.groupBy('town', { n: 'count', ...everyKind('score') }),
      table.groupBy(['plan', { field: 'views', width: 2 ** 28, as: 'p0' }], everyKind('balance')),
      table.groupBy('score', everyKind('views'), { descending: true }),
      table.groupBy('town', { n: 'count' }, { descending: true, limit: 4 }),
      table.groupBy('town', { n: 'count' }, { orderBy: 'n', limit: 30 }),
      table.groupBy('town', { top: { max: 'score' } }, { orderBy: 'top', descending: true }),
      table.groupBy([], everyKind('score'), { where: ordinary }),
      table.groupBy([], everyKind('views'), { where: nothing }),
      table.groupBy('plan', { n: 'count' }, { where: nothing }),
    ]).then((results) => results.map((records) => records.toArray())),
  select: (table) =>
    Promise.all([
      table.select(),
      table.select({ descending: true, offset: 5, limit: 5 }),
      table.select({ orderBy: 'score', offset: 400, limit: 600 }),
      table.select({ orderBy: 'score', descending: true, where: { plan: 'free' }, limit: 1000 }),
      table.select({ offset: 2000 }),
    ]).then((results) => results.map(({ records }) => records.toArray())),
};

/** `actual`, with each fraction that is within rounding of the expected one replaced by that. */
function rounded(actual, expected, name) {
  if (typeof actual === 'number' && typeof expected === 'number') {
    const isExact =
      !['mean', 'stddev'].includes(name) && [actual, expected].every(Number.isSafeInteger);
    return !isExact && Math.abs(actual - expected) <= 1e-6 * Math.abs(expected) ? expected : actual;
  }
  if (Array.isArray(actual)) return actual.map((it, i) => rounded(it, expected?.[i]));
  if (typeof actual !== 'object' || actual === null || ArrayBuffer.isView(actual)) return actual;
  return Object.fromEntries(
    Object.entries(actual).map(([key, it]) => [key, rounded(it, expected?.[key], key)]),
  );
}

describeWithNats("a remote table's queries", () => {
  const newTable = withServer();

  test.each([1, 3])('equal those of one table, over %d shards', async (shards) => {
    const remote = await newTable({ shards }).start({ timeout: 120_000 });
    const local = new VirtualTable(User, { key: 'id', cards });
    await Promise.all([remote.setManyAsync(rows), local.setManyAsync(rows)]);
    for (const [name, ask] of Object.entries(QUERIES)) {
      const expected = await ask(local);
      expect({ [name]: rounded(await ask(remote), expected) }).toEqual({ [name]: expected });
    }
    local.close();
  });

  test('refuse a sum that overflows only when the shards are added up', async () => {
    const users = await newTable({ shards: 4 }).start();
    await users.setManyAsync(range(20, (id) => user(id, { balance: 2n ** 59n })));
    const summing = users.groupBy([], { total: { sum: 'balance' } });
    await expect(summing).rejects.toEqual(coded('OUT_OF_RANGE', /'total'/));
    expect(await users.sum({ field: 'balance' })).toBe(20n * 2n ** 59n);
  });

  test('name the column whose sum overflows in one shard', async () => {
    const users = await newTable({ shards: 2 }).start();
    await users.setManyAsync(range(20, (id) => user(id, { balance: 2n ** 62n })));
    const summing = users.groupBy([], { p0: 'count', total: { sum: 'balance' } });
    await expect(summing).rejects.toEqual(coded('OUT_OF_RANGE', /'total'/));
  });

  test('give equal values as their mean, with no deviation', async () => {
    const users = await newTable({ shards: 3 }).start();
    const balance = 1_700_000_000_000_000_000n;
    const rowOf = (id) => user(id, { views: 5, balance, town: `t${id % 100}` });
    await users.setManyAsync(range(1300, rowOf));
    const aggregates = { mean: { mean: 'views' }, spread: { stddev: 'balance' } };
    const groups = (await users.groupBy('town', aggregates)).toArray();
    expect(new Set(groups.map(({ mean, spread }) => `${mean} ${spread}`))).toEqual(
      new Set(['5 0']),
    );
  });

  test('are waited for, also past the timeout, and not begun again', async () => {
    const table = newTable();
    const users = await table.start({ timeout: SHORT_TIMEOUT });
    const request = jest.spyOn(table.connection, 'request');
    // A request that is sent again, as on a machine that stalls, is the same object.
    const sentTo = (kind) =>
      new Set(request.mock.calls.filter(([to]) => to.includes(kind)).map(([, message]) => message));
    jest
      .spyOn(VirtualTable.prototype, 'count')
      .mockImplementation(() => sleep(SHORT_TIMEOUT + 500, 5));
    expect(await users.count()).toBe(5);
    expect(sentTo('.ask.').size).toBe(1);
    expect(sentTo('.cursor.').size).toBeGreaterThanOrEqual(3);
  });

  test('stop on the holder when their signal aborts', async () => {
    const users = await newTable().start();
    const count = jest.spyOn(VirtualTable.prototype, 'count');
    count.mockImplementation((_, { signal }) => sleep(60_000, 0, { signal }));
    const controller = new AbortController();
    const counting = users.count({}, { signal: controller.signal });
    await until(() => count.mock.calls.length > 0);
    controller.abort();
    await expect(counting).rejects.toBe(controller.signal.reason);
    await until(() => count.mock.calls[0][1].signal.aborted);
  });

  test('stop on the other shards when one fails', async () => {
    const users = await newTable({ shards: 2 }).start();
    const count = jest.spyOn(VirtualTable.prototype, 'count');
    count.mockImplementation((_, { signal }) => sleep(60_000, 0, { signal }));
    count.mockRejectedValueOnce(new Error('This shard fails'));
    await expect(users.count()).rejects.toThrow('This shard fails');
    await until(() => count.mock.calls[1]?.[1].signal.aborted, 10_000);
  });

  test('begin again on another holder when theirs goes', async () => {
    const table = newTable();
    const users = await table.start();
    await users.setAsync(user(1));
    const count = jest.spyOn(VirtualTable.prototype, 'count');
    count.mockImplementationOnce((_, { signal }) => sleep(60_000, 0, { signal }));
    const counting = users.count();
    await until(() => count.mock.calls.length > 0);
    await table.serve();
    await table.holders[0].close();
    expect(await counting).toBe(1);
  });

  test('give the chunks of one instant, or fail', async () => {
    const tables = watchTables();
    const table = newTable({ shards: 2 });
    const users = await table.start();
    await users.setManyAsync(rows);
    let seen = 0;
    for await (const records of users.chunks()) {
      if (seen === 0) await users.deleteWhere({});
      seen += records.length;
    }
    expect([seen, await allRows(users)]).toEqual([rows.length, []]);

    await users.setManyAsync(rows);
    const chunks = users.chunks()[Symbol.asyncIterator]();
    await chunks.next();
    await table.holders[0].close();
    await expect(chunks.next()).rejects.toEqual(coded('UNAVAILABLE', /Shard 0 .* lost the holder/));
    await until(() => tables().every((it) => it.closed || it.stats().pendingCalls === 0));
  });
});
