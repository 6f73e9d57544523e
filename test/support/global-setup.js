// Says once what the suites will run on, and refuses to start without the cards that are required.
const { execFileSync } = require('node:child_process');
const { join } = require('node:path');

module.exports = () => {
  const onRig = process.env.VMA_TEST_RIG === '1';
  if (!onRig) process.env.POCL_DEVICES ??= 'pthread pthread pthread';

  const program = join(__dirname, '..', '..', 'dist', 'cli', 'main.js');
  const args = ['--no-warnings', program, 'devices', '--json'];
  const cards = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  const names = cards
    .filter(({ kind }) => kind === (onRig ? 'gpu' : 'cpu'))
    .map(({ name }) => name);
  if (names.length > 0) return console.log(`\nTesting on ${[...new Set(names)].join(', ')}`);

  if (onRig) throw new Error('test:rig needs a GPU, and none was found: run `vma doctor`');
  const advice = 'install PoCL, on Debian or Ubuntu with `apt-get install pocl-opencl-icd`';
  if (process.env.VMA_TEST_STRICT === '1') throw new Error(`OpenCL is required: ${advice}`);
  console.log(`\nThe OpenCL suites are skipped. To run them, ${advice}.`);
};
