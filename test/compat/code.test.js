// Programs written for release 0.1.0 still compile under strict, and its doc samples still run.
const { readdirSync, readFileSync, rmSync } = require('node:fs');
const { basename, join } = require('node:path');
const { GraphicsCardSupplyDepot } = require('virtual-multi-array');
const { temporaryFolder } = require('../support/helpers');
const { allowing, hasFfi, testIf } = require('../support/system');
const { ON_HOST, RELEASE, ROOT, runNode } = require('./helpers');

// Inside the package, where its own name can be imported.
const COMPILED = join(ROOT, 'out', 'compat');

const pathOf = temporaryFolder();
const hasOpenCl = new GraphicsCardSupplyDepot().list().some(({ kind }) => kind !== 'host');
let compilation;

beforeAll(async () => {
  rmSync(COMPILED, { recursive: true, force: true });
  const tsc = require.resolve('typescript/bin/tsc');
  compilation = await runNode([tsc, '-p', __dirname, '--outDir', COMPILED]);
}, allowing(120_000));

test('the type tests and the samples compile', () => {
  expect(compilation).toEqual({ code: 0, stdout: '', stderr: '' });
});

for (const file of readdirSync(join(RELEASE, 'samples'))) {
  const name = basename(file, '.mts');
  const code = readFileSync(join(RELEASE, 'samples', file), 'utf8');
  const needsOpenCl = /\.transform\(|\/opencl'/.test(code);
  const needsFfi = code.includes("/opencl'");
  const declare = testIf((hasOpenCl || !needsOpenCl) && (hasFfi || !needsFfi));

  declare(`the sample ${name} prints what its comments say`, async () => {
    const comments = code.matchAll(/console\.log\(.*\); \/\/ (.*)/g);
    const stdout = Array.from(comments, ([, line]) => `${line}\n`).join('');
    const program = join(COMPILED, 'samples', `${name}.mjs`);
    const run = await runNode([program], { cwd: pathOf(), env: needsOpenCl ? {} : ON_HOST });
    expect(run).toEqual({ code: 0, stdout, stderr: '' });
  });
}
