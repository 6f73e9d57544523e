const { request } = require('node:http');
const { json } = require('node:stream/consumers');
const { describeWithNats, startNats, until } = require('../nats/servers');
const { runNode, temporaryFolder } = require('../support/helpers');

const pathOf = temporaryFolder();

describeWithNats('the feature cluster', () => {
  let nats;
  const services = [];
  beforeAll(async () => (nats = await startNats()));
  afterAll(async () => {
    for (const { child } of services) child?.kill('SIGKILL');
    await nats.stop();
  });

  async function start(workers) {
    const service = { lines: [] };
    services.push(service);
    const options = [
      '--nats',
      nats.urls[0],
      '--port',
      '0',
      '--workers',
      workers,
      '--capacity',
      '100',
    ];
    service.ended = runNode(
      ['out/js/examples/feature-cluster/main.js', ...options, '--snapshots', pathOf()],
      {
        env: { VMA_DEVICE: 'host' },
        onLine: (line, child) => Object.assign(service, { child }).lines.push(line),
      },
    );
    const serving = until(() => service.lines.find((line) => line.startsWith('Serving')));
    const line = await Promise.race([serving, service.ended.then((it) => Promise.reject(it))]);
    // Each on a connection of its own, since a worker that stops closes the idle ones.
    service.ask = (method, path) =>
      new Promise((resolve, reject) => {
        request(line.split(' at ')[1] + path, { method, agent: false }, resolve)
          .on('error', reject)
          .end();
      }).then(json);
    return service;
  }

  test('counts on while its workers are replaced, and after it was killed', async () => {
    const path = `/users/${2n ** 64n - 1n}`;
    const first = await start('2');
    let views = 0;
    first.child.kill('SIGHUP');
    await until(async () => {
      expect(await first.ask('POST', `${path}/views`)).toMatchObject({ views: ++views });
      return first.lines.includes('Replaced the workers');
    });
    first.child.kill('SIGKILL');
    await first.ended;

    const second = await start('1');
    expect(await second.ask('GET', '/top')).toEqual([
      { key: '18446744073709551615', value: views },
    ]);
    expect(await second.ask('GET', `/users/${2n ** 64n}`)).toEqual({
      error: expect.stringMatching(/key/),
    });
    second.child.kill('SIGTERM');
    expect(await second.ended).toMatchObject({ code: 0, stderr: '' });
  });
});
