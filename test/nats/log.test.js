// What holders make of their log: repeats, bad messages, lag and failures.
const { jetstream, jetstreamManager } = require('@nats-io/jetstream');
const { Records, VirtualTable } = require('../../dist');
const { newId } = require('../../dist/nats/format/bytes');
const { shardAt } = require('../../dist/nats/format/hash');
const { decodeReply, encodeRequest } = require('../../dist/nats/format/requests');
const { decodeValue, encodeValue } = require('../../dist/nats/format/values');
const { encodeWrites } = require('../../dist/nats/format/writes');
const { ledgerLimit } = require('../../dist/nats/holder/ledger');
const { Replica } = require('../../dist/nats/holder/replica');
const { checkShape, schemaOf } = require('../../dist/nats/schema');
const { coded, range, seededRandom } = require('../support/helpers');
const { SEED } = require('../support/seed');
const { describeWithNats, until } = require('./servers');
const {
  allRows,
  holdBack,
  user,
  User,
  watchTables,
  watchWarnings,
  withServer,
} = require('./tables');

const keyBytes = (...ids) => new Uint8Array(BigUint64Array.from(ids, BigInt).buffer);
const rowBytes = (...rows) => Records.from(User, rows).bytes;
const addOne = (id) => ({
  kind: 'add',
  keys: keyBytes(id),
  field: 'views',
  deltas: Uint8Array.of(1, 0, 0, 0),
});

/** Speaks the protocol, as a client does. */
function wireOf({ connection, shape }, shards = 1) {
  const schema = schemaOf(checkShape(connection, shape), shards);
  return {
    schema,
    message: (writes, envelope) =>
      encodeWrites(schema, { client: newId(), counter: 1, seen: 0, ...envelope }, writes),
    append: (message) => jetstream(connection).publish(`vma.${shape.name}.log.0`, message),
    async ask(message) {
      const { data } = await connection.request(`vma.${shape.name}.ask.0`, message, {
        timeout: 10_000,
      });
      return decodeReply(schema, data);
    },
  };
}

/** Passes each write of a connection to `meddle(send)`, and drops the outcomes that holders send. */
function meddleWithWrites(connection, meddle) {
  const request = connection.request.bind(connection);
  const subscribe = connection.subscribe.bind(connection);
  connection.request = (subject, ...rest) =>
    subject.includes('.log.') ? meddle(() => request(subject, ...rest)) : request(subject, ...rest);
  connection.subscribe = (subject, options) =>
    subscribe(subject, subject.includes('.client.') ? { callback() {} } : options);
}

/** Asks `isLost()` for each message of a log that a connection is sent. */
function loseLogMessages(connection, isLost) {
  const subscribe = connection.subscribe.bind(connection);
  connection.subscribe = (subject, { callback, ...options } = {}) => {
    const unlessLost = (error, message) =>
      (message.subject.includes('.log.') && isLost()) || callback(error, message);
    return subscribe(subject, { ...options, callback: unlessLost });
  };
}

