// Runs the tests on another OpenCL implementation, which it fetches first. Further arguments go to jest.
//   npm run test:driver -- rusticl test/compute
//   OCLGRIND_MAX_WGSIZE=64 npm run test:driver -- oclgrind test/compute
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { createInterface } = require('node:readline');
const { DRIVERS, environmentFor } = require('./drivers');

/** Oclgrind prints a kernel's bad access or divergent barrier, and lets the kernel go on. */
const OCLGRIND_REPORT = /^\tKernel: |^OCLGRIND FATAL ERROR/;

async function main([name, ...jestArguments]) {
  if (!Object.hasOwn(DRIVERS, name)) {
    const names = Object.keys(DRIVERS).join('|');
    throw new Error(`Usage: npm run test:driver -- ${names} [arguments for jest]`);
  }
  const jest = spawn(process.execPath, [require.resolve('jest/bin/jest'), ...jestArguments], {
    env: { ...environmentFor(name), VMA_TEST_DRIVER: name },
    stdio: ['inherit', 'inherit', 'pipe'],
  });
  process.on('SIGTERM', () => jest.kill());

  let reports = 0;
  createInterface({ input: jest.stderr }).on('line', (line) => {
    console.error(line);
    if (OCLGRIND_REPORT.test(line)) reports++;
  });

  const [code, signal] = await once(jest, 'close');
  if (signal) throw new Error(`The tests ended with ${signal}`);
  if (reports > 0) throw new Error(`Oclgrind reported ${reports} faults in kernels: see above`);
  process.exitCode = code;
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
