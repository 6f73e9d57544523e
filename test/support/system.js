// What the system under the tests can and can't do, and ways to skip what it can't.
const isWindows = process.platform === 'win32';
/** Under `test:emulated`, where the dependencies' native parts aren't compiled. */
const isEmulated = Boolean(process.env.VMA_TEST_EMULATED);

module.exports = {
  isEmulated,
  isWindows,
  isWine: isWindows && isEmulated,
  /** Whether ffi-napi and ref-napi load. */
  hasFfi: !isEmulated,
  /** Whether a test can hide or change the drivers through a child process's environment. */
  canSteerDrivers: process.platform === 'linux',
  /** Stretches a time limit for an emulator. */
  allowing: (millis) => (isEmulated ? 5 * millis : millis),
  testIf: (condition) => (condition ? test : test.skip),
  describeIf: (condition) => (condition ? describe : describe.skip),
};
