const { join } = require('node:path');
const { runNode } = require('../support/helpers');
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
