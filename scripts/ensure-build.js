// Runs before the tests, and builds unless the build is that of the present sources.
const { spawnSync } = require('node:child_process');
const { staleness } = require('./build-stamp');

const why = staleness();
if (why) {
  console.log(`Building first: ${why}`);
  // On Windows npm is a batch file, which takes a shell.
  process.exitCode = spawnSync('npm run build', { shell: true, stdio: 'inherit' }).status ?? 1;
}
