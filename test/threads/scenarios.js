// Whole-process scenarios for process.slow.test.js: `node scenarios.js NAME CARD_ID`. Each prints "ok" if
// what it saw was right. They use the real addon.
const assert = require('node:assert');
const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const { setTimeout: sleep } = require('node:timers/promises');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');

const [name, cardId] = isMainThread ? process.argv.slice(2) : workerData;
const library = () => require('../../dist');

function make(length, options) {
  const { VirtualMultiArray, u32 } = library();
  return new VirtualMultiArray(u32, length, { cards: [{ id: cardId }], ...options });
}

/** Leaves uploads, downloads and write-behind under way. */
function makeBusy() {
  const array = make(2 ** 24, { cacheBytes: 2 ** 20 });
  const pinned = array.allocate(2 ** 22);
  for (let i = 0; i < 2 ** 20; i += 512) array.set(i, i);
  const calls = [0, 1, 2, 3].flatMap((part) => [
    array.writeAsync(part * 2 ** 22, pinned),
    array.readAsync(part * 2 ** 22, 2 ** 22),
    array.getAsync(part),
  ]);
  return { array, calls: Promise.allSettled(calls) };
}

const inWorker = (scenario) => new Worker(__filename, { workerData: [scenario, cardId] });
const ok = () => console.log('ok');

const SCENARIOS = {
  async close() {
    const { array, calls } = makeBusy();
    array.close();
    const codes = new Set((await calls).map(({ reason }) => reason?.code));
    assert.deepStrictEqual(codes, new Set([undefined, 'ERR_VMA_CLOSED']));
    ok();
  },

  async collect() {
    const { calls } = makeBusy();
    global.gc();
    assert((await calls).every(({ status }) => status === 'fulfilled'));
    ok();
  },

  exit() {
    makeBusy();
    ok();
    process.exit(0);
  },

  async terminated() {
    for (let round = 0; ; round++) {
      const { array, calls } = makeBusy();
      if (round === 0) ok();
      await calls;
      array.close();
    }
  },

  async signals() {
    const caught = ['SIGUSR2', 'SIGTERM', 'SIGINT'].map((signal) => once(process, signal));
    await make(100).sort();
    for (const signal of ['SIGUSR2', 'SIGTERM', 'SIGINT']) process.kill(process.pid, signal);
    const alive = setInterval(() => {}, 1000);
    await Promise.all(caught);
    clearInterval(alive);
    ok();
  },

  async idle() {
    const { array, calls } = makeBusy();
    await Promise.all([
      calls,
      array.count(1, { count: 9 }),
      array.mappedReadWriteAsync(0, 1e6, () => {}),
    ]);
    const step = Math.floor(array.length / 1000);
    await Promise.all(Array.from({ length: 1000 }, (_, i) => array.getAsync(i * step)));
    await sleep(300);
    const before = process.cpuUsage();
    await sleep(500);
    const { user, system } = process.cpuUsage(before);
    assert(user + system < 50_000, `${user + system} µs of CPU`);
    assert.deepStrictEqual(
      process.getActiveResourcesInfo().filter((it) => it !== 'PipeWrap'),
      [],
    );
    ok();
  },

  pending() {
    make(2 ** 24)
      .readAsync(0, 2 ** 24)
      .then(ok);
  },

  children() {
    const { GraphicsCardSupplyDepot } = library();
    const ids = new GraphicsCardSupplyDepot().list().map((card) => card.id);
    const args = ['--no-warnings', require.resolve('../../dist/cli/main'), 'devices', '--json'];
    const childs = JSON.parse(execFileSync(process.execPath, args)).map((card) => card.id);
    assert.deepStrictEqual(childs, ids);
    ok();
  },

  sameKernelEverywhere() {
    const cards = new (library().GraphicsCardSupplyDepot)().list();
    for (let step = 1; step < 200; step++) {
      const array = make(step * 30_000 + 4096 * (step % 3), { cards });
      assert.strictEqual(array.get(array.length - 1), 0);
      array.close();
    }
    ok();
  },

  async creatorExitsFirst() {
    const creator = inWorker('create');
    const [handle] = await once(creator, 'message');
    const array = library().VirtualMultiArray.attach(library().u32, handle);
    creator.postMessage('attached');
    await once(creator, 'exit');
    global.gc();
    for (let i = 0; i < array.length; i += 97) assert.strictEqual(array.get(i), i);
    ok();
  },

  async onlyInWorkers() {
    for (const ending of ['finish', 'exit', 'terminate', 'finish']) {
      const worker = inWorker(
        ending === 'finish' ? 'collect' : ending === 'exit' ? 'exit' : 'spin',
      );
      if (ending === 'terminate') once(worker, 'message').then(() => worker.terminate());
      await once(worker, 'exit');
    }
    assert(!Object.keys(require.cache).some((path) => path.endsWith('.node')));
  },

  async exitUnderWorkers() {
    await Promise.all([inWorker('spin'), inWorker('spin')].map((it) => once(it, 'message')));
    ok();
    process.exit(0);
  },

  // These run in workers.
  async create() {
    const array = make(100_000, { shared: true, cacheBytes: 100_000 });
    for (let i = 0; i < array.length; i++) array.set(i, i);
    parentPort.postMessage(array.share());
    await once(parentPort, 'message');
  },

  async spin() {
    for (;;) {
      const { array, calls } = makeBusy();
      parentPort.postMessage('busy');
      await calls;
      array.close();
    }
  },
};

SCENARIOS[name]();
