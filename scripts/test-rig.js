// Runs the tests on the machine's GPUs. Further arguments go to jest.
process.env.VMA_TEST_RIG = '1';
require('jest').run(process.argv.slice(2));
