const { range, runNode } = require('../support/helpers');
const { isWindows, testIf } = require('../support/system');

// Windows has no signal with which to stop it.
testIf(!isWindows)(
  'the feature store serves, counts from its workers, and stops cleanly',
  async () => {
    let started;
    const serving = new Promise((resolve) => (started = resolve));
    const onLine = (line, child) =>
      /^Serving/.test(line) && started([line.split(' at ')[1], child]);
    const program = 'out/js/examples/feature-store/main.js';
    const ended = runNode([program, '--users', '100000', '--port', '0', '--threads', '3'], {
      onLine,
    });
    const [address, child] = await Promise.race([serving, ended.then((it) => Promise.reject(it))]);
    const post = (path, body) =>
      fetch(address + path, { method: 'POST', body: JSON.stringify(body) });

    try {
      const events = [5, 5, 99_999].map((id) => ({ id, kind: 'views' }));
      await Promise.all(range(40, () => post('/events', [...events, { id: 5, kind: 'clicks' }])));
      expect(await (await post('/lookup', [99_999, 5, 6])).json()).toMatchObject([
        { id: 99_999, views: 40, clicks: 0 },
        { id: 5, views: 80, clicks: 40 },
        { id: 6, views: 0, taste: range(13, (n) => ((6 + n) % 16) / 16) },
      ]);
      expect(await (await fetch(`${address}/users/5`)).json()).toMatchObject({ views: 80 });
      expect(await (await fetch(`${address}/metrics`)).text()).toMatch(
        /^vma_downloaded_bytes_total [1-9]/m,
      );

      const refused = await Promise.all([
        post('/lookup', [100_000]),
        post('/lookup', { ids: [] }),
        post('/events', [...events, { id: 5, kind: 'id' }]),
        post('/lookup', range(300_000)),
        fetch(`${address}/nothing`),
      ]);
      expect(refused.map(({ status }) => status)).toEqual([400, 400, 400, 413, 404]);
    } finally {
      child.kill('SIGTERM');
    }
    expect(await ended).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/counting 120 views/),
    });
  },
);
