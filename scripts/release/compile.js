// Compiles the addon for any system with Zig's Clang, which brings each system's headers and links
// its own C++ runtime in. Zig keeps what it has compiled, so a second build is quick.
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const { availableParallelism } = require('node:os');
const { basename, dirname, join } = require('node:path');
const { promisify } = require('node:util');
const { CACHE, fromConda } = require('../tools');
const { SYSTEMS } = require('./systems');

const ROOT = join(__dirname, '..', '..');
const ZIG_VERSION = '0.15.2';
const NODE_API = join(ROOT, 'node_modules', 'node-api-headers');
const KERNELS = join(ROOT, 'native', 'device', 'opencl');
const JOBS = Number(process.env.JOBS) || availableParallelism();

const COMPILE_FLAGS = [
  '-std=c++20',
  '-O2',
  '-g0',
  '-fPIC',
  '-fvisibility=hidden',
  '-DNAPI_VERSION=8',
  '-DNAPI_CPP_EXCEPTIONS',
  '-DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
  '-Inative',
  '-Inode_modules/node-addon-api',
  '-Inode_modules/node-api-headers/include',
];

/** Zig compiles its C++ runtime anew for each choice of these, which takes minutes. */
const LIBRARY_FLAGS = ['-shared', '-O2', '-s'];

/** What each addon has beside the files in native/sources.txt. */
const OWN_SOURCES = {
  vma: ['native/addon/module.cpp'],
  vma_test: ['test/native/test_addon.cpp', 'test/native/rigged_device.cpp'],
};

/**
 * @param {string} command
 * @param {string[]} args
 */
async function run(command, args) {
  await promisify(execFile)(command, args, { cwd: ROOT, maxBuffer: Infinity });
}

/** @param {string[]} args */
async function zig(args) {
  const prefix = fromConda(join(CACHE, 'tools', `zig-${ZIG_VERSION}`), `zig=${ZIG_VERSION}`);
  await run(join(prefix, 'bin', 'zig'), args);
}

/**
 * Writes a header for each of the addon's kernel files: storage.cl gives `kStorageSource`, in
 * storage_cl.h.
 * @param {string} folder
 */
async function embedKernels(folder) {
  for (const file of fs.readdirSync(KERNELS).filter((name) => name.endsWith('.cl'))) {
    const stem = basename(file, '.cl');
    const title = stem.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
    const paths = [join(KERNELS, file), join(folder, `${stem}_cl.h`)];
    await run(process.execPath, ['scripts/embed-kernel.js', ...paths, `k${title}Source`]);
  }
}

/**
 * Compiles precompiled.h, and gives the flags that use it.
 * @param {string[]} flags
 * @param {string} folder
 * @returns {Promise<string[]>}
 */
async function precompileHeaders(flags, folder) {
  const [source, output] = [join(__dirname, 'precompiled.h'), join(folder, 'precompiled.pch')];
  // Zig's cache goes by contents. Clang would refuse its copy once a header's file time had changed.
  const kind = ['-x', 'c++-header', '-Xclang', '-fno-pch-timestamp'];
  await zig(['c++', ...flags, ...kind, source, '-o', output]);
  return ['-include-pch', output];
}

/**
 * Gives the object files.
 * @param {string[]} sources
 * @param {string[]} flags
 * @param {string} folder
 * @returns {Promise<string[]>}
 */
async function compileAll(sources, flags, folder) {
  /** @param {string} source */
  const objectOf = (source) => join(folder, `${source}.o`);
  const waiting = sources.values();
  async function work() {
    for (const source of waiting) {
      fs.mkdirSync(dirname(objectOf(source)), { recursive: true });
      await zig(['c++', ...flags, '-c', source, '-o', objectOf(source)]);
    }
  }
  await Promise.all(Array.from({ length: JOBS }, work));
  return sources.map(objectOf);
}

/**
 * A Windows library must name the file that each of its imports comes from, here node.exe.
 * @param {string} folder
 * @returns {Promise<string>}
 */
async function makeImportLibrary(folder) {
  const library = join(folder, 'node.lib');
  const definitions = join(NODE_API, 'def', 'node_api.def');
  await zig(['dlltool', '-m', 'i386:x86-64', '-d', definitions, '-l', library]);
  return library;
}

/**
 * Builds `out/addons/SYSTEM/NAME.node`, and gives its path.
 * @param {string} system
 * @param {keyof typeof OWN_SOURCES} name
 * @returns {Promise<string>}
 */
async function compileAddon(system, name) {
  const { target, linkFlags } = SYSTEMS[system];
  const folder = join(ROOT, 'out', 'addons', system);
  await embedKernels(folder);

  const shared = fs.readFileSync(join(ROOT, 'native', 'sources.txt'), 'utf8');
  const sources = [...shared.trim().split('\n'), ...OWN_SOURCES[name]];
  const flags = ['-target', target, ...COMPILE_FLAGS, `-I${folder}`];
  const headerFlags = await precompileHeaders(flags, folder);
  const inputs = await compileAll(sources, [...flags, ...headerFlags], folder);
  if (system.startsWith('win32')) inputs.push(await makeImportLibrary(folder));

  const addon = join(folder, `${name}.node`);
  await zig(['c++', '-target', target, ...LIBRARY_FLAGS, ...linkFlags, ...inputs, '-o', addon]);
  return addon;
}

module.exports = { LIBRARY_FLAGS, compileAddon, zig };
