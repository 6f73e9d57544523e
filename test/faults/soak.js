// Makes, uses and drops arrays, and fails unless RAM, VRAM, threads and file descriptors stay flat.
//   node --expose-gc soak.js [--arrays N | --seconds N] [--card ID]
const assert = require('node:assert');
const { readdirSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { parseArgs } = require('node:util');
const { range, seededRandom } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');

const text = { type: 'string' };
const { values } = parseArgs({ options: { arrays: text, seconds: text, card: text } });
const depot = new vma.GraphicsCardSupplyDepot();
const real = depot.list().find(({ id }) => id === values.card) ?? depot.requestGpus()[0];
const card = rig(real);
const random = seededRandom(1);
const RSS_SLACK = 48 * 2 ** 20;
/** Otherwise RSS follows the young generation, which V8 grows by up to 100 MiB as it sees fit. */
const COLLECT_EVERY = 250;

/** Most arrays are only touched. One in a hundred works hard, and is left to the collector. */
async function useArray(n) {
  const works = n % 100 === 0;
  const length = works ? 2 ** 18 : 1000;
  const options = { cards: [card], shared: n % 3 === 0, cacheBytes: 2 ** 16 };
  const array = new vma.VirtualMultiArray(vma.u32, length, options);
  const indices = range(works ? 300 : 1, () => random.below(length));
  for (const index of indices) array.set(index, n);
  if (!works) return array.close();

  await Promise.all(indices.map((index) => array.updateAsync(index, () => n + 1)));
  for await (const { records } of array.chunks({ mode: 'readwrite' }))
    records.set(0, records.get(0));
  array.read(0, 1000, array.allocate(1000));
  const kept = await array.filter(n + 1);
  assert.strictEqual(kept.length, new Set(indices).size);
}

async function measure() {
  await sleep(2600); // Idle arrays give up their pinned buffers within 2.5 s.
  for (let round = 0; round < 3; round++) {
    global.gc();
    await sleep(10);
  }
  // Wine has a /proc too, but there `self` is its server.
  const count = (path) => (process.platform === 'linux' ? readdirSync(path).length : 0);
  const { allocatedBytes, pins } = inspectCard(card);
  const [threads, descriptors] = [count('/proc/self/task'), count('/proc/self/fd')];
  const usage = { rss: process.memoryUsage.rss(), freeBytes: depot.freeBytes(real) };
  return { ...usage, allocatedBytes, pins, threads, descriptors };
}

async function main() {
  let made = 0;
  async function run(share) {
    const [arrays, millis] = [values.arrays ?? Infinity, (values.seconds ?? 600) * 1000];
    const [most, deadline] = [made + share * arrays, performance.now() + share * millis];
    while (made < most && performance.now() < deadline) {
      await useArray(made++);
      if (made % COLLECT_EVERY === 0) global.gc();
    }
    const usage = await measure();
    console.log(JSON.stringify({ card: real.name, made, ...usage }));
    return usage;
  }

  const before = await run(0.25);
  const after = await run(0.75);
  assert.strictEqual(after.allocatedBytes, 0);
  for (const key of ['pins', 'threads', 'descriptors'])
    assert.strictEqual(after[key], before[key], key);
  assert(after.rss < before.rss + RSS_SLACK, 'RSS has grown');
  // The driver's count takes in other processes, such as other tests, so it is for the long run.
  if (real.kind === 'gpu' && !values.arrays)
    assert(after.freeBytes > before.freeBytes - 2 ** 24, 'VRAM has shrunk');
}

main();
