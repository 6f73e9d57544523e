// Fetches the programs that tests and releases need, from Debian, conda-forge or npm.
const { execFileSync, spawnSync } = require('node:child_process');
const { existsSync } = require('node:fs');
const { homedir } = require('node:os');
const { join } = require('node:path');

/** Outside the checkout, so that all checkouts share one copy. */
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'virtual-multi-array');

/**
 * @param {string} command
 * @param {string[]} args
 */
function runInstaller(command, args) {
  try {
    execFileSync(command, args, { stdio: 'inherit' });
  } catch (error) {
    const isMissing = /** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT';
    const why = isMissing ? 'is not installed' : 'failed';
    throw new Error(`A tool is fetched with ${command}, which ${why}`, { cause: error });
  }
}

/**
 * Installs a conda package in `prefix`, unless that has been done, and gives the prefix.
 * @param {string} prefix
 * @param {string} name Such as `zig=0.15.2`.
 * @param {string} platform Whose build of it, in conda's words.
 * @returns {string}
 */
function fromConda(prefix, name, platform = 'linux-64') {
  if (!existsSync(join(prefix, 'conda-meta', 'history'))) {
    const source = ['--override-channels', '--channel', 'conda-forge', '--platform', platform];
    runInstaller('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...source, name]);
  }
  return prefix;
}

/**
 * @param {string} name
 * @returns {boolean}
 */
function isInstalled(name) {
  const query = ['--show', '--showformat=${db:Status-Status}', name];
  return spawnSync('dpkg-query', query, { encoding: 'utf8' }).stdout === 'installed';
}

/**
 * Installs Debian's packages on this machine, unless they are there.
 * @param {string[]} names
 */
function fromDebian(names) {
  if (names.every(isInstalled)) return;
  const [command, ...prefix] = process.getuid?.() === 0 ? ['apt-get'] : ['sudo', 'apt-get'];
  runInstaller(command, [...prefix, 'update']);
  runInstaller(command, [...prefix, 'install', '--yes', '--no-install-recommends', ...names]);
}

/**
 * Installs an npm package in `prefix`, unless that has been done, and gives the package's folder.
 * @param {string} prefix
 * @param {string} name
 * @param {string} version
 * @param {string[]} flags For `npm install`.
 * @returns {string}
 */
function fromNpm(prefix, name, version, flags = []) {
  const folder = join(prefix, 'node_modules', name);
  if (!existsSync(folder)) {
    const quiet = ['--no-audit', '--no-fund', '--loglevel=error'];
    runInstaller('npm', ['install', '--prefix', prefix, ...quiet, ...flags, `${name}@${version}`]);
  }
  return folder;
}

module.exports = { CACHE, fromConda, fromDebian, fromNpm };
