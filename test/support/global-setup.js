// Says once what the suites will run on, and refuses to start without the cards that are required.
// What it puts in the environment reaches every suite, and the suites' child processes.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { join } = require('node:path');
const { DRIVERS } = require('../../scripts/drivers');
const { bin } = require('../../package.json');
const { ROOT } = require('./helpers');
const { REPLAY, SEED } = require('./seed');
const { hasFfi } = require('./system');

const SYSTEM_POCL = '/etc/OpenCL/vendors/pocl.icd';

function outputOf(program, ...args) {
  return execFileSync(process.execPath, ['--no-warnings', program, ...args], { encoding: 'utf8' });
}

/** Hides the machine's other drivers, so that installing one changes nothing that is tested. */
function usePoclAlone() {
  if (process.env.OCL_ICD_VENDORS !== undefined || !fs.existsSync(SYSTEM_POCL)) return;
  const vendors = join(ROOT, 'out', 'pocl-vendors');
  fs.mkdirSync(vendors, { recursive: true });
  fs.copyFileSync(SYSTEM_POCL, join(vendors, 'pocl.icd'));
  process.env.OCL_ICD_VENDORS = vendors;
}

function requireDriver(name, devices) {
  const found = devices.map((card) => `${card.name} by ${card.vendor}`);
  if (found.length > 0 && found.every((device) => DRIVERS[name].device.test(device))) return;
  throw new Error(`Expected the device of ${name} alone, but found: ${found.join(', ') || 'none'}`);
}

function chooseDevices() {
  const onRig = process.env.VMA_TEST_RIG === '1';
  const driver = process.env.VMA_TEST_DRIVER;
  if (!onRig && !driver) {
    usePoclAlone();
    process.env.POCL_DEVICES ??= 'pthread pthread pthread';
  }

  const cards = JSON.parse(outputOf(join(ROOT, bin.vma), 'devices', '--json'));
  if (driver) {
    const devices = cards.filter(({ kind }) => kind !== 'host');
    requireDriver(driver, devices);
    return devices;
  }
  const devices = cards.filter(({ kind }) => kind === (onRig ? 'gpu' : 'cpu'));
  if (onRig && devices.length === 0) {
    throw new Error('test:rig needs a GPU, and none was found: run `vma doctor`');
  }
  return devices;
}

module.exports = () => {
  process.env.VMA_TEST_SEED = String(SEED);
  console.log(`\n${REPLAY}`);

  const names = new Set(chooseDevices().map(({ name }) => name));
  if (names.size > 0) {
    // Without ffi-napi there is no way to ask, and the devices are taken to have doubles.
    if (hasFfi) {
      process.env.VMA_TEST_WITHOUT_FP64 = outputOf(join(__dirname, 'devices-without-fp64.js'));
    }
    console.log(`Testing on ${[...names].join(', ')}`);
    return;
  }
  const advice = 'install PoCL, on Debian or Ubuntu with `apt-get install pocl-opencl-icd`';
  if (process.env.VMA_TEST_STRICT === '1') throw new Error(`OpenCL is required: ${advice}`);
  console.log(`The OpenCL suites are skipped. To run them, ${advice}.`);
};
