// Fuzzes a loader with damaged copies of one file.
const fs = require('node:fs');
const { range, seededRandom } = require('../../support/helpers');
const { SEED } = require('../../support/seed');

/** VMA_TEST_FUZZ=50 makes fifty times as many. */
const FACTOR = Number(process.env.VMA_TEST_FUZZ ?? 1);

function damaged(good, used, random) {
  if (random() < 0.05) return good.subarray(0, random.below(good.length));
  const bytes = Buffer.from(good);
  for (let flips = 1 + random.below(3); flips > 0; flips--) {
    // Most of the zeros are padding, so the other bytes get more than their share.
    const at = random() < 0.7 ? random.pick(used) : random.below(good.length);
    bytes[at] = random.pick([0, 127, 255, good[at] ^ (1 << random.below(8))]);
  }
  return bytes;
}

/** Each copy is written over the file, and must load or get a coded error. */
async function expectCodedOutcomes(path, rounds, load) {
  (await load(path)).close();
  const good = fs.readFileSync(path);
  const used = range(good.length).filter((at) => good[at] !== 0);
  const random = seededRandom(SEED);
  const uncoded = [];
  for (let round = 0; round < rounds * FACTOR; round++) {
    fs.writeFileSync(path, damaged(good, used, random));
    try {
      (await load(path)).close();
    } catch (error) {
      if (!/^ERR_VMA_/.test(error.code)) uncoded.push(`round ${round}: ${error.stack}`);
    }
  }
  expect(uncoded).toEqual([]);
}

module.exports = { expectCodedOutcomes };
