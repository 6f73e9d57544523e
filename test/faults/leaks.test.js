const { join } = require('node:path');
const { runNode } = require('../support/helpers');
const { mainCard } = require('../support/setups');
const { allowing } = require('../support/system');

test(
  '10,000 arrays leave nothing behind, whether closed or collected',
  async () => {
    const args = [join(__dirname, 'soak.js'), '--arrays', '10000', '--card', mainCard.id];
    const { code, stdout, stderr } = await runNode(['--expose-gc', ...args], {
      timeout: allowing(110_000),
    });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).toContain('"made":10000');
  },
  allowing(120_000),
);
