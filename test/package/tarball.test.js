// What the published package holds.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { join, posix } = require('node:path');
const manifest = require('../../package.json');
const { ROOT, runNode, temporaryFolder } = require('../support/helpers');
const { describeIf } = require('../support/system');

const pathOf = temporaryFolder();
/** npm names itself to the scripts that it runs. */
const npm = process.env.npm_execpath;

describeIf(npm)('the tarball', () => {
  let files;
  beforeAll(() => {
    const args = [
      npm,
      'pack',
      '--dry-run',
      '--json',
      '--ignore-scripts',
      '--foreground-scripts=false',
    ];
    const [tarball] = Object.values(
      JSON.parse(execFileSync(process.execPath, args, { cwd: ROOT })),
    );
    files = tarball.files.map(({ path }) => path);
  });

  test('has nothing that makes a package manager want to build', () => {
    expect(files).not.toContain('binding.gyp');
    expect(manifest.gypfile).toBe(false);
    expect(Object.keys(manifest.scripts).filter((it) => /^(pre|post)?install$/.test(it))).toEqual(
      [],
    );
  });

  test('has all that its pages link to', () => {
    const pages = files.filter((path) => /^(README|docs\/.*)\.md$/.test(path));
    const targets = pages.flatMap((page) => {
      const links = fs.readFileSync(join(ROOT, page), 'utf8').matchAll(/\]\((?!http)([^)#]+)/g);
      return Array.from(links, ([, target]) => posix.join(posix.dirname(page), target));
    });
    expect(targets).toContain('docs/installing.md');
    const isShipped = (target) => files.some((it) => it === target || it.startsWith(`${target}/`));
    expect(targets.filter((target) => !isShipped(target))).toEqual([]);
  });
});

test('packing without scripts keeps the addons, though npm 10 runs `prepare`', async () => {
  const script = pathOf('scripts/prepare.js');
  fs.cpSync(join(ROOT, 'scripts', 'prepare.js'), script);
  fs.mkdirSync(pathOf('prebuilds/other-system'), { recursive: true });
  const env = { npm_command: 'pack', npm_config_ignore_scripts: 'true' };
  expect(await runNode([script], { env })).toMatchObject({ code: 0, stdout: '' });
  expect(fs.readdirSync(pathOf('prebuilds'))).toEqual(['other-system']);
});
