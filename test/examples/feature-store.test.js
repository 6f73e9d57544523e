const { setTimeout: sleep } = require('node:timers/promises');
const { range, runNode, temporaryFolder } = require('../support/helpers');
const { isWindows, testIf } = require('../support/system');

const pathOf = temporaryFolder();
/** Of the made-up users 1 and 2, and one that none has. */
const [FIRST, SECOND, NEW] = [
  '11400714819323198485',
  '4354685564936845354',
  '18446744073709551615',
];

/** Runs the service while `use` does, and gives its last output. */
async function withService(args, use) {
  let started;
  const serving = new Promise((resolve) => (started = resolve));
  const onLine = (line, child) => /^Serving/.test(line) && started([line.split(' at ')[1], child]);
  const program = 'out/js/examples/feature-store/main.js';
  const usual = ['--users', '1000', '--port', '0', '--snapshots', pathOf('snapshots')];
  const ended = runNode([program, ...usual, ...args], { onLine });
  const [address, child] = await Promise.race([serving, ended.then((it) => Promise.reject(it))]);

  /** Gives the body, or the status of a refusal. */
  async function ask(method, path, body) {
    const response = await fetch(address + path, { method, body: JSON.stringify(body) });
    if (!response.ok) return response.status;
    return path === '/metrics' ? response.text() : response.json();
  }
  try {
    await use(ask);
  } finally {
    child.kill('SIGTERM');
  }
  return ended;
}

// Windows has no signal with which to stop it.
testIf(!isWindows)(
  'the feature store serves, counts, expires, and restarts from its files',
  async () => {
    const events = [FIRST, FIRST, NEW].map((id) => ({ id, kind: 'views' }));
    const taste = range(12);
    let token;
    const firstRun = await withService(['--threads', '3'], async (ask) => {
      const counting = range(40, () =>
        ask('POST', '/events', [...events, { id: FIRST, kind: 'clicks' }]),
      );
      await Promise.all([...counting, ask('PUT', `/users/${FIRST}`, taste)]);
      expect(await ask('POST', '/lookup', [NEW, FIRST, '5', SECOND])).toMatchObject([
        { id: NEW, views: 40, clicks: 0 },
        { id: FIRST, views: 80, clicks: 40, taste },
        null,
        { id: SECOND, views: 0, taste: range(12, (n) => (2 + n) / 16) },
      ]);
      expect(await ask('DELETE', `/users/${SECOND}`)).toEqual({ deleted: true });
      ({ token } = await ask('POST', `/login/${FIRST}`));

      const refused = await Promise.all([
        ask('POST', '/lookup', ['18446744073709551616']),
        ask('POST', '/lookup', { ids: [] }),
        ask('POST', '/events', [...events, { id: FIRST, kind: 'id' }]),
        ask('PUT', `/users/${FIRST}`, [1]),
        ask('GET', '/sessions/1'),
        ask('POST', '/lookup', range(300_000)),
        ask('GET', '/nothing'),
      ]);
      expect(refused).toEqual([400, 400, 400, 400, 400, 413, 404]);
    });
    expect(firstRun).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/counting 120 views/),
    });

    const secondRun = await withService(
      ['--threads', '1', '--session-seconds', '0'],
      async (ask) => {
        expect(await ask('GET', `/users/${SECOND}`)).toBe(404);
        const brief = await ask('POST', `/login/${NEW}`);
        const isExpired = async () =>
          /^vma_rows{table="sessions"} 1$/m.test(await ask('GET', '/metrics'));
        while (!(await isExpired())) await sleep(50);
        expect(await ask('GET', `/sessions/${brief.token}`)).toBe(404);
        expect(await ask('GET', `/sessions/${token}`)).toMatchObject({
          id: FIRST,
          views: 80,
          taste,
        });
      },
    );
    expect(secondRun).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/Error/) });
  },
);
