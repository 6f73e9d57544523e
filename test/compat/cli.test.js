// A script that calls release 0.1.0's `vma` finds the same commands, flags and JSON keys.
const { existsSync, writeFileSync } = require('node:fs');
const { temporaryFolder } = require('../support/helpers');
const { keysOf, missingFrom, runVma } = require('./helpers');
const { commands, runs, benchRows } = require('./0.1.0/cli.json');

const pathOf = temporaryFolder();
const vma = (...args) => runVma(args, pathOf());

async function json(...args) {
  const { code, stdout, stderr } = await vma(...args);
  expect({ code, problem: code === 0 ? '' : stderr + stdout }).toEqual({ code: 0, problem: '' });
  return JSON.parse(stdout);
}

// The files that the recorded command lines name.
beforeAll(() => {
  const entry = JSON.stringify(require.resolve('virtual-multi-array'));
  const script = `
    const { VirtualMultiArray, u8 } = require(${entry});
    new VirtualMultiArray(u8, 5000).read(0, Number(process.argv[2]));`;
  writeFileSync(pathOf('script.js'), script);
  writeFileSync(pathOf('data.txt'), 'There and back again');
});

test.each(['--help', '-h', 'help'])('vma %s lists every command', async (flag) => {
  const { code, stdout } = await vma(flag);
  expect(code).toBe(0);
  expect(missingFrom(stdout.split(/\s+/), Object.keys(commands))).toEqual([]);
});

test('vma --version prints the version alone', async () => {
  const { version } = require('virtual-multi-array/package.json');
  expect(await vma('--version')).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test('a wrong command line exits with 2, and a failure with 1', async () => {
  expect(await vma('devices', '--no-such-flag')).toMatchObject({ code: 2 });
  expect(await vma('demo', 'no-such-file')).toMatchObject({ code: 1 });
});

test.each(Object.entries(commands))(
  'vma %s takes its flags, and lists them',
  async (name, usages) => {
    const words = usages.flatMap((usage) => usage.split(' '));
    const { code, stdout, stderr } = await vma(name, ...words);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    const flags = words.filter((word) => word.startsWith('--'));
    expect(missingFrom(stdout.match(/--[\w-]+/g), flags)).toEqual([]);
  },
);

test.concurrent.each(runs)('vma $line prints its keys', async ({ line, keys, writes }) => {
  expect(missingFrom(keysOf(await json(...line.split(' '))), keys)).toEqual([]);
  expect(writes.filter((path) => !existsSync(pathOf(path)))).toEqual([]);
});

test('vma bench has every suite and row that --only could name', async () => {
  const rows = await json('bench', '--json', '--list');
  const names = rows.flatMap(({ suite, id }) => [suite, id]);
  expect(missingFrom(names, benchRows)).toEqual([]);
});

test("vma bench draws a report from the release's results", async () => {
  const results = require.resolve('./0.1.0/files/bench-results.json');
  const drawn = await json('bench', '--json', '--from', results, '--report', 'redrawn');
  expect(drawn).toMatchObject(require(results));
  expect(existsSync(pathOf('redrawn/index.html'))).toBe(true);
});
