// A remote table's calls by key.
const { randomBytes } = require('node:crypto');
const { setImmediate: nextTurn } = require('node:timers/promises');
const { inspect } = require('node:util');
const { Records, struct, u32, u64, VirtualMultiArray } = require('../../dist');
const { LogWriter } = require('../../dist/nats/client/log-writer');
const { coded, range, runNode } = require('../support/helpers');
const { describeWithNats, SHORT_TIMEOUT } = require('./servers');
const { allRows, cards, user, User, watchTables, withServer } = require('./tables');

describeWithNats("a remote table, with NATS's usual payload of 1 MiB,", () => {
  const newTable = withServer({});

  test.each([1, 2])('gives long batches back byte for byte, over %d shards', async (shards) => {
    const users = await newTable({ shards, capacity: 40_000 }).start();
    const rows = new Records(User, randomBytes(40_000 * User.size));
    const keys = BigUint64Array.from(rows, ({ id }) => id);
    await users.setManyAsync(rows);
    const lengths = [3, 4000, 40_000];
    const answers = await Promise.all(
      lengths.map((length) => users.getManyAsync(keys.subarray(0, length))),
    );
    for (const [n, { found, records }] of answers.entries()) {
      expect(Buffer.compare(records.bytes, rows.subarray(0, lengths[n]).bytes)).toBe(0);
      expect([found.length, found.indexOf(0), records.bytes.byteOffset % 8]).toEqual([
        lengths[n],
        -1,
        0,
      ]);
    }
  });

  test('sorts batches by shard at any alignment', async () => {
    const users = await newTable({ shards: 3 }).start();
    const unaligned = (codec, length) =>
      new Records(codec, randomBytes(length * codec.size + 1).subarray(1));
    const [rows, into, keys] = [User, User, u64].map((codec) => unaligned(codec, 4000));
    for (let i = 0; i < keys.length; i++) keys.set(i, rows.field('id').get(i));
    await users.setManyAsync(rows);
    await users.getManyAsync(keys, into);
    expect(Buffer.compare(into.bytes, rows.bytes)).toBe(0);
  });

  test('keeps long writes apart, though they use the same memory again', async () => {
    const table = newTable({ shards: 2, capacity: 40_000 });
    const clients = [await table.start(), await table.connect()];
    const rows = new Records(User, randomBytes(36_000 * User.size));
    await Promise.all(
      range(6, async (caller) => {
        for (let start = caller * 2000; start < rows.length; start += 6 * 2000) {
          await clients[caller % 2].setManyAsync(rows.subarray(start, start + 2000));
        }
      }),
    );
    const keys = BigUint64Array.from(rows, ({ id }) => id);
    const { records } = await (await table.connect()).getManyAsync(keys);
    expect(Buffer.compare(records.bytes, rows.bytes)).toBe(0);
  });

  test('leaves a message alone of which the connection may still have a copy', async () => {
    const table = newTable();
    await table.serve();
    const connection = await table.nats.connect();
    const users = await table.connect({}, connection);
    let stuck;
    jest.spyOn(connection, 'request').mockImplementationOnce(async (_subject, message) => {
      stuck = { message, bytes: Buffer.from(message) };
      throw new Error('It has not left yet');
    });
    for (let n = 0; n < 3; n++) {
      await users.setManyAsync(new Records(User, randomBytes(1000 * User.size)));
    }
    expect(Buffer.compare(stuck.message, stuck.bytes)).toBe(0);
  });

  test("uses a long reply's memory again only once the server has had it", async () => {
    const table = newTable();
    const connection = await table.nats.connect();
    await table.serve({}, connection);
    const users = await table.connect();
    const publish = jest.spyOn(connection, 'publish');
    jest.spyOn(connection, 'flush').mockRejectedValueOnce(new Error('The connection is down'));
    for (let n = 0; n < 3; n++) {
      await users.getManyAsync(range(1000, BigInt));
      await connection.rtt();
    }
    const replies = publish.mock.calls.map(([, reply]) => reply).filter((it) => it.length > 1000);
    const [first, ...later] = replies.map(({ buffer }) => buffer);
    expect(later.includes(first)).toBe(false);
    expect(new Set(later).size).toBeLessThan(later.length);
  });
});

