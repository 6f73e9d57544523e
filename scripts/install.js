// Runs when the package is installed, and builds the addon unless the prebuilt one loads here.
// In a checkout, `prepare` does the building.
const { spawnSync } = require('node:child_process');
const { existsSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');
const run = (args, stdio) => spawnSync(process.execPath, args, { cwd: root, stdio }).status;

// In a process of its own, since an addon for another system may crash instead of failing.
const addonLoads = () => run(['-e', "require('./dist/native').loadAddon()"], 'ignore') === 0;

if (!existsSync(join(root, 'lib')) && !addonLoads()) {
  process.exitCode = run(['dist/cli/main.js', 'build'], 'inherit') ?? 1;
}
