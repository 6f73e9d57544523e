module.exports = {
  testMatch: ['<rootDir>/test/**/*.test.js'],
  transform: {},
  // Otherwise every use of these goes through the sandbox's slow lookup.
  sandboxInjectedGlobals: ['Math', 'Number', 'BigInt'],
  testTimeout: 60_000,
  globalSetup: '<rootDir>/test/support/global-setup.js',
  // The suites spend much of their time waiting for child processes and for drivers.
  maxWorkers: Math.min(Math.max(require('node:os').availableParallelism(), 2), 8),
};
