// A remote table in format 1 can still be served, and its clients' requests get the same replies.
const fs = require('node:fs');
const { join } = require('node:path');
const { jetstreamManager } = require('@nats-io/jetstream');
const { GraphicsCardSupplyDepot } = require('virtual-multi-array');
const { connectTable, serveTable } = require('virtual-multi-array/nats');
const { describeWithNats, startNats } = require('../nats/servers');
const { temporaryFolder } = require('../support/helpers');
const logs = require('./remote-1/logs.json');
const requests = require('./remote-1/requests.json');
const rows = require('./remote-1/rows');
const shape = require('./remote-1/shape');

const pathOf = temporaryFolder();
const cards = new GraphicsCardSupplyDepot().list().filter(({ kind }) => kind === 'host');

describeWithNats('a remote table in format 1', () => {
  let nats;
  beforeEach(async () => (nats = await startNats()));
  afterEach(() => nats.stop());

  test.each(['its logs', 'its snapshots'])('is served from %s', async (source) => {
    const usesSnapshots = source === 'its snapshots';
    const snapshots = pathOf(source);
    const filter = (path) => usesSnapshots || !/\.(json|npy)$/.test(path);
    fs.cpSync(join(__dirname, 'remote-1', 'snapshots'), snapshots, { recursive: true, filter });
    const connection = await nats.connect();
    const manager = await jetstreamManager(connection);
    for (const { messages, ...config } of logs) {
      await manager.streams.add(config);
      for (const hex of messages)
        await manager.jetstream().publish(config.subjects[0], Buffer.from(hex, 'hex'));
      if (usesSnapshots) await manager.streams.purge(config.name, { seq: 2 });
    }

    const options = { ...shape, shards: 2, capacity: 5, snapshots, cards };
    const holders = await Promise.all(
      [0, 1].map((shard) => serveTable(connection, { ...options, shard })),
    );
    const table = await connectTable(connection, shape);
    const { records } = await table.getManyAsync(rows.map(({ name }) => name));
    expect([records.toArray(), await table.count()]).toEqual([rows, rows.length]);
    for (const { subject, request, reply } of requests) {
      const { data } = await connection.request(subject, Buffer.from(request, 'hex'), {
        timeout: 10_000,
      });
      expect(Buffer.from(data).toString('hex')).toBe(reply);
    }
    await Promise.all(holders.map((holder) => holder.close()));
  });
});
