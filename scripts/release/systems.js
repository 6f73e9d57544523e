// The systems that a release has an addon for, named as `${process.platform}-${process.arch}`.
const { join } = require('node:path');

/**
 * @typedef {object} System
 * @property {string} target Zig's name for it, with the oldest version that is served.
 * @property {string[]} linkFlags
 */

/** The oldest that Node.js 20 runs on. */
const GLIBC = '2.28';

const LINUX_FLAGS = [`-Wl,--version-script=${join(__dirname, 'exports.map')}`];

/** @type {Record<string, System>} */
const SYSTEMS = {
  'linux-x64': { target: `x86_64-linux-gnu.${GLIBC}`, linkFlags: LINUX_FLAGS },
  'linux-arm64': { target: `aarch64-linux-gnu.${GLIBC}`, linkFlags: LINUX_FLAGS },
  'win32-x64': { target: 'x86_64-windows-gnu', linkFlags: [] },
  'darwin-arm64': { target: 'aarch64-macos.11.0', linkFlags: ['-undefined', 'dynamic_lookup'] },
};

module.exports = { GLIBC, SYSTEMS };
