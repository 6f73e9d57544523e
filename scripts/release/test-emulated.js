// Runs the tests on another system's Node.js, with addons that are compiled as a release's are.
// Further arguments go to jest.
//   npm run test:emulated -- win32-x64 test/io
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { join } = require('node:path');
const { CACHE } = require('../tools');
const { compileAddon } = require('./compile');
const { EMULATORS } = require('./emulators');

const ROOT = join(__dirname, '..', '..');
/** All that the tests read. */
const PARTS = [
  ...['dist', 'out/js', 'docs', 'examples', 'lib', 'native', 'bench', 'scripts', 'test'],
  ...['README.md', 'LICENSE', 'binding.gyp', 'jest.config.js', 'package.json', 'tsconfig.json'],
];

/**
 * Installs the dependencies as that system would, since jest has native parts of its own.
 * @param {string} system
 * @param {string} folder
 */
function installDependencies(system, folder) {
  const lock = fs.readFileSync(join(ROOT, 'package-lock.json'));
  const copy = join(folder, 'package-lock.json');
  if (fs.existsSync(copy) && lock.equals(fs.readFileSync(copy))) return;

  const [os, cpu] = system.split('-');
  const args = ['ci', `--os=${os}`, `--cpu=${cpu}`, '--ignore-scripts', '--loglevel=error'];
  fs.writeFileSync(copy, lock);
  try {
    execFileSync('npm', [...args, '--no-audit', '--no-fund'], { cwd: folder, stdio: 'inherit' });
  } catch (error) {
    fs.rmSync(copy);
    throw error;
  }
}

/**
 * Copies the built checkout, with that system's addons in the place of this one's.
 * @param {string} system
 * @returns {Promise<string>}
 */
async function copyCheckout(system) {
  const folder = join(CACHE, 'checkouts', system);
  for (const part of PARTS) {
    fs.rmSync(join(folder, part), { recursive: true, force: true });
    fs.cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  }
  for (const name of /** @type {const} */ (['vma', 'vma_test'])) {
    fs.cpSync(await compileAddon(system, name), join(folder, 'build', 'Release', `${name}.node`));
  }
  installDependencies(system, folder);
  // The benchmark compares with lmdb where that is installed, but it can't open a store under Wine.
  if (system === 'win32-x64') {
    fs.rmSync(join(folder, 'node_modules', 'lmdb'), { recursive: true, force: true });
  }
  return folder;
}

/** @param {string[]} args */
async function main([system, ...jestArguments]) {
  if (!Object.hasOwn(EMULATORS, system)) {
    const names = Object.keys(EMULATORS).join('|');
    throw new Error(`Usage: npm run test:emulated -- ${names} [arguments for jest]`);
  }
  const { node, env } = await EMULATORS[system]();
  const folder = await copyCheckout(system);

  // Under Wine, Node can't write to a pipe or a terminal of the host's, but it can to a file.
  const logPath = join(folder, 'jest.log');
  const log = fs.openSync(logPath, 'w');
  console.log(`Testing; the output gathers in ${logPath}`);
  const [command, ...args] = [...node, 'node_modules/jest/bin/jest.js', ...jestArguments];
  const jest = spawn(command, args, {
    cwd: folder,
    // The node-gyp that npm names is this machine's.
    env: { ...process.env, ...env, VMA_TEST_EMULATED: system, npm_config_node_gyp: undefined },
    stdio: ['ignore', log, log],
  });
  process.on('SIGTERM', () => jest.kill());
  const [code] = await once(jest, 'close');
  process.stdout.write(fs.readFileSync(logPath));
  process.exitCode = code ?? 1;
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
