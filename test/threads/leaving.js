// Scenarios for leaving.test.js, in which a thread ends with calls pending: `node leaving.js NAME`.
// Each prints, as JSON, what it saw afterwards.
const { once } = require('node:events');
const { writeSync } = require('node:fs');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');
const { range } = require('../support/helpers');
const { inspectCard, realCards, rig, vma } = require('../support/rig');
const { mainCard } = require('../support/setups');
const { isEmulated } = require('../support/system');

const { VirtualMultiArray, VirtualTable, struct, u32 } = vma;
const CALLS = 50;
const LENGTH = 2 ** 16;
/** So slow that the thread ends before many reads have had their turn. */
const BYTES_PER_SECOND = isEmulated ? 2 ** 20 : 2 ** 23;

function makeSlow(shared) {
  const card = rig(realCards('host')[0], { bytesPerSecond: BYTES_PER_SECOND });
  return { card, array: new VirtualMultiArray(u32, LENGTH, { cards: [card], shared }) };
}

/** The reads wait in the engine, behind the first write. */
function queueCalls(array) {
  array.writeAsync(0, new Uint32Array(LENGTH).fill(1));
  range(CALLS, () => array.readAsync(0, LENGTH));
  array.writeAsync(0, [2]);
  range(CALLS, () => array.count(1));
}

function report(card, callsBefore, array) {
  const deviceCalls = inspectCard(card).calls - callsBefore;
  writeSync(1, JSON.stringify({ calls: CALLS, deviceCalls, elements: [...array.read(0, 2)] }));
}

async function endWorker(ending) {
  const { card, array } = makeSlow(true);
  const { calls } = inspectCard(card);
  const worker = new Worker(__filename, { workerData: { handle: array.share(), ending } });
  if (ending === 'terminate') worker.once('message', () => worker.terminate());
  await once(worker, 'exit');
  report(card, calls, array);
}

/** The sort's program is not built yet when the worker exits. */
async function exitAfterSort() {
  const array = VirtualMultiArray.from(u32, [3, 2, 1], { cards: [mainCard], shared: true });
  await once(
    new Worker(__filename, { workerData: { handle: array.share(), ending: 'sort' } }),
    'exit',
  );
  writeSync(1, JSON.stringify([...array]));
}

function exitAfterChanges() {
  const array = new VirtualMultiArray(u32, LENGTH, { cards: [mainCard] });
  process.on('exit', () => writeSync(1, JSON.stringify([...array.read(0, 3)])));
  array.addMany([0], 5);
  array.updateAsync(1, (value) => value + 6);
  array.mappedReadWriteAsync(2, 1, (view) => view.set(0, 7));
  process.exit(0);
}

/** The table's query has been stopped, but its promise has yet to settle. */
function exitAfterClose() {
  const cards = realCards('host');
  const table = new VirtualTable(struct({ id: u32 }), { key: 'id', cards });
  const array = new VirtualMultiArray(u32, LENGTH, { cards, shared: true });
  const other = VirtualMultiArray.attach(u32, array.share());
  process.on('exit', () => writeSync(1, JSON.stringify([other.get(0)])));
  table.set({ id: 1 });
  table.count({ id: 1 });
  table.close();
  array.setAsync(0, 5);
  process.exit(0);
}

const SCENARIOS = {
  exitAfterClose,
  exitAfterSort,
  exitAfterChanges,
  terminate: () => endWorker('terminate'),
  exitInWorker: () => endWorker('exit'),
  exit() {
    const { card, array } = makeSlow(false);
    const { calls } = inspectCard(card);
    process.on('exit', () => report(card, calls, array));
    queueCalls(array);
    process.exit(0);
  },
};

if (isMainThread) {
  SCENARIOS[process.argv[2]]();
} else if (workerData.ending === 'sort') {
  const array = VirtualMultiArray.attach(u32, workerData.handle);
  array.addMany([2], 7);
  array.sort();
  process.exit(0);
} else {
  queueCalls(VirtualMultiArray.attach(u32, workerData.handle));
  if (workerData.ending === 'exit') process.exit(0);
  parentPort.postMessage('queued');
}
