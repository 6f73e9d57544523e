// What many suites share.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { allowing } = require('./system');

const ROOT = join(__dirname, '..', '..');

/** Gives a function that returns its argument, and closes that after the test. */
function closing() {
  const open = [];
  afterEach(() => open.splice(0).forEach((resource) => resource.close()));
  return (resource) => {
    open.push(resource);
    return resource;
  };
}

/** Gives a function that makes a file's path in a folder which is removed after the suite. */
function temporaryFolder() {
  let folder;
  afterAll(() => folder && rmSync(folder, { recursive: true, force: true }));
  return (name = '') => join((folder ??= mkdtempSync(join(tmpdir(), 'vma-test-'))), name);
}

/** Matches a coded error, for `toThrow`. */
function coded(code, message = /./) {
  return expect.objectContaining({
    code: `ERR_VMA_${code}`,
    message: expect.stringMatching(message),
  });
}

/** Matches the errors that a failing card may cause. */
function deviceFailure() {
  const code = expect.stringMatching(/^ERR_VMA_(DEVICE|OUT_OF_MEMORY)$/);
  return expect.objectContaining({ code });
}

/** A seeded generator of numbers from 0 up to 1, with `below(n)` and `pick(list)`. */
function seededRandom(seed) {
  let state = seed;
  const random = () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
  random.below = (limit) => Math.floor(random() * limit);
  random.pick = (list) => list[random.below(list.length)];
  return random;
}

/** Runs Node to its end. `onLine(line, child)` sees stdout as it comes. */
async function runNode(args, { env, onLine, timeout = allowing(50_000) } = {}) {
  const child = spawn(process.execPath, args, {
    cwd: ROOT,
    env: { ...process.env, ...env },
    timeout,
    killSignal: 'SIGKILL',
  });
  const output = { stdout: '', stderr: '' };
  child.stderr.on('data', (text) => (output.stderr += text));
  child.stdout.on('data', (text) => {
    output.stdout += text;
    for (const line of String(text).split('\n')) onLine?.(line, child);
  });
  const [code, signal] = await once(child, 'close');
  return { code, signal, ...output };
}

const range = (length, valueAt = (index) => index) => Array.from({ length }, (_, i) => valueAt(i));

module.exports = {
  ROOT,
  closing,
  coded,
  deviceFailure,
  range,
  runNode,
  seededRandom,
  temporaryFolder,
};
