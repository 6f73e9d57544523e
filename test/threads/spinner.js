// A worker that spends all its time inside one kind of call, until it is terminated.
const { parentPort, workerData } = require('node:worker_threads');
const { vma } = require('../support/rig');
const { selfChecking } = require('./elements');

const { codec, make } = selfChecking(workerData.size);
const array = vma.VirtualMultiArray.attach(codec, workerData.handle);
const values = [make(1), make(2), make(3)];

const CALLS = {
  hit: (n) => array.set(n % 2, values[n % 3]),
  miss: (n) => array.set((n * 7) % array.length, values[n % 3]),
  update: (n) => array.update(n % 2, () => values[n % 3]),
  write: (n) => array.write(n % 5, values),
  async: (n) =>
    Promise.all([array.setAsync(n % array.length, values[0]), array.writeAsync(0, values)]),
};

async function main() {
  const call = CALLS[workerData.call];
  await call(0);
  parentPort.postMessage('started');
  for (let n = 1; ; n++) {
    const pending = call(n);
    if (workerData.call === 'async') await pending;
  }
}

main();
