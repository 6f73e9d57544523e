// What `vma doctor` advises on Linux, for drivers that are missing and for those that fail.
const fs = require('node:fs');
const { join } = require('node:path');
const { driverAdvice } = require('../../dist/cli/driver-advice');
const { runNode, temporaryFolder } = require('../support/helpers');
const { onOneOpenClCard } = require('../support/setups');
const { describeIf } = require('../support/system');

const pathOf = temporaryFolder();
const SYSTEM_POCL = '/etc/OpenCL/vendors/pocl.icd';

/** An environment in which these drivers are registered, each with a library that doesn't exist. */
function registering(...names) {
  const folder = fs.mkdtempSync(pathOf('vendors-'));
  for (const name of names) fs.writeFileSync(join(folder, name), 'libmissing.so\n');
  return { OCL_ICD_VENDORS: folder, OCL_ICD_FILENAMES: '', XDG_CACHE_HOME: pathOf('new/cache') };
}

function adviceIn(env, state) {
  jest.replaceProperty(process, 'env', env);
  return driverAdvice(state);
}

afterEach(() => jest.restoreAllMocks());

describeIf(process.platform === 'linux')('the advice', () => {
  test('names every package where there is no driver, and the loader only if it is missing', () => {
    const advice = adviceIn(registering(), 'no device');
    expect(advice).toMatch(/^Install your[^]*NVIDIA[^]*rocm[^]*intel-opencl[^]*pocl-opencl/);
    expect(advice).not.toMatch(/Installed|ocl-icd-libopencl1/);
    const withoutLoader = adviceIn(registering('nvidia.icd'), 'no loader');
    expect(withoutLoader).toMatch(/ocl-icd-libopencl1/);
    expect(withoutLoader).not.toMatch(/nvidia/i);
  });

  test.each([
    ['nvidia.icd', /NVIDIA:/],
    ['amdocl64.icd', /rocm-opencl-icd/],
    ['intel.icd', /intel-opencl-icd/],
    ['pocl.icd', /pocl-opencl-icd/],
  ])('is not to install %s when it is there', (name, itsPackage) => {
    const advice = adviceIn(registering(name, 'notes.txt'), 'no device');
    expect(advice).toContain(`Installed, but offering no GPU: ${name}.`);
    expect(advice).not.toMatch(itsPackage);
    expect(advice).not.toMatch(/can't be written|Rusticl/);
  });

  test("doesn't blame PoCL for a missing GPU", () => {
    const advice = adviceIn(registering('pocl.icd', 'nvidia.icd'), 'no GPU');
    expect(advice).toContain('offering no GPU: nvidia.icd.');
  });

  test('knows of drivers that a variable names', () => {
    const { OCL_ICD_VENDORS: folder } = registering('intel.icd');
    const env = { OCL_ICD_VENDORS: join(folder, 'intel.icd'), OCL_ICD_FILENAMES: '/a/libpocl.so' };
    expect(adviceIn(env, 'no device')).toContain('offering no GPU: intel.icd, libpocl.so.');
  });

  test('tells of RUSTICL_ENABLE', () => {
    const env = registering('rusticl.icd');
    expect(adviceIn(env, 'no device')).toMatch(/RUSTICL_ENABLE names, and that is not set/);
    expect(adviceIn({ ...env, RUSTICL_ENABLE: 'iris' }, 'no GPU')).toMatch(/that is "iris"/);
  });

  onOneOpenClCard('of the command', () => {
    (fs.existsSync(SYSTEM_POCL) ? test : test.skip)('blames an unwritable HOME', async () => {
      const env = { ...registering(), XDG_CACHE_HOME: undefined, HOME: pathOf('a-file') };
      fs.writeFileSync(env.HOME, '');
      fs.copyFileSync(SYSTEM_POCL, join(env.OCL_ICD_VENDORS, 'pocl.icd'));
      const { stdout } = await runNode(['dist/cli/main.js', 'doctor'], { env });
      expect(stdout).toMatch(/no GPU: pocl\.icd\.\n.*a-file\/\.cache can't be written/);
      expect(stdout).not.toMatch(/pocl-opencl-icd|ocl-icd-libopencl1/);
    });
  });
});
