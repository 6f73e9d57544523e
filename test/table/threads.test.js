const { once } = require('node:events');
const { join } = require('node:path');
const { Worker } = require('node:worker_threads');
const { closing, coded, range } = require('../support/helpers');
const { rig, vma } = require('../support/rig');
const { host, isLong, mainCard, onEverySetup, onOneOpenClCard } = require('../support/setups');
const { loadAddon } = require('../../dist/native');
const { tableCoreOf } = require('../../dist/table/core');
const deletion = require('../../dist/table/delete-where');
const { patience } = require('../../dist/table/rows-at-rest');
const { rowsIn } = require('./model');
const { keysFrom, Row, rowsFrom, versionsIn, versionsOf } = require('./tables');

const { struct, u32, u64, VirtualMultiArray, VirtualTable } = vma;
const keep = closing();
afterEach(() => jest.restoreAllMocks());
const sharedOn = (cards) => keep(new VirtualTable(Row, { key: 'id', cards, shared: true }));

/** Resolves when the worker has said that it runs. */
async function start(table, job, data) {
  const workerData = { handle: table.share(), job, ...data };
  const worker = new Worker(join(__dirname, 'worker.js'), { workerData });
  const ended = once(worker, 'exit');
  await once(worker, 'message');
  return { worker, ended };
}

/** Another thread's write, just before the next exchange of rows. */
function beforeNextExchange(write) {
  const addon = loadAddon();
  const { exchangeRows } = addon;
  jest.spyOn(addon, 'exchangeRows').mockImplementationOnce((...args) => {
    write();
    return exchangeRows(...args);
  });
}

onEverySetup('workers', (cards) => {
  const isRun = isLong || cards.length > 1 || cards[0] === host;
  (isRun ? test : test.skip)('write and grow at once, and lose no row and no update', async () => {
    const table = sharedOn(cards);
    table.setMany(rowsFrom(0, 2));
    const [threads, rounds, batch] = isLong ? [4, 60, 3000] : [2, 10, 700];
    const firsts = range(threads, (n) => 10 + n * rounds * batch);
    const workers = await Promise.all(
      firsts.map((first) => start(table, 'grow', { first, rounds, batch })),
    );
    await Promise.all(workers.map(({ ended }) => ended));

    const calls = threads * rounds;
    expect([table.get(0n).hits, table.get(1n).hits]).toEqual([2 * calls, calls]);
    const versions = versionsOf(table, keysFrom(10, calls * batch));
    expect(versions.findIndex((it, n) => it !== Math.floor(n / batch) % 2)).toBe(-1);
    expect(table.size).toBe(2 + (calls * batch) / 2);
  });
});

describe.each([...new Set([host, mainCard])])('on $name, beside a worker that writes', (card) => {
  test('each call sees one instant, also when that worker is terminated', async () => {
    const table = sharedOn([card]);
    const [steady, batch] = [3000, isLong ? 50_000 : 2000];
    const { worker } = await start(table, 'churn', { first: steady, batch });
    // These land among the worker's rows, and are moved when those are removed.
    for (let first = 0; first < steady; first += 100) table.setMany(rowsFrom(first, 100));
    await table.addMany([1234n], 9, { field: 'hits' });

    const sizes = new Set();
    for (let round = 0; round < (isLong ? 100 : 8) || (sizes.size < 2 && round < 2000); round++) {
      sizes.add(await table.count());
      expect(await table.max({ field: 'hits' })).toEqual({ key: 1234n, value: 9 });
      expect(new Set(versionsOf(table, keysFrom(steady, batch))).size).toBe(1);
      expect(versionsOf(table, keysFrom(steady - 200, 200))).not.toContain(0);
    }
    expect(sizes).toEqual(new Set([steady, steady + batch]));
    const versions = [];
    for await (const rows of table.chunks({ chunkSize: 999 })) versions.push(...versionsIn(rows));
    expect([sizes.has(versions.length), new Set(versions).size <= 2]).toEqual([true, true]);

    await worker.terminate();
    const [version, ...others] = new Set(versionsOf(table, keysFrom(steady, batch)));
    expect([others, table.size]).toEqual([[], steady + (version > 0 ? batch : 0)]);
    expect(await table.deleteWhere({ id: { gte: 1n } })).toBe(
      steady + (version > 0 ? batch : 0) - 1,
    );
    expect(await rowsIn(table.chunks())).toEqual([{ ...rowsFrom(0, 1).get(0) }]);
  });
});

