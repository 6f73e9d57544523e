const { hasFfi, isEmulated } = require('./test/support/system');

/** `npm test` leaves the slow suites to `npm run test:slow`. Every other way to run jest has them. */
const isQuick = process.env.npm_lifecycle_event === 'test' && !process.env.VMA_TEST_LONG;

module.exports = {
  roots: ['<rootDir>/test'],
  // Not with <rootDir>: on Windows, a pattern would take the \ before a dot in it for an escape.
  testMatch: ['**/*.test.js'],
  testPathIgnorePatterns: [
    ...(hasFfi ? [] : ['binding\\.test\\.js$']),
    ...(isQuick ? ['\\.slow\\.test\\.js$'] : []),
  ],
  transform: {},
  // Otherwise every use of these goes through the sandbox's slow lookup.
  sandboxInjectedGlobals: ['Math', 'Number', 'BigInt'],
  // Other drivers and emulators are slow, and a test that timed out disturbs the next.
  testTimeout: process.env.VMA_TEST_DRIVER || isEmulated ? 300_000 : 60_000,
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  // The suites spend much of their time waiting for child processes and for drivers.
  maxWorkers: Math.min(Math.max(require('node:os').availableParallelism(), 2), 8),
};
