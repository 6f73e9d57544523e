// A thread that ends skips the reads and queries whose answers nobody could get.
const { join } = require('node:path');
const { runNode } = require('../support/helpers');

test.each([
  ['terminate', "a terminated worker's writes to a shared array land"],
  ['exitInWorker', 'so do those of a worker that calls process.exit()'],
  ['exit', "a later 'exit' listener sees the pending writes"],
])('%s: %s, and the queued reads are skipped', async (name) => {
  const { code, stdout, stderr } = await runNode([join(__dirname, 'leaving.js'), name]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const { calls, deviceCalls, elements } = JSON.parse(stdout);
  expect(elements).toEqual([2, 1]);
  expect(deviceCalls).toBeLessThan(calls / 2);
});

test.each([
  ['exitAfterSort', "a worker's jobs on a shared array land", [2, 3, 8]],
  ['exitAfterChanges', "a later 'exit' listener sees jobs' and callbacks' changes", [5, 6, 7]],
  ['exitAfterClose', 'a table that was closed in mid-query stops no write', [5]],
])('%s: %s', async (name, _, expected) => {
  const { code, stdout, stderr } = await runNode([join(__dirname, 'leaving.js'), name]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(JSON.parse(stdout)).toEqual(expected);
});
