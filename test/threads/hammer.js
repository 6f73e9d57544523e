// A worker that hammers two shared arrays through every kind of call, and reports what it saw.
const { parentPort, workerData } = require('node:worker_threads');
const { range, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { selfChecking } = require('./elements');

const { handle, counterHandle, size, seed, rounds } = workerData;
const { codec, make, isWhole } = selfChecking(size);
const array = vma.VirtualMultiArray.attach(codec, handle);
const counters = vma.VirtualMultiArray.attach(vma.u32, counterHandle);
const random = seededRandom(seed);

const index = () => random.below(array.length);
const start = () => random.below(array.length - 5);
const fresh = () => make(1 + random.below(2 ** 31));
const overwrite = (view) => range(view.length, (i) => view.set(i, fresh())) && [];

/** Each gives the elements that it read. */
const CALLS = [
  () => range(20, () => array.get(index())),
  () => range(20, () => array.set(index(), fresh())) && [],
  () => [array.getUncached(index())],
  () => array.setUncached(index(), fresh()),
  () => [array.update(index(), (element) => (isWhole(element) ? fresh() : element))],
  () => array.read(start(), 5),
  () => array.write(start(), range(5, fresh)),
  () => array.getMany(range(5, index)),
  () => array.setMany(range(5, index), range(5, fresh)),
  () => array.fill(fresh(), { start: start(), count: 5 }),
  () => array.mappedReadWrite(start(), 5, overwrite),
  () => Promise.all(range(5, () => array.getAsync(index()))),
  () => array.setAsync(index(), fresh()),
  () => array.readAsync(start(), 5),
  () => array.writeAsync(start(), range(5, fresh)),
];

const INCREMENTS = [
  (at) => counters.update(at, (count) => count + 1),
  (at) => counters.updateAsync(at, (count) => count + 1),
  (at) => counters.addMany([at], 1),
];

async function main() {
  parentPort.postMessage('started');
  let [seen, torn] = [0, 0];
  for (let round = 0; round < rounds; round++) {
    for (const element of (await random.pick(CALLS)()) ?? []) {
      seen++;
      if (!isWhole(element)) torn++;
    }
    await random.pick(INCREMENTS)(random.below(counters.length));
  }
  parentPort.postMessage({ seen, torn });
}

main();
