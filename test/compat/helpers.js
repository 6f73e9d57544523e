// Runs the package as a user does. Nothing here loads the tests' addon or an internal module.
const { execFile } = require('node:child_process');
const { join } = require('node:path');
const manifest = require('virtual-multi-array/package.json');
const { allowing } = require('../support/system');

const ROOT = join(__dirname, '..', '..');
const RELEASE = join(__dirname, '0.1.0');

/** The host card is on every machine, and compiles no kernels. */
const ON_HOST = { VMA_DEVICE: 'host' };

/** Resolves to the exit code, or the signal that ended Node, and to what it printed. */
function runNode(args, { cwd, env } = {}) {
  const options = { cwd, env: { ...process.env, ...env }, timeout: allowing(110_000) };
  return new Promise((resolve) => {
    execFile(process.execPath, ['--no-warnings', ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

/** Runs `vma` with no driver to be found, so that it is quick and the same on every machine. */
function runVma(args, cwd) {
  const env = { ...ON_HOST, OCL_ICD_VENDORS: join(cwd, 'no-drivers'), OCL_ICD_FILENAMES: '' };
  return runNode([join(ROOT, manifest.bin.vma), ...args], { cwd, env });
}

/** Every key of a JSON value, with its type: `{ a: [{ b: 1 }] }` has '.a[].b: number'. */
function keysOf(value, path = '') {
  if (Array.isArray(value)) return [...new Set(value.flatMap((item) => keysOf(item, `${path}[]`)))];
  if (value === null) return [`${path}: null`];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => keysOf(item, `${path}.${key}`));
}

const missingFrom = (actual, recorded) => recorded.filter((item) => !actual.includes(item));

module.exports = { ON_HOST, RELEASE, ROOT, keysOf, missingFrom, runNode, runVma };