test("a query whose thread is blocked holds up no other's write, and starts over", async () => {
  const table = sharedOn([host]);
  table.setMany(rowsFrom(0, 100));
  await table.addMany([0n, 99n, 0n], 1, { field: 'hits' });
  const gate = new Int32Array(new SharedArrayBuffer(8));
  const { ended } = await start(table, 'remove', { first: 0, batch: 50, gate });

  const query = table.max({ field: 'hits' });
  Atomics.store(gate, 0, 1);
  Atomics.notify(gate, 0);
  expect(Atomics.wait(gate, 1, 0, 30_000)).not.toBe('timed-out');
  expect(await query).toEqual({ key: 99n, value: 1 });
  await ended;
});

onEverySetup('deleteWhere', (cards) => {
  test('ends, and misses no old row, while another thread keeps adding matches', async () => {
    const table = sharedOn(cards);
    const other = keep(VirtualTable.attach(Row, table.share()));
    table.setMany(rowsFrom(0, 2000));
    table.setMany(rowsFrom(2000, 50, 2));
    const addon = loadAddon();
    const { exchangeRows } = addon;
    let added = 0;
    jest.replaceProperty(deletion.rounds, 'rows', 200);
    jest.spyOn(addon, 'exchangeRows').mockImplementation((...args) => {
      other.setMany(rowsFrom(10_000 + added, 200 * cards.length));
      added += 200 * cards.length;
      return exchangeRows(...args);
    });

    const removed = await table.deleteWhere({ version: 1 });
    expect(versionsOf(table, keysFrom(0, 2050))).toEqual(range(2050, (n) => (n < 2000 ? 0 : 2)));
    expect(table.size).toBe(2050 + added - removed);
  });
});

