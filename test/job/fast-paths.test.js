// A program whose fast path fails takes the portable one without a word, so that no test of its
// answers would notice.
const { onBothPaths } = require('../support/setups');
const { fastPathsOf } = require('../../dist/job/policy');
const { ProgramFamily } = require('../../dist/job/program');

onBothPaths('fast paths', ([card]) => {
  test('every program that has them gets those of its card', async () => {
    for (const family of ProgramFamily.all) {
      const { name, examples, hasFastPaths } = family.definition;
      for (const variant of examples.filter((it) => hasFastPaths?.(it))) {
        const { fastPaths } = await family.prepare(card, variant).toPromise();
        expect({ name, fastPaths }).toEqual({ name, fastPaths: fastPathsOf(card) });
      }
    }
  });
});
