// The seed of the randomized tests. Each run draws a new one, unless VMA_TEST_SEED gives it.
const { randomInt } = require('node:crypto');

const given = process.env.VMA_TEST_SEED;
const SEED = given ? Number(given) : randomInt(2 ** 31);
if (!Number.isInteger(SEED) || SEED < 0 || SEED >= 2 ** 31) {
  throw new Error(`Expected an integer from 0 to 2^31 - 1 for VMA_TEST_SEED, received '${given}'`);
}

module.exports = { SEED, REPLAY: `To replay this run's random tests: VMA_TEST_SEED=${SEED}` };
