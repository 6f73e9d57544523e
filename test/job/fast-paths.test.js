// A program whose fast path fails takes the portable one without a word, so that no test of its
// answers would notice. Building them all takes a CPU long.
const { isLong, onBothPaths } = require('../support/setups');
const { fastPathsOf } = require('../../dist/job/policy');
const { ProgramFamily } = require('../../dist/job/programs/program');

const CASES = ProgramFamily.all.flatMap((family) => {
  const { name, examples, hasFastPaths } = family.definition;
  return examples.filter((it) => hasFastPaths?.(it)).map((variant) => ({ name, family, variant }));
});

onBothPaths('fast paths', ([card]) => {
  (isLong ? test : test.skip).each(CASES)("$name gets its card's", async ({ family, variant }) => {
    const { fastPaths } = await family.prepare(card, variant).toPromise();
    expect(fastPaths).toEqual(fastPathsOf(card));
  });

  test('the program for tensor cores has a kernel on every path', async () => {
    const { family, variant } = CASES.find(({ name }) => /tensor-core/.test(name));
    expect((await family.prepare(card, variant).toPromise()).fastPaths).toEqual(fastPathsOf(card));
  });
});
