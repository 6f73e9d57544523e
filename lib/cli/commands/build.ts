import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { loadAddon } from '../../native';
import { defineCommand } from '../command';
import { PACKAGE_ROOT } from '../system';

export const build = defineCommand({
  name: 'build',
  summary: 'Compile the native addon for this machine',
  options: {},
  run({ output }) {
    // Package managers want to build whatever has a binding.gyp at its top, so ours travels in dist/.
    cpSync(join(PACKAGE_ROOT, 'dist', 'binding.gyp'), join(PACKAGE_ROOT, 'binding.gyp'), {
      force: false,
    });
    // npm includes node-gyp. On Windows npm is a batch file, which needs a shell.
    const { status, error } = spawnSync('npm run build:native', {
      cwd: PACKAGE_ROOT,
      shell: true,
      stdio: ['ignore', process.stderr, process.stderr],
    });
    if (status !== 0) {
      const needs = 'It needs npm, Python, make and a C++20 compiler';
      throw new Error(`The build failed. ${needs}; the lines above say more`, { cause: error });
    }
    loadAddon();
    output.text('The addon is built, and it loads.');
    output.data({ ok: true });
    return true;
  },
});
