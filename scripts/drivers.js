// The OpenCL implementations, beside the system's own, that run without a GPU, and how to get each.
const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { homedir } = require('node:os');
const { join } = require('node:path');

/** Outside the checkout, so that all checkouts share one copy. */
const CACHE = join(
  process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
  'virtual-multi-array',
  'drivers',
);

/**
 * `device` matches the name and vendor of the driver's device, and no other driver's. `library` is
 * what the OpenCL loader opens; a conda package says that itself.
 */
const DRIVERS = {
  pocl: { conda: 'pocl-cpu=7.1', device: /^cpu-/ },
  intel: { conda: 'intel-opencl-rt', device: /Intel\(R\) Corporation$/ },
  rusticl: {
    debian: ['mesa-opencl-icd', 'libclc-15'],
    library: 'libRusticlOpenCL.so.1',
    device: /^llvmpipe/,
    env: { RUSTICL_ENABLE: 'llvmpipe', LP_CL: '1' },
  },
  oclgrind: {
    debian: ['oclgrind'],
    library: '/usr/lib/oclgrind/liboclgrind-rt-icd.so',
    device: /^Oclgrind/,
    env: {
      // It interprets every instruction.
      VMA_TEST_SMALL: '1',
      // Inlining a function that returns a struct leaves an LLVM intrinsic that 21.10 can't run.
      OCLGRIND_BUILD_OPTIONS: '-Dalways_inline=noinline',
      OCLGRIND_GLOBAL_MEM_SIZE: String(2 ** 30),
    },
  },
};

function run(command, ...args) {
  try {
    execFileSync(command, args, { stdio: 'inherit' });
  } catch (error) {
    const why = error.code === 'ENOENT' ? 'is not installed' : 'failed';
    throw new Error(`The driver is fetched with ${command}, which ${why}`, { cause: error });
  }
}

function fetchFromConda({ conda }, folder) {
  const prefix = join(folder, 'prefix');
  const vendors = join(prefix, 'etc', 'OpenCL', 'vendors');
  if (!fs.existsSync(vendors)) {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    run('micromamba', 'create', '--yes', '--prefix', prefix, ...channel, conda);
  }
  // Otherwise Node loads the system's C++ library first, which is too old for the driver.
  return { OCL_ICD_VENDORS: vendors, LD_PRELOAD: join(prefix, 'lib', 'libstdc++.so.6') };
}

function isInstalled(name) {
  const query = ['--show', '--showformat=${db:Status-Status}', name];
  return spawnSync('dpkg-query', query, { encoding: 'utf8' }).stdout === 'installed';
}

function fetchFromDebian({ debian, library }, folder) {
  if (!debian.every(isInstalled)) {
    const aptGet = process.getuid() === 0 ? ['apt-get'] : ['sudo', 'apt-get'];
    run(...aptGet, 'update');
    run(...aptGet, 'install', '--yes', '--no-install-recommends', ...debian);
  }
  const vendors = join(folder, 'vendors');
  fs.mkdirSync(vendors, { recursive: true });
  fs.writeFileSync(join(vendors, 'driver.icd'), `${library}\n`);
  return { OCL_ICD_VENDORS: vendors };
}

/** Fetches the driver if it is missing, and gives an environment in which it is the only one. */
function environmentFor(name) {
  const driver = DRIVERS[name];
  const fetch = driver.conda ? fetchFromConda : fetchFromDebian;
  const located = fetch(driver, join(CACHE, name));
  return { ...driver.env, ...process.env, ...located, OCL_ICD_FILENAMES: '' };
}

module.exports = { DRIVERS, environmentFor };
