// Runs the tests on the machine's GPUs. Further arguments go to jest. Such a machine may have no
// compiler, so a stale build is refused, not made again.
const { staleness } = require('./build-stamp');

const why = staleness();
if (why) {
  console.error(`Run \`npm run build\` first: ${why}`);
  process.exit(1);
}
process.env.VMA_TEST_RIG = '1';
require('jest').run(process.argv.slice(2));
