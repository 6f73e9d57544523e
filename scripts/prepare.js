// npm runs this in a checkout, and for an install from git. It builds everything, and puts this
// machine's addon where the package carries it, in the place of any other.
const { spawnSync } = require('node:child_process');
const { cpSync, rmSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');

// npm 10 runs it even for `npm pack --ignore-scripts`, which would cost a release its addons.
const { npm_command: command, npm_config_ignore_scripts: ignoresScripts } = process.env;
if (command === 'pack' && ignoresScripts === 'true') process.exit(0);

// On Windows npm is a batch file, which takes a shell.
const { status } = spawnSync('npm run build', { cwd: root, shell: true, stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);

const target = join(root, 'prebuilds', `${process.platform}-${process.arch}`, 'vma.node');
rmSync(join(root, 'prebuilds'), { recursive: true, force: true });
cpSync(join(root, 'build', 'Release', 'vma.node'), target);
