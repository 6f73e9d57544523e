// Every code sample compiles under strict, runs, and prints what its comments say.
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { dirname, join } = require('node:path');
const { hasNats, startNats } = require('../nats/servers');
const { ROOT, temporaryFolder } = require('../support/helpers');
const { mainCard } = require('../support/setups');
const { allowing, hasFfi } = require('../support/system');
const { samplesOf } = require('./samples');

const pathOf = temporaryFolder();
const docs = fs.readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
const pages = ['README.md', ...docs.map((name) => join('docs', name))];
const samples = pages.flatMap((page) =>
  samplesOf(join(ROOT, page)).map((code, n) => ({
    name: `${page.replace(/\W/g, '-')}-${n}`,
    code,
  })),
);

// Inside the package, where its own name can be imported.
const folder = join(ROOT, 'out', 'samples');

beforeAll(() => {
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  for (const { name, code } of samples) fs.writeFileSync(join(folder, `${name}.mts`), code);
  const compilerOptions = { strict: true, module: 'node16', target: 'es2022', skipLibCheck: true };
  const config = { compilerOptions: { ...compilerOptions, rootDir: '.', types: ['node'] } };
  fs.writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const tsc = [require.resolve('typescript/bin/tsc'), '-p', folder];
  expect(spawnSync(process.execPath, tsc, { encoding: 'utf8' }).stdout).toBe('');
}, allowing(120_000));

let nats;
beforeAll(async () => hasNats && (nats = await startNats()));
afterAll(() => nats?.stop());

function canRun({ code }) {
  if (code.includes("/nats'")) return hasNats;
  const hasOpenCl = mainCard.kind !== 'host';
  if (code.includes("/opencl'")) return hasOpenCl && hasFfi;
  return hasOpenCl || !code.includes('.transform(');
}

test.each(samples.filter(canRun))('$name', ({ name, code }) => {
  const args = ['--no-warnings', join(folder, `${name}.mjs`)];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: pathOf(),
    env: { ...process.env, NATS_URL: nats?.urls[0] },
    encoding: 'utf8',
  });
  const promised = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(
    ([, line]) => `${line}\n`,
  );
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: promised.join(''), stderr: '' });
});

test.each(pages)('the links of %s lead to files', (page) => {
  const links = fs.readFileSync(join(ROOT, page), 'utf8').matchAll(/\]\((?!http)([^)#]+)/g);
  const paths = Array.from(links, ([, target]) => join(ROOT, dirname(page), target));
  expect(paths.filter((path) => !fs.existsSync(path))).toEqual([]);
});
