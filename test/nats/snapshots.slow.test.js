// Snapshots, the trimming of the log, and `vma serve`.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { join } = require('node:path');
const { jetstream, jetstreamManager } = require('@nats-io/jetstream');
const { loadNpy, Records, struct, u32 } = require('../../dist');
const { snapshotPolicy } = require('../../dist/nats/holder/snapshots');
const { coded, range, ROOT, runNode, temporaryFolder } = require('../support/helpers');
const { describeWithNats, kill, SHORT_TIMEOUT, until } = require('./servers');
const { allRows, cards, holdBack, User, watchWarnings, withServer } = require('./tables');

const pathOf = temporaryFolder();
const Counter = struct({ id: u32, n: u32 });

describeWithNats('snapshots', () => {
  const newTable = withServer();
  const { minLogBytes } = snapshotPolicy;
  const children = [];
  afterEach(async () => {
    snapshotPolicy.minLogBytes = minLogBytes;
    await Promise.all(children.splice(0).map((child) => kill(child)));
  });

  function filesOf({ shape }, extension = '.npy') {
    const folder = pathOf(`${shape.name}-0`);
    return fs
      .readdirSync(folder)
      .filter((name) => name.endsWith(extension))
      .sort()
      .map((name) => join(folder, name));
  }

  /** Writes `rounds` messages, and takes a snapshot after each. */
  async function withSnapshots(table, rounds) {
    const users = await table.start();
    for (let round = 0; round < rounds; round++) {
      await users.addMany(range(round + 1, BigInt), 1, { field: 'views' });
      await table.holders[0].snapshot();
    }
    await table.holders[0].close();
    return users;
  }

  const viewsOf = async (users) => (await allRows(users)).map(({ views }) => views);

  test('trim the log to the second-newest, and start the next holder', async () => {
    const table = newTable({ snapshots: pathOf() });
    const users = await withSnapshots(table, 4);
    expect(await table.logState()).toMatchObject({ first_seq: 3, last_seq: 4 });
    expect(filesOf(table).map((path) => path.slice(-20))).toEqual([
      '0000000000000003.npy',
      '0000000000000004.npy',
    ]);
    const saved = await loadNpy(filesOf(table)[1], { cards });
    expect([...saved].map(({ views }) => views).sort()).toEqual([1, 2, 3, 4]);
    saved.close();

    await table.serve();
    expect(await viewsOf(users)).toEqual([4, 3, 2, 1]);
  });

  test("keep the ledger, so that a message's repeat counts for nothing", async () => {
    const table = newTable({ snapshots: pathOf() });
    const users = await withSnapshots(table, 2);
    const { streams } = await jetstreamManager(table.connection);
    const { subject, data } = await streams.getMessage(`vma_${table.shape.name}_0`, { seq: 2 });
    await jetstream(table.connection).publish(subject, data);
    await table.serve();
    expect(await viewsOf(users)).toEqual([2, 1]);
  });

  test('have a write that has resolved and is still being applied', async () => {
    const table = newTable({ snapshots: pathOf() });
    const users = await table.start();
    const release = holdBack('addMany');
    await users.addMany([1n], 1, { field: 'views' });
    const taking = table.holders[0].snapshot();
    setImmediate(release);
    await taking;
    expect(filesOf(table)).toEqual([expect.stringMatching(/01\.npy$/)]);
  });

  test('keep every byte, padding and unknown enum positions too', async () => {
    const table = newTable({ snapshots: pathOf() });
    const users = await table.start();
    const row = new Records(User, new Uint8Array(User.size).fill(0xab));
    await users.setManyAsync(row);
    await table.holders[0].snapshot();
    await table.holders[0].close();
    await table.serve();
    expect((await users.getManyAsync([row.get(0).id])).records.bytes).toEqual(row.bytes);
  });

  test('are taken as the log grows, while writes go on', async () => {
    snapshotPolicy.minLogBytes = 16 * 1024;
    const table = newTable({ snapshots: pathOf() });
    const users = await table.start();
    const second = await table.serve();
    let rounds = 0;
    while ((await table.logState()).first_seq < 60) {
      await users.addMany(range(50, BigInt), 1, { field: 'views' });
      rounds++;
    }
    await Promise.all([table.holders[0].close(), second.close()]);
    await table.serve();
    expect(await viewsOf(users)).toEqual(range(50, () => rounds));
  });

  test.each([
    ['.npy', (path) => fs.truncateSync(path, fs.statSync(path).size - User.size)],
    ['.json', (path) => fs.writeFileSync(path, '{"format":1}')],
  ])('give way to the older one when the newest %s is damaged', async (extension, damage) => {
    const warnings = watchWarnings();
    const table = newTable({ snapshots: pathOf() });
    const users = await withSnapshots(table, 3);
    damage(filesOf(table, extension)[1]);
    const holder = await table.serve();
    expect(await viewsOf(users)).toEqual([3, 2, 1]);
    expect(warnings).toEqual([expect.stringMatching(/passes over a snapshot: .*03\.(npy|json)/)]);

    await holder.close();
    damage(filesOf(table, extension)[0]);
    await expect(table.serve()).rejects.toEqual(
      coded('FILE_FORMAT', /begins at 2, and message 1 is needed/),
    );
  });

  test('need the one folder that all holders share', async () => {
    const table = newTable({ snapshots: pathOf() });
    await table.serve();
    await expect(table.serve({ snapshots: pathOf('other') })).rejects.toEqual(
      coded('INVALID_ARG', /another one/),
    );
    await expect(table.serve({ snapshots: undefined })).rejects.toEqual(
      coded('INVALID_ARG', /none is given/),
    );
    const bare = newTable();
    await expect((await bare.serve()).snapshot()).rejects.toEqual(
      coded('INVALID_ARG', /snapshots/),
    );
    await expect(bare.serve({ snapshots: pathOf() })).rejects.toEqual(
      coded('INVALID_ARG', /made without snapshots/),
    );
  });

  test('are not taken for those of a new log', async () => {
    const table = newTable({ snapshots: pathOf() });
    await withSnapshots(table, 1);
    const { streams } = await jetstreamManager(table.connection);
    const { config } = await streams.info(`vma_${table.shape.name}_0`);
    await streams.delete(config.name);
    await expect(table.serve()).rejects.toEqual(coded('FILE_FORMAT', /has snapshots of one/));
    await streams.add(config);
    await expect(table.serve()).rejects.toEqual(coded('FILE_FORMAT', /ends at 0/));
    await jetstream(table.connection).publish(config.subjects[0], 'another');
    await expect(table.serve()).rejects.toEqual(coded('FILE_FORMAT', /another message 1/));
  });

  test('let holders and clients go on after the log has lost its last writes', async () => {
    const table = newTable({ snapshots: pathOf() });
    await withSnapshots(table, 2);
    const users = await table.connect({ timeout: SHORT_TIMEOUT });
    const { streams } = await jetstreamManager(table.connection);
    const { config } = await streams.info(`vma_${table.shape.name}_0`);
    const { subject, data } = await streams.getMessage(config.name, { seq: 1 });
    await streams.delete(config.name);
    await streams.add(config);
    await jetstream(table.connection).publish(subject, data);

    await expect(table.serve()).rejects.toEqual(coded('FILE_FORMAT', /move the snapshots/));
    for (const extension of ['.npy', '.json']) fs.rmSync(filesOf(table, extension)[1]);
    await table.serve();
    await expect(users.count()).rejects.toEqual(
      coded('UNAVAILABLE', /lost writes: its log ends at 1/),
    );
    expect(await viewsOf(users)).toEqual([1]);
  });

  function serveInProcess({ shape, nats }) {
    const file = pathOf(`${shape.name}.js`);
    const source = `
      const { struct, u32 } = require(${JSON.stringify(ROOT)});
      module.exports = { name: '${shape.name}', codec: struct({ id: u32, n: u32 }), key: 'id', capacity: 10000 };`;
    fs.writeFileSync(file, source);
    const args = ['serve', file, '--nats', nats.urls[0], '--shard', '0/1', '--snapshots', pathOf()];
    const env = { ...process.env, VMA_DEVICE: 'host' };
    const child = spawn(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...args], { env });
    child.output = '';
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => (child.output += text));
    children.push(child);
    return child;
  }

  test('bring back a holder that was stopped while the log was trimmed', async () => {
    const table = newTable({ codec: Counter, snapshots: pathOf() });
    const stopped = serveInProcess(table);
    await until(() => stopped.output.includes('Serving shard 0/1'));
    const holder = await table.serve();
    const counters = await table.connect();
    stopped.kill('SIGSTOP');
    for (let id = 1; id <= 100; id++) {
      await counters.addMany([id], 1, { field: 'n' });
      if (id % 45 === 0) await holder.snapshot();
    }
    await holder.close();

    const answers = Promise.all([counters.sum({ field: 'n' }), counters.count()]);
    stopped.kill('SIGCONT');
    expect(await answers).toEqual([100, 100]);
    await until(() => /does not answer until it has loaded .*: The log/.test(stopped.output));

    stopped.kill('SIGTERM');
    expect(await once(stopped, 'close')).toEqual([0, null]);
    expect(stopped.output).toMatch(/Stopped\n$/);
  });

  test.each([
    [{ shards: 4 }, 2, /exports shard or shards/],
    [{ snapshot: 'folder' }, 2, /exports snapshot, but the option is snapshots/],
    [{ LOG_REPLICAS: 3 }, 2, /exports LOG_REPLICAS, but the option is logReplicas/],
    [{ nats: { tls: { caFile: 'missing.pem' } } }, 1, /Cannot connect to NATS: /],
  ])('vma serve says what is wrong with a module of %j', async (exported, code, message) => {
    const shape = { name: 'wrong', codec: 'unused', key: 'id', capacity: 1, ...exported };
    const file = pathOf(`wrong-${code}.js`);
    fs.writeFileSync(file, `module.exports = ${JSON.stringify(shape)};`);
    const run = await runNode([
      'dist/cli/main.js',
      'serve',
      file,
      '--nats',
      newTable().nats.urls[0],
    ]);
    expect(run).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  test.each([
    [[], /FILE/],
    [['package.js'], /--nats/],
    [['package.js', '--nats', 'unused', '--shard', '4/4'], /--shard/],
    [['package.js', '--nats', 'nats://me:secret@unused'], /^(?!.*secret).*export them as nats/s],
    [['jest.config.js', '--nats', 'unused'], /does not export name, codec, key, capacity/],
  ])('vma serve %j says what is wrong', async (args, message) => {
    const run = await runNode(['dist/cli/main.js', 'serve', ...args]);
    expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });
});
