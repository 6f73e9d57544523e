// Puts this machine's addon where the package carries it, in the place of any other.
const { cpSync, rmSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');
const target = join(root, 'prebuilds', `${process.platform}-${process.arch}`, 'vma.node');
rmSync(join(root, 'prebuilds'), { recursive: true, force: true });
cpSync(join(root, 'build', 'Release', 'vma.node'), target);
