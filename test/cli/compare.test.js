const fs = require('node:fs');
const { runNode, temporaryFolder } = require('../support/helpers');

const pathOf = temporaryFolder();
const compare = (...args) => runNode(['dist/bench/compare.js', ...args]);
const UNITS = { time: 'ns', rate: 'GB/s' };
let runs = 0;

/** Writes a run's results, and returns their path. A row whose value is undefined has failed. */
function runWith(values) {
  const rows = Object.entries(values).map(([id, value]) => {
    const status = value === undefined ? 'failed' : 'measured';
    return { id, title: id, unit: UNITS[id], value, status };
  });
  const path = pathOf(`${runs++}.json`);
  fs.writeFileSync(path, JSON.stringify({ date: 'today', card: { name: 'A' }, system: {}, rows }));
  return path;
}

test.each([
  [{ time: 104, rate: 96 }, 0, 'worse: none'],
  [{ time: 50, rate: 200 }, 0, 'worse: none'],
  [{ time: 106, rate: 100 }, 1, 'worse: time\n'],
  [{ time: 100, rate: 94 }, 1, 'worse: rate\n'],
  [{ time: 100 }, 1, 'missing after: rate\n'],
  [{ time: undefined, rate: 100 }, 1, 'missing after: time\n'],
])('from 100 to %j, it exits with %d', async (after, code, text) => {
  const result = await compare(runWith({ time: 100, rate: 100 }), '--after', runWith(after));
  expect(result).toMatchObject({ code, stdout: expect.stringContaining(text) });
});

test('several runs give their median, or with --best their best', async () => {
  const after = [300, 100, 200].map((value) => runWith({ time: value, rate: value }));
  const args = [runWith({ time: 100, rate: 100 }), '--after', ...after];
  expect((await compare(...args)).stdout).toMatch(/time +100 ns +200 ns +2\.000×/);
  const { stdout } = await compare('--best', ...args);
  expect(stdout).toMatch(/time +100 ns +100 ns +1\.000×\nrate +100 GB\/s +300 GB\/s +3\.000×/);
});

test('it refuses a missing side, and a file of something else', async () => {
  const run = runWith({ time: 1 });
  expect(await compare(run)).toMatchObject({ code: 2, stderr: expect.stringMatching(/Usage/) });
  expect(await compare(run, '--after', 'package.json')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/package\.json is not a result/),
  });
});
