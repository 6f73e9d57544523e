// The OpenCL implementations, beside the system's own, that run without a GPU, and how to get each.
const fs = require('node:fs');
const { join } = require('node:path');
const { CACHE, fromConda, fromDebian } = require('./tools');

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

function fetchFromConda({ conda }, folder) {
  const prefix = fromConda(join(folder, 'prefix'), conda);
  const vendors = join(prefix, 'etc', 'OpenCL', 'vendors');
  // Otherwise Node loads the system's C++ library first, which is too old for the driver.
  return { OCL_ICD_VENDORS: vendors, LD_PRELOAD: join(prefix, 'lib', 'libstdc++.so.6') };
}

function fetchFromDebian({ debian, library }, folder) {
  fromDebian(debian);
  const vendors = join(folder, 'vendors');
  fs.mkdirSync(vendors, { recursive: true });
  fs.writeFileSync(join(vendors, 'driver.icd'), `${library}\n`);
  return { OCL_ICD_VENDORS: vendors };
}

/** Fetches the driver if it is missing, and gives an environment in which it is the only one. */
function environmentFor(name) {
  const driver = DRIVERS[name];
  const fetch = driver.conda ? fetchFromConda : fetchFromDebian;
  const located = fetch(driver, join(CACHE, 'drivers', name));
  return { ...driver.env, ...process.env, ...located, OCL_ICD_FILENAMES: '' };
}

module.exports = { DRIVERS, environmentFor };
