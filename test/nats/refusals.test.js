// What a remote table refuses.
const { bytes, struct, u32, u64 } = require('../../dist');
const { connectTable } = require('../../dist/nats');
const { coded, range } = require('../support/helpers');
const { describeWithNats, SHORT_TIMEOUT } = require('./servers');
const { user, withServer } = require('./tables');

const ids = (length) => range(length, BigInt);

describeWithNats('a remote table', () => {
  const toRead = ['vma.*.ask.*', 'vma.*.cursor.*', '$JS.API.STREAM.NAMES', '$JS.API.STREAM.INFO.*'];
  /** As the manual gives them. */
  const roles = {
    owner: {},
    reader: { publish: toRead, subscribe: ['_INBOX.>'] },
    writer: { publish: [...toRead, 'vma.*.log.*'], subscribe: ['_INBOX.>', 'vma.*.client.*'] },
    holder: {
      publish: ['vma.*.client.*', '_INBOX.>', '$JS.API.>'],
      subscribe: ['vma.>', '_INBOX.>'],
    },
  };
  const authorization = {
    users: Object.entries(roles).map(([user, permissions]) => ({
      user,
      password: user,
      permissions,
    })),
  };
  const newTable = withServer({ max_payload: 8192, authorization, no_auth_user: 'owner' });

  test('refuses bad arguments before anything is sent', async () => {
    const table = newTable();
    const users = await table.start();
    const refusals = [
      [() => users.getAsync('1'), 'INVALID_ARG'],
      [() => users.setManyAsync([user(1), user(-1)]), 'OUT_OF_RANGE'],
      [() => users.addMany([1n], 1, { field: 'id' }), 'INVALID_ARG'],
      [() => users.addMany([1n], 1, { field: 'score' }), 'INVALID_ARG'],
      [() => users.addMany([1n], new Int32Array(2), { field: 'views' }), 'OUT_OF_RANGE'],
      [() => users.deleteWhere(), 'INVALID_ARG'],
      [() => users.deleteWhere({ views: {} }), 'INVALID_ARG'],
      [() => users.deleteWhere({ nothing: 1 }), 'INVALID_ARG'],
      [() => users.deleteWhere({ id: { in: ids(2000) } }), 'OUT_OF_RANGE'],
      [() => users.updateAsync(1n, 5), 'INVALID_ARG'],
      [() => users.count({}, { start: 1 }), 'INVALID_ARG'],
      [() => users.min({ field: 'town' }), 'INVALID_ARG'],
    ];
    for (const [call, code] of refusals) await expect(call()).rejects.toEqual(coded(code));
    expect((await table.logState()).messages).toBe(0);
  });

  test("refuses options that differ from the holders'", async () => {
    const table = newTable({ shards: 2 });
    await table.serve();
    const refusals = [
      [
        () => table.connect({ codec: struct({ id: u64 }) }),
        /has the codec struct\(\{ id: u64, views/,
      ],
      [() => table.connect({ key: 'views' }), /has the key 'id', not 'views'/],
      [() => table.serve({ key: 'views', shard: 1 }), /has the key 'id', not 'views'/],
      [() => table.serve({ shards: 3 }), /has shards 2, not 3/],
      [() => table.serve({ shards: 3, shard: 2 }), /has shards 2, not 3/],
      [() => table.serve({ capacity: 5 }), /has capacity 10000, not 5/],
      [() => table.serve({ logReplicas: 3 }), /has logReplicas 1, not 3/],
      [() => table.serve({ logReplicas: 3, shard: 1 }), /NATS refuses the log/],
      [() => table.serve({ shared: true }), /Unknown key 'shared'/],
      [() => table.connect({ key: 'score' }), /key/],
      [() => connectTable({}, table.shape), /a NATS connection/],
      ...['a.b', '*', '>', 'a b', '', '../a', 'a\n'].map((name) => [
        () => table.connect({ name }),
        /for name/,
      ]),
    ];
    for (const [call, message] of refusals)
      await expect(call()).rejects.toEqual(coded('INVALID_ARG', message));
    const wide = struct({ id: u32, rest: bytes(4000) });
    await expect(table.serve({ codec: wide })).rejects.toEqual(coded('OUT_OF_RANGE', /4004 bytes/));
    const unknown = table.connect({ name: 'unknown', timeout: 1 });
    await expect(unknown).rejects.toEqual(coded('UNAVAILABLE', /no holder has ever served/));
  });

  test('needs no more permissions than each role has, and lets a reader not write', async () => {
    const table = newTable();
    const connectAs = (role) => table.nats.connect({ user: role, pass: role });
    await table.serve({}, await connectAs('holder'));
    await (await table.connect({}, await connectAs('writer'))).setManyAsync(range(500, user));
    const connection = await connectAs('reader');
    const users = await table.connect({}, connection);
    expect((await users.select({ limit: 500 })).records).toHaveLength(500);
    const impatient = await table.connect({ timeout: SHORT_TIMEOUT }, connection);
    await expect(impatient.deleteAsync(1n)).rejects.toEqual(coded('UNAVAILABLE', /Permissions/));
    expect(await users.hasAsync(1n)).toBe(true);
  });
});
