// The ends of threads and processes, with transfers in flight.
const { join } = require('node:path');
const { runNode } = require('../support/helpers');
const { mainCard } = require('../support/setups');
const { isWindows, testIf } = require('../support/system');

const run = (name, options) =>
  runNode(['--expose-gc', join(__dirname, 'scenarios.js'), name, mainCard.id], options);

test.each([
  ['close', 'close() settles every call'],
  ['collect', 'an array that is dropped finishes its calls'],
  ['exit', 'process.exit() is clean'],
  ['exitUnderWorkers', 'process.exit() is clean while workers are busy'],
  ['idle', 'an idle array uses no CPU, and lets the process end'],
  ['pending', 'a pending call keeps the process alive'],
  ['children', 'a child process finds the same cards'],
  ['sameKernelEverywhere', 'all the cards run one kernel at once, on grids of many sizes'],
  ['creatorExitsFirst', 'a shared array outlives the worker that made it'],
  ['onlyInWorkers', 'the addon is loaded only in workers, which end in every way'],
])('%s: %s', async (name) => {
  const stdout = expect.stringMatching(/^(ok\n)+$/);
  expect(await run(name)).toEqual({ code: 0, signal: null, stdout, stderr: '' });
});

testIf(!isWindows)(
  'signal listeners still work after OpenCL has started and compiled',
  async () => {
    expect(await run('signals')).toEqual({ code: 0, signal: null, stdout: 'ok\n', stderr: '' });
  },
);

test('SIGTERM ends a busy process as it ends any other', async () => {
  const onLine = (line, child) => line === 'ok' && child.kill('SIGTERM');
  expect(await run('terminated', { onLine })).toMatchObject({ signal: 'SIGTERM', stderr: '' });
});
