const { join } = require('node:path');
const { runNode } = require('../support/helpers');
const { mainCard } = require('../support/setups');
const { canSteerDrivers, testIf } = require('../support/system');

const isPocl = /^(pthread|cpu)-/.test(mainCard.name);

// Only PoCL can be told to be small. With 1 GiB, its largest buffer has 256 MiB.
testIf(isPocl && canSteerDrivers)(
  "RAM that is larger than a card's largest buffer serves",
  async () => {
    const env = { POCL_MEMORY_LIMIT: '1', POCL_DEVICES: mainCard.name.split('-')[0] };
    const run = await runNode([join(__dirname, 'past-largest-buffer.js')], { env });
    expect(run).toEqual({ code: 0, signal: null, stdout: 'ok\n', stderr: '' });
  },
);