describeWithNats("a shard's holders", () => {
  const newTable = withServer();
  const { clients } = ledgerLimit;
  afterEach(() => (ledgerLimit.clients = clients));

  test('count a write once that was sent again, and give its first result', async () => {
    const table = newTable();
    await table.serve();
    const connection = await table.nats.connect();
    let sent = 0;
    meddleWithWrites(connection, async (send) => {
      const ack = await send();
      if (++sent % 3 !== 0) throw new Error('The acknowledgement is lost');
      return ack;
    });
    const users = await table.connect({}, connection);
    await users.addMany([1n, 2n], 1, { field: 'views' });
    expect(await users.deleteManyAsync([2n, 3n])).toBe(1);
    expect((await table.logState()).messages).toBe(6);
    expect((await allRows(users)).map(({ views }) => views)).toEqual([1]);
  });

  test('get a write again that the log had acknowledged and lost', async () => {
    const table = newTable();
    await (await table.start()).setAsync(user(1));
    const connection = await table.nats.connect();
    const falseAck = { data: Buffer.from(JSON.stringify({ stream: 'log', seq: 1 })) };
    let sent = 0;
    meddleWithWrites(connection, async (send) => (++sent === 1 ? falseAck : send()));
    const users = await table.connect({}, connection);
    await users.setAsync(user(2));
    expect(await users.count()).toBe(2);
  });

  test('drop a message that its client has given up on and overtaken', async () => {
    const table = newTable();
    await table.serve();
    const { message, append } = wireOf(table);
    const client = newId();
    for (const counter of [2, 1]) {
      await append(
        message([{ kind: 'set', rows: rowBytes(user(1, { views: counter })) }], {
          client,
          counter,
        }),
      );
    }
    expect((await (await table.connect()).getAsync(1n)).views).toBe(2);
  });

  test('count no repeat of a client that they have forgotten, and take its next write', async () => {
    ledgerLimit.clients = 2;
    const table = newTable();
    const idle = await table.start();
    const { message, append } = wireOf(table);
    await idle.addMany([1n], 1, { field: 'views' });
    const messages = range(4, (n) => message([addOne(1)], { seen: n + 1 }));
    for (const it of [...messages, messages[0]]) await append(it);
    await idle.addMany([1n], 1, { field: 'views' });
    expect((await idle.getAsync(1n)).views).toBe(6);
  });

  test('leave a forgotten client in doubt about a write that it sent twice', async () => {
    ledgerLimit.clients = 1;
    const table = newTable();
    const other = await table.start();
    const connection = await table.nats.connect();
    let sent = 0;
    meddleWithWrites(connection, async (send) => {
      const ack = await send();
      if (++sent > 1) return ack;
      await other.setAsync(user(2));
      throw new Error('The acknowledgement is lost');
    });
    const users = await table.connect({}, connection);
    const adding = users.addMany([1n], 1, { field: 'views' });
    await expect(adding).rejects.toEqual(coded('UNAVAILABLE', /forgotten.*may have landed/));
    expect((await users.getAsync(1n)).views).toBe(1);
  });

  test("answer no read from before the client's last write", async () => {
    const table = newTable();
    const users = await table.start();
    const lagging = await table.nats.connect();
    loseLogMessages(lagging, () => true);
    await table.serve({}, lagging);
    await users.setAsync(user(1));
    const clients = [users, ...(await Promise.all(range(11, () => table.connect())))];
    expect(await Promise.all(clients.map((it) => it.hasAsync(1n)))).toEqual(range(12, () => true));
  });

  test("read the log's last message again if it is lost on the way", async () => {
    const table = newTable();
    const lossy = await table.nats.connect();
    let deliveries = 0;
    loseLogMessages(lossy, () => ++deliveries === 2);
    await table.serve({}, lossy);
    const users = await table.connect();
    await users.setAsync(user(1));
    await users.setAsync(user(2));
    expect(await users.count()).toBe(2);
  });

  test('resolve a write that is sure to fit while they apply it, and keep reads back', async () => {
    const users = await newTable().start();
    const release = holdBack('setManyAsync');
    const reaches = jest.spyOn(Replica.prototype, 'reaches');
    let reading;
    try {
      await users.setAsync(user(1));
      reading = users.getAsync(1n);
      await until(() => reaches.mock.calls.length > 0);
    } finally {
      release();
    }
    expect(await reading).toEqual(user(1));
  });

  test('skip bad messages whole, and go on', async () => {
    const warnings = watchWarnings();
    const table = newTable({ shards: 2 });
    await table.start();
    const { message, append } = wireOf(table, 2);
    const [own, foreign] = [0, 1].map((shard) => range(20).find((id) => shardOf(id) === shard));
    const good = { kind: 'set', rows: rowBytes(user(own)) };
    const deep = Buffer.from(`${'{"$not":'.repeat(700)}1${'}'.repeat(700)}`);
    const bad = [
      { kind: 'set', rows: new Uint8Array(5) },
      { kind: 'set', rows: rowBytes(user(foreign)) },
      { ...addOne(own), field: 'id' },
      { ...addOne(own), field: 'constructor' },
      { ...addOne(own), deltas: new Uint8Array(3) },
      {
        kind: 'exchange',
        keys: keyBytes(own),
        old: new Uint8Array(),
        next: rowBytes(user(foreign)),
      },
      { kind: 'deleteWhere', where: Buffer.from('process.exit()') },
      { kind: 'deleteWhere', where: Buffer.from('{"__proto__":{}}') },
      { kind: 'deleteWhere', where: encodeValue(undefined) },
      { kind: 'deleteWhere', where: encodeValue({ views: {} }) },
      { kind: 'deleteWhere', where: deep },
    ];
    const none = new Uint8Array();
    const empty = [
      { kind: 'set', rows: none },
      { kind: 'delete', keys: none },
      { ...addOne(own), keys: none, deltas: none },
    ];
    await append(message(empty));
    const whole = message([good]);
    const damaged = [0, 11, 30, 50, whole.length - 1].map((length) => whole.subarray(0, length));
    const others = [Uint8Array.of(2, ...whole.subarray(1)), wireOf(table, 3).message([good])];
    for (const it of [...bad.map((write) => message([good, write])), ...damaged, ...others])
      await append(it);

    const users = await table.connect();
    expect(await users.count()).toBe(0);
    await users.setAsync(user(own));
    expect(await users.count()).toBe(1);
    expect(warnings).toEqual([
      expect.stringMatching(/skips message 2 .* part of a key or of a row/),
    ]);
  });

  test('end equal after randomly damaged messages, and refuse damaged requests', async () => {
    const warnings = watchWarnings();
    const tables = watchTables();
    const table = newTable({ capacity: 20 });
    await table.serve();
    const { schema, message, append, ask } = wireOf(table);
    const random = seededRandom(SEED);
    const damage = (bytes) => {
      for (let n = random.below(3); n >= 0; n--)
        bytes[random.below(bytes.length)] = random.below(128);
      return bytes;
    };
    const writes = (id) => [
      { kind: 'set', rows: rowBytes(user(id), user(id + 1)) },
      addOne(id),
      { kind: 'exchange', keys: keyBytes(id + 1), old: rowBytes(user(id + 1)), next: rowBytes() },
      { kind: 'deleteWhere', where: encodeValue({ views: { gt: 1 }, id: { in: [3n, 4n] } }) },
      { kind: 'delete', keys: keyBytes(id + 2, id + 3) },
    ];
    await Promise.all(range(300, () => append(damage(message(writes(random.below(40)))))));
    await (await table.connect()).count();
    const query = encodeValue([
      'groupBy',
      { where: { views: 1 } },
      'town',
      { '"});process.exit()//': 'count' },
    ]);
    const requests = range(200, (n) => {
      const request =
        n % 2 ? { kind: 'query', body: query } : { kind: 'lookup', body: keyBytes(1, 2) };
      return damage(encodeRequest(schema, { ...request, position: 300 }));
    });
    const statuses = new Set((await Promise.all(requests.map(ask))).map(({ status }) => status));
    expect([...statuses]).toEqual(expect.arrayContaining(['done', 'refused']));
    const closing = await ask(
      encodeRequest(schema, { kind: 'query', position: 0, body: encodeValue(['close', {}]) }),
    );
    expect(decodeValue(closing.body).message).toMatch(/no known query/);

    await table.serve();
    await (await table.connect()).count();
    const [first, second] = await Promise.all(tables().map((it) => allRows(it)));
    expect(first.length).toBeGreaterThan(0);
    expect(second).toEqual(first);
    expect(warnings.filter((it) => !it.includes('skips message'))).toEqual([]);
  });

  test('send no reply to a log', async () => {
    const table = newTable();
    await table.serve();
    const { schema, ask } = wireOf(table);
    const request = encodeRequest(schema, { kind: 'lookup', position: 0, body: keyBytes(1) });
    const prefix = `vma.${table.shape.name}`;
    table.connection.publish(`${prefix}.ask.0`, request, { reply: `${prefix}.log.0` });
    await ask(request);
    expect((await table.logState()).messages).toBe(0);
  });

  test('load the shard again when a write fails half way', async () => {
    const warnings = watchWarnings();
    const users = await newTable().start();
    const { addMany } = VirtualTable.prototype;
    jest
      .spyOn(VirtualTable.prototype, 'addMany')
      .mockImplementationOnce(async function (keys, _, options) {
        await addMany.call(this, keys.subarray(0, 1), 1, options);
        throw Object.assign(new Error('The card is lost'), { code: 'ERR_VMA_DEVICE' });
      });
    await users.addMany([1n, 2n], 1, { field: 'views' });
    expect((await allRows(users)).map(({ views }) => views)).toEqual([1, 1]);
    expect(warnings).toEqual([expect.stringMatching(/does not answer until .* The card is lost/)]);
  });

  test('stop answering when their log is deleted', async () => {
    const warnings = watchWarnings();
    const table = newTable();
    await (await table.start()).setAsync(user(1));
    const users = await table.connect({ timeout: 300 });
    await (await jetstreamManager(table.connection)).streams.delete(`vma_${table.shape.name}_0`);
    await until(() => warnings.some((it) => it.includes('has been deleted')));
    await expect(users.count()).rejects.toEqual(coded('UNAVAILABLE'));
  });

  test('shed reads past maxPendingCalls, and no writes', async () => {
    const table = newTable({ maxPendingCalls: 1 });
    const [slow, users] = [await table.start(), await table.connect()];
    const release = holdBack('getManyAsync');
    const pending = slow.hasAsync(1n).catch(() => {}); // It is shed too, should it be sent again.
    try {
      await until(() => VirtualTable.prototype.getManyAsync.mock.calls.length > 0);
      await expect(users.count()).rejects.toEqual(coded('BUSY', /1 calls pending/));
      await users.setManyAsync(range(10, user));
      expect(await users.deleteAsync(0n)).toBe(true);
    } finally {
      release();
    }
    await pending;
    expect(await until(() => users.count().catch(() => false))).toBe(9);
  });
});

function shardOf(id) {
  return shardAt({ bytes: keyBytes(id), offset: 0, stride: 8, size: 8, count: 1 }, 0, 2);
}