describe('a hold', () => {
  const { firstMillis } = patience;
  afterEach(() => {
    patience.firstMillis = firstMillis;
  });

  test('that comes late and broken does not cut another query short', async () => {
    patience.firstMillis = 1;
    const table = sharedOn([host]);
    const other = keep(VirtualTable.attach(Row, table.share()));
    table.setMany(rowsFrom(0, 100));
    const addon = loadAddon();
    // The first query is told to wait for its hold, and learns of it only in a later turn.
    jest.spyOn(addon, 'holdTable').mockImplementationOnce(() => undefined);
    const first = table.quantiles(
      range(400, (n) => n / 400),
      { field: 'id' },
    );
    other.setMany(rowsFrom(100, 49_900));
    patience.firstMillis = 60_000;
    const [second] = await Promise.all([table.quantiles([0, 1], { field: 'id' }), first]);
    expect(second).toEqual([0, 49_999]);
  });

  test('that breaks while a groupBy waits for its program leaves no job for too few rows', async () => {
    patience.firstMillis = 1;
    const table = sharedOn([rig(mainCard)]);
    const other = keep(VirtualTable.attach(Row, table.share()));
    const group = async () => [...(await table.groupBy('version', { n: 'count' }))];
    table.setMany(rowsFrom(0, 20_000));
    const first = group();
    other.setMany(rowsFrom(20_000, 10_000));
    // The count brings the new lengths, while the first query has ranges made of the old.
    await Promise.all([first, table.count()]);
    expect(await group()).toEqual([{ version: 1, n: 30_000 }]);
  });

  test.each(['closed', 'aborted'])('ends if it comes when its query is %s', async (ending) => {
    const table = sharedOn([host]);
    const other = keep(VirtualTable.attach(Row, table.share()));
    const { addon, handle } = tableCoreOf(table);
    const cancellation = new AbortController();
    // The query is told to wait for its hold, which the engine takes while this thread sleeps.
    jest.spyOn(addon, 'holdTable').mockImplementationOnce(() => undefined);
    const counting = other.count(undefined, { signal: cancellation.signal });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    if (ending === 'closed') other.close();
    else cancellation.abort();
    await expect(counting).rejects.toBeDefined();
    await other.closeAsync();
    expect(addon.releaseTable(handle, 1)).toBe(false);
  });

  test('ends when its thread is terminated', async () => {
    const table = sharedOn([host]);
    const { addon, handle } = tableCoreOf(table);
    table.setMany(rowsFrom(0, 100));
    const gate = new Int32Array(new SharedArrayBuffer(8));
    const { worker } = await start(table, 'hold', { gate });
    expect(Atomics.wait(gate, 0, 0, 30_000)).not.toBe('timed-out');
    await worker.terminate();
    expect(addon.releaseTable(handle, 1)).toBe(false);
  });

  test.each([
    ['get', (table, key) => table.get(key).version],
    ['getMany', (table, key) => versionsOf(table, [key])[0]],
  ])("is not broken when its thread's %s waits for a write behind it", async (_, versionAt) => {
    patience.firstMillis = 5000;
    const table = sharedOn([host]);
    const other = keep(VirtualTable.attach(Row, table.share()));
    table.setMany(rowsFrom(0, 100));
    const releases = jest.spyOn(loadAddon(), 'releaseTable');
    const query = table.max({ field: 'version' });
    const { addon, handle } = tableCoreOf(other);
    const write = new Promise((done) => addon.putRows(handle, rowsFrom(7, 1, 2).bytes, done));

    expect([versionAt(table, 8n), releases.mock.calls]).toEqual([1, []]);
    expect([versionAt(table, 7n), releases.mock.results[0].value]).toEqual([2, true]);
    expect((await query).value).toBe(1);
    await write;
  });

  test('ends when its thread closes the table, before the writes behind it', async () => {
    patience.firstMillis = 5000;
    const table = sharedOn([host]);
    const other = VirtualTable.attach(Row, table.share());
    table.setMany(rowsFrom(0, 100));
    const releases = jest.spyOn(loadAddon(), 'releaseTable');
    const calls = [other.count({ version: 1 }), other.setManyAsync(rowsFrom(100, 1))];
    other.close();
    // It would be false if the write had waited for the deadline, and broken the hold.
    expect(releases.mock.results[0].value).toBe(true);
    const outcomes = await Promise.allSettled(calls);
    expect(outcomes.map(({ reason }) => reason)).toEqual([coded('CLOSED'), undefined]);
  });
});

onOneOpenClCard('with lowLatency', ([real]) => {
  test('a short list is read at one instant', async () => {
    const options = { cards: [rig(real, { waits: true })], shared: true, lowLatency: true };
    const table = keep(new VirtualTable(Row, { key: 'id', ...options }));
    const other = keep(VirtualTable.attach(Row, table.share()));
    table.setMany(rowsFrom(0, 2));
    const addon = loadAddon();
    const { tryToLookUpKey } = addon;
    // It stands for another thread's write, just after a waiting kernel has answered.
    const spy = jest.spyOn(addon, 'tryToLookUpKey').mockImplementation((...args) => {
      const [handle, keys, found, rows] = args;
      if (!tryToLookUpKey(...args)) addon.lookUpKeys(handle, keys, found, rows);
      other.setMany(rowsFrom(0, 2, 2));
      return true;
    });
    const { records } = await table.getManyAsync(keysFrom(0, 2));
    spy.mockRestore();
    expect(new Set(versionsIn(records)).size).toBe(1);
  });
});

