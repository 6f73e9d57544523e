// Three NATS servers, two shards with two holders each, and three clients: all in processes of their
// own, which are killed under load.
const { fork } = require('node:child_process');
const { join } = require('node:path');
const { jetstreamManager } = require('@nats-io/jetstream');
const { range, temporaryFolder } = require('../../support/helpers');
const { SEED } = require('../../support/seed');
const { isLong } = require('../../support/setups');
const { describeWithNats, kill, startNats, until } = require('../servers');
const { SHARED_KEYS } = require('./shape');

const pathOf = temporaryFolder();
const ROUNDS = isLong ? 2 : 1;
/** Between a client's calls. */
const PAUSE_MILLIS = isLong ? 0 : 60;
const RECOVERY_MILLIS = 90_000;

describeWithNats('a cluster', () => {
  const children = [];
  let nats;
  beforeAll(async () => (nats = await startNats(3)));
  afterAll(async () => {
    await Promise.all(children.map((child) => kill(child)));
    await nats.stop();
  });

  function start(program, settings) {
    const env = { ...process.env, ...(!isLong && { VMA_DEVICE: 'host' }) };
    const argument = JSON.stringify({ urls: nats.urls, ...settings });
    const child = fork(join(__dirname, program), [argument], { env, silent: true });
    let output = '';
    child.stderr.on('data', (text) => (output += text));
    const ended = new Promise((resolve) => child.once('close', resolve));
    child.answer = () =>
      new Promise((resolve, reject) => {
        child.once('message', resolve);
        ended.then(() => reject(new Error(`${program} has ended:\n${output}`)));
      });
    child.ask = (request) => {
      child.send(request, () => {});
      return child.answer();
    };
    children.push(child);
    return child.answer().then(() => child);
  }

  const holders = [];
  async function startHolders(...numbers) {
    const options = { shards: 2, capacity: 1000, logReplicas: 3, snapshots: pathOf() };
    const started = numbers.map(
      async (n) => (holders[n] = await start('holder.js', { ...options, shard: n >> 1 })),
    );
    await Promise.all(started);
  }

  async function logInfo() {
    const connection = await nats.connect();
    const { streams } = await jetstreamManager(connection, { checkAPI: false, timeout: 1000 });
    const led = () =>
      streams.info('vma_load_0').then(
        (info) => info.cluster.leader && info,
        () => false,
      );
    return until(led, RECOVERY_MILLIS).finally(() => connection.close());
  }

  test('loses no resolved write, and applies none twice', async () => {
    await startHolders(0, 1, 2, 3);
    const clients = await Promise.all(
      range(3, (number) => start('client.js', { number, seed: SEED, pause: PAUSE_MILLIS })),
    );
    const reports = (request = 'report') =>
      Promise.all(clients.map((client) => client.ask(request)));

    /** Waits until every client has written some more, and gives the slowest read meanwhile. */
    async function progress() {
      let slowest = 0;
      const rounds = async () =>
        (await reports()).map((report) => {
          slowest = Math.max(slowest, report.slowestRead);
          return report.rounds;
        });
      const before = await rounds();
      await until(
        async () => (await rounds()).every((now, n) => now >= before[n] + 10),
        RECOVERY_MILLIS,
      );
      return slowest;
    }

    // So the holders that come back must start from a snapshot.
    await until(async () => (await logInfo()).state.first_seq > 1, RECOVERY_MILLIS);
    for (let round = 0; round < ROUNDS; round++) {
      await progress();
      await Promise.all([kill(holders[0]), kill(holders[3])]);
      const slowestRead = await progress();
      // A busy machine can stall for as long. retries.test.js shows the bound on a clock of its own.
      if (isLong) expect(slowestRead).toBeLessThan(2000);

      await kill(holders[1]);
      await startHolders(0, 1, 3);
      await progress();

      const { leader } = (await logInfo()).cluster;
      const server = nats.servers.find(({ name }) => name === leader);
      await server.kill();
      await progress();
      await server.start();
      await progress();

      await Promise.all([...holders.map((it) => kill(it)), ...nats.servers.map((it) => it.kill())]);
      await Promise.all(nats.servers.map((it) => it.start()));
      await startHolders(0, 1, 2, 3);
      await progress();
    }

    const done = await reports('stop');
    const total = (valueOf) => done.reduce((sum, report) => sum + valueOf(report), 0);
    const expected = [
      ...range(SHARED_KEYS, (id) => ({
        id,
        added: total((it) => it.rounds),
        updated: total((it) => it.updated[id]),
      })),
      ...done.flatMap(({ rounds }, n) =>
        range(SHARED_KEYS, (i) => ({ id: (n + 1) * SHARED_KEYS + i, added: rounds, updated: 0 })),
      ),
    ];
    const rowsOf = async (...numbers) =>
      (await Promise.all(numbers.map((n) => holders[n].ask('rows'))))
        .flat()
        .sort((a, b) => a.id - b.id);
    const areEqual = async () =>
      JSON.stringify(await rowsOf(0, 2)) === JSON.stringify(await rowsOf(1, 3));
    await until(areEqual);
    expect(await rowsOf(0, 2)).toEqual(expected);
  }, 600_000);
});