describeWithNats('a remote table', () => {
  const newTable = withServer();
  const ids = (length) => range(length, BigInt);

  test('prints as a summary', async () => {
    const table = newTable({ shards: 2 });
    const summary = `RemoteTable { name: '${table.shape.name}', key: 'id', shards: 2 }`;
    expect(inspect(await table.start())).toBe(summary);
  });

  test('sets, gets and deletes rows', async () => {
    const users = await newTable({ shards: 2 }).start();
    const ada = user(2n ** 64n - 1n, { town: 'Köln', score: -0 });
    await users.setAsync(ada);
    expect(await users.getAsync(ada.id)).toEqual(ada);
    expect([await users.hasAsync(ada.id), await users.hasAsync(0n)]).toEqual([true, false]);
    expect([await users.deleteAsync(ada.id), await users.deleteAsync(ada.id)]).toEqual([
      true,
      false,
    ]);
    expect(await users.getAsync(ada.id)).toBeUndefined();
    expect((await users.getManyAsync([])).records).toHaveLength(0);
    expect(await users.deleteManyAsync([])).toBe(0);
  });

  test.each([1, 3])('splits batches past the largest payload, over %d shards', async (shards) => {
    const table = newTable({ shards });
    const users = await table.start();
    const rows = range(3000, (id) => user(id, { views: id }));
    await users.setManyAsync([...rows.map((row) => ({ ...row, views: 7 })), ...rows]);
    expect((await table.logState()).messages).toBeGreaterThan(10);
    await users.addMany(BigUint64Array.from([...ids(3000), 5n]), -2n, { field: 'balance' });
    expect(await users.deleteManyAsync(ids(6000).filter((id) => id % 2n))).toBe(1500);

    const kept = rows.filter(({ id }) => id % 2n === 0n).map((row) => ({ ...row, balance: -2n }));
    const into = new Records(User, 3000);
    into.bytes.fill(9);
    const { found, records } = await users.getManyAsync(ids(3000), into);
    expect([...found]).toEqual(range(3000, (id) => 1 - (id % 2)));
    expect(records.toArray().filter((_, id) => found[id])).toEqual(kept);
    expect(records.subarray(1, 2).bytes.every((byte) => byte === 0)).toBe(true);
    expect(await allRows(users, { chunkSize: 50 })).toEqual(kept);
  });

  test('takes its arguments as they are at the call', async () => {
    const users = await newTable().start();
    const rows = Records.from(User, [user(1), user(2)]);
    const keys = BigUint64Array.of(1n, 2n);
    const deltas = Int32Array.of(3, 4);
    const array = VirtualMultiArray.from(
      User,
      range(500, (id) => user(id + 10)),
      { cards },
    );
    const calls = [
      users.setManyAsync(rows),
      users.addMany(keys, deltas, { field: 'views' }),
      users.setManyAsync(array),
      users.deleteAsync(509n),
    ];
    const reading = users.getManyAsync(keys);
    const singles = Promise.all([1n, 3n, 2n].map((id) => users.getAsync(id)));
    for (const memory of [rows.bytes, deltas]) memory.fill(0);
    keys.fill(0n);
    array.set(498, user(7));
    await Promise.all(calls);
    array.close();
    expect((await reading).records.field('views').get(1)).toBe(4);
    expect((await singles).map((row) => row?.views)).toEqual([3, undefined, 4]);
    expect((await allRows(users)).map(({ id }) => Number(id))).toEqual([
      1,
      2,
      ...range(499, (id) => id + 10),
    ]);
  });

  test('keeps the order of calls that are not awaited', async () => {
    const users = await newTable({ shards: 2 }).start();
    const double = (row) => ({ ...row, views: 2 * row.views });
    const views = async (call) => (await call)?.views;
    const seen = [
      views(users.getAsync(1n)),
      users.setAsync(user(1, { views: 1 })),
      views(users.updateAsync(1n, double)),
      users.addMany([1n], 1, { field: 'views' }),
      views(users.updateAsync(1n, double)),
      users.sum({ field: 'views' }),
      views(users.getAsync(1n)),
      users.deleteWhere({ views: 6 }),
      users.count(),
    ];
    const nothing = undefined;
    expect(await Promise.all(seen)).toEqual([nothing, nothing, 2, nothing, 6, 6, 6, 1, 0]);
  });

  test('sends the calls of one turn together', async () => {
    const table = newTable();
    const connection = await table.nats.connect();
    await table.serve();
    const users = await table.connect({}, connection);
    await Promise.all(ids(50).map((id) => users.setAsync(user(id))));
    expect((await table.logState()).messages).toBe(1);
    const request = jest.spyOn(connection, 'request');
    expect(await Promise.all(ids(50).map((id) => users.getAsync(id)))).toEqual(range(50, user));
    expect(new Set(request.mock.calls.map(([, message]) => message)).size).toBe(1);
  });

  test('updates atomically against other clients', async () => {
    const table = newTable({ shards: 2 });
    const clients = [await table.start(), await table.connect(), await table.connect()];
    const add =
      (id) =>
      (row = user(id)) => ({ ...row, views: row.views + 1 });
    const counts = await Promise.all(
      range(30, async (n) => {
        const id = BigInt(n % 2);
        const results = [];
        for (let i = 0; i < 5; i++) results.push(await clients[n % 3].updateAsync(id, add(id)));
        return results.filter((row) => row.id === 0n).map(({ views }) => views);
      }),
    );
    expect(counts.flat().sort((a, b) => a - b)).toEqual(range(75, (n) => n + 1));
  });

  test('lets an update fail alone, or delete its row', async () => {
    const users = await newTable().start();
    await users.setAsync(user(1));
    const results = await Promise.allSettled([
      users.updateAsync(1n, () => JSON.parse('{')),
      users.updateAsync(1n, () => user(2)),
      users.updateAsync(1n, (row) => ({ ...row, views: -1 })),
      users.updateAsync(1n, (row) => ({ ...row, views: 5 })),
    ]);
    expect(results.map((it) => it.reason?.code ?? it.reason?.name ?? it.value.views)).toEqual([
      'SyntaxError',
      'ERR_VMA_INVALID_ARG',
      'ERR_VMA_OUT_OF_RANGE',
      5,
    ]);
    await expect(users.updateAsync(1n, async (row) => row)).rejects.toEqual(
      coded('INVALID_ARG', /must not be async/),
    );
    expect(await users.updateAsync(1n, () => undefined)).toBeUndefined();
    expect(await users.count()).toBe(0);
  });

  test("refuses a write from an update's callback, and takes one after it", async () => {
    const users = await newTable().start();
    let refused;
    await users.updateAsync(1n, () => {
      refused = users.setAsync(user(2)).catch((error) => error);
      return user(1);
    });
    expect(await refused).toEqual(coded('BUSY', /callback/));
    await users.setAsync(user(3));
    expect(await users.count()).toBe(2);
  });

  test('says that part of an array may have landed if it is closed on the way', async () => {
    const users = await newTable().start();
    const array = new VirtualMultiArray(User, 100_000, { cards });
    const { send } = LogWriter.prototype;
    jest.spyOn(LogWriter.prototype, 'send').mockImplementationOnce(function (writes) {
      array.close();
      return send.call(this, writes);
    });
    await expect(users.setManyAsync(array)).rejects.toEqual(coded('CLOSED', /Part of the write/));
  });

  test('refuses what passes the capacity, on all holders alike, and goes on', async () => {
    const tables = watchTables();
    const table = newTable({ capacity: 10 });
    const users = await table.start();
    const full = coded('OUT_OF_MEMORY', /shard 0 .* capacity. The write has not landed/);
    await users.setManyAsync(range(8, user));
    await expect(users.setManyAsync(range(11, (id) => user(id, { views: 1 })))).rejects.toEqual(
      full,
    );
    await users.setManyAsync(range(30, (n) => user(n % 9)));
    const results = await Promise.allSettled([
      ...[20, 21, 20].map((id) => users.setAsync(user(id))),
      users.addMany([22n], 1, { field: 'views' }),
      users.deleteAsync(0n),
      users.setAsync(user(23)),
      users.updateAsync(24n, () => user(24)),
    ]);
    expect(results.map(({ reason }) => reason)).toEqual(
      [0, 1, 0, 1, 0, 0, 1].map((it) => (it ? full : undefined)),
    );

    await table.serve();
    const expected = [1, 2, 3, 4, 5, 6, 7, 8, 20, 23].map((id) => user(id));
    expect(await Promise.all(tables().map((it) => allRows(it)))).toEqual([expected, expected]);
  });

  test('says which shard is missing, and gives no partial answer', async () => {
    const table = newTable({ shards: 2 });
    await table.serve({ shard: 0 });
    const [users, writer, other] = await Promise.all(
      range(3, () => table.connect({ timeout: SHORT_TIMEOUT })),
    );
    const KEY_OF_SHARD_1 = 3;
    const missing = (ending) =>
      coded('UNAVAILABLE', new RegExp(`^Shard 1 of the table 'table-\\d+' .*${ending}$`));
    await Promise.all([
      expect(users.count()).rejects.toEqual(missing('has no holder')),
      expect(users.getManyAsync(ids(20))).rejects.toEqual(missing('has no holder')),
      expect(allRows(users)).rejects.toEqual(missing('has no holder')),
      expect(writer.setManyAsync(range(20, user))).rejects.toEqual(
        missing('Part of the write may have landed, or may yet'),
      ),
      expect(other.setAsync(user(KEY_OF_SHARD_1))).rejects.toEqual(
        missing('no holder has ever served it.*The write has not landed'),
      ),
    ]);
  });

  test('says whether a write may have landed', async () => {
    const table = newTable();
    const users = await table.start({ timeout: SHORT_TIMEOUT });
    await table.holders[0].close();
    const sent = users.setAsync(user(1));
    await nextTurn();
    const waiting = users.setAsync(user(2));
    await Promise.all([
      expect(sent).rejects.toEqual(coded('UNAVAILABLE', /may have landed/)),
      expect(waiting).rejects.toEqual(coded('UNAVAILABLE', /has not landed/)),
    ]);
    await table.serve();
    expect(await allRows(await table.connect())).toEqual([user(1)]);
  });

  test('ends its calls when it is closed, and then refuses others', async () => {
    const table = newTable();
    const users = await table.start();
    void users.setAsync(user(1));
    await users.closeAsync();
    await expect(users.getAsync(1n)).rejects.toEqual(coded('CLOSED'));
    expect(() => users.chunks()).toThrow(coded('CLOSED'));
    expect(await (await table.connect()).count()).toBe(1);
  });

  test('fails at once when its connection is closed', async () => {
    const table = newTable();
    await table.serve();
    const connection = await table.nats.connect();
    const users = await table.connect({ timeout: 600_000 }, connection);
    await connection.close();
    await expect(users.getAsync(1n)).rejects.toEqual(coded('UNAVAILABLE', /closed/));
    await expect(users.setAsync(user(1))).rejects.toEqual(
      coded('UNAVAILABLE', /closed.*not landed/),
    );
  });

  test('loads no addon in a client', async () => {
    const table = newTable({ codec: struct({ id: u32 }) });
    await table.serve();
    const script = `
      process.dlopen = () => process.exit(7);
      const { struct, u32 } = require('virtual-multi-array');
      const { connectTable } = require('virtual-multi-array/nats');
      require('@nats-io/transport-node').connect({ servers: process.argv[1] }).then(async (connection) => {
        const table = await connectTable(connection, { name: process.argv[2], codec: struct({ id: u32 }), key: 'id' });
        await table.setAsync({ id: 4 });
        console.log(await table.sum({ field: 'id' }), (await table.groupBy('id', {})).length);
        await connection.close();
      });`;
    const run = await runNode(['-e', script, table.nats.urls[0], table.shape.name]);
    expect(run).toMatchObject({ code: 0, stdout: '4 1\n', stderr: '' });
  });
});