test('deleteWhere leaves a row whose tested field is changed meanwhile, and no other', async () => {
  const table = sharedOn([host]);
  const other = keep(VirtualTable.attach(Row, table.share()));
  table.setMany(rowsFrom(0, 3));
  beforeNextExchange(() =>
    other.setMany([rowsFrom(0, 1, 2).get(0), { ...other.get(1n), hits: 5 }]),
  );
  expect(await table.deleteWhere({ version: 1 })).toBe(2);
  expect(versionsOf(table, keysFrom(0, 3))).toEqual([2, 0, 0]);
});

test('when an update loses a race, no later call of its turn lands before it', async () => {
  const table = sharedOn([host]);
  const other = keep(VirtualTable.attach(Row, table.share()));
  table.setMany(rowsFrom(0, 2));
  const seen = [];
  function addHit(row) {
    seen.push(other.has(5n));
    if (seen.length <= 2) other.set({ ...row, hits: 100 * seen.length });
    return { ...row, hits: row.hits + 1 };
  }
  await Promise.all([
    table.updateAsync(0n, addHit),
    table.setAsync(rowsFrom(5, 1).get(0)),
    table.updateAsync(1n, (row) => ({ ...row, hits: table.get(0n).hits })),
  ]);
  expect([seen, other.get(0n).hits, other.get(1n).hits]).toEqual([[false, false, false], 201, 201]);
});

describe("a turn's small calls, when another thread writes between their fetch and their store,", () => {
  /** The table has the key 1 at first, and the other thread gives 0 and 1 the version 2. */
  function raced() {
    const table = sharedOn([host]);
    const other = keep(VirtualTable.attach(Row, table.share()));
    table.setMany(rowsFrom(1, 1));
    beforeNextExchange(() => other.setMany(rowsFrom(0, 2, 2)));
    return table;
  }
  const flag = rowsFrom(5, 1).get(0);

  test('remove a row that was missing at first', async () => {
    const table = raced();
    const [, removed] = await Promise.all([table.setAsync(flag), table.deleteAsync(0n)]);
    expect([removed, table.has(0n)]).toEqual([true, false]);
  });

  test('remove a row that has only changed, at the first try', async () => {
    const table = raced();
    expect([await table.deleteAsync(1n), table.has(1n)]).toEqual([true, false]);
    expect(loadAddon().exchangeRows).toHaveBeenCalledTimes(1);
  });

  test('read nothing older than their own writes', async () => {
    const table = raced();
    const writing = table.setAsync(rowsFrom(0, 1, 3).get(0));
    const [{ records }] = await Promise.all([table.getManyAsync(keysFrom(0, 2)), writing]);
    expect(versionsIn(records)).toEqual([3, 2]);
  });

  test("do so also after a change's own call has stored the steps before it", async () => {
    const table = raced();
    const calls = [
      table.setAsync(flag),
      table.updateAsync(9n, () => void table.get(5n)),
      table.deleteAsync(0n),
    ];
    expect([(await Promise.all(calls))[2], table.has(0n)]).toEqual([true, false]);
  });
});

test('a handle opens only its own table, and only while some thread has that open', () => {
  const table = sharedOn([host]);
  const handle = structuredClone(table.share());
  const other = keep(VirtualTable.attach(Row, handle));
  table.setMany(rowsFrom(0, 3));
  table.close();
  expect([other.key, other.size, other.has(2n)]).toEqual(['id', 3, true]);

  const array = keep(new VirtualMultiArray(Row, 1, { cards: [host], shared: true }));
  const Other = struct({ id: u64, version: u32 });
  expect(() => VirtualTable.attach(Other, handle)).toThrow(coded('INVALID_ARG', /layout/));
  expect(() => VirtualTable.attach(Row, array.share())).toThrow(coded('INVALID_ARG', /handle/));
  expect(() => VirtualMultiArray.attach(Row, handle)).toThrow(coded('INVALID_ARG', /handle/));
  other.close();
  expect(() => VirtualTable.attach(Row, handle)).toThrow(coded('CLOSED'));
  const own = keep(new VirtualTable(Row, { key: 'id', cards: [host] }));
  expect(() => own.share()).toThrow(coded('UNSUPPORTED', /shared: true/));
});
