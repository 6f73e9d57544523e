const { join } = require('node:path');
const { ROOT, runNode } = require('../support/helpers');
const { isLong, mainCard } = require('../support/setups');
const { allowing } = require('../support/system');

const ARRAYS = isLong ? 10_000 : 4000;

test(
  `${ARRAYS} arrays leave nothing behind, whether closed or collected`,
  async () => {
    const args = [join(__dirname, 'soak.js'), '--arrays', String(ARRAYS), '--card', mainCard.id];
    const timeout = allowing(110_000);
    const { code, stdout, stderr } = await runNode(['--expose-gc', ...args], { timeout });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).toContain(`"made":${ARRAYS}`);
  },
  allowing(120_000),
);

// The first collections leave V8 a tight limit, which it checks at each large allocation.
test('making and closing one array after another causes no full collection each time', async () => {
  const script = `
    const { GCProfiler } = require('node:v8');
    const vma = require(${JSON.stringify(ROOT)});
    const cards = new vma.GraphicsCardSupplyDepot().list().slice(-1);
    async function main() {
      for (let n = 0; n < 30; n++) gc();
      const profiler = new GCProfiler();
      profiler.start();
      for (let n = 0; n < 50; n++) {
        const array = new vma.VirtualMultiArray(vma.u8, 2 ** 25, { cards, cacheBytes: 2 ** 16 });
        globalThis.garbage = new Array(200_000).fill(0);
        await require('node:timers/promises').setTimeout(5);
        array.close();
      }
      console.log(profiler.stop().statistics.filter((it) => it.gcType === 'MarkSweepCompact').length);
    }
    main();`;
  const { stdout } = await runNode(['--expose-gc', '-e', script]);
  expect(parseInt(stdout)).toBeLessThan(7);
});
