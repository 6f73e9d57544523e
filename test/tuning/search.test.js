const { search } = require('../../dist/tuning/search');

const space = {
  pageSizes: Array.from({ length: 20 }, (_, power) => 2 ** power),
  cacheSizes: [2 ** 26, 2 ** 24, 2 ** 22],
  memMults: [
    [1, 1],
    [1, 2],
  ],
  allows: ({ pageSize, cacheBytes }) => cacheBytes / pageSize >= 64,
};
const first = { pageSize: 4096, cacheBytes: 2 ** 26, memMult: [1, 1] };

/** A bowl with its lowest point at `best`. */
function costAround(best) {
  return async ({ pageSize, cacheBytes, memMult }) =>
    10 +
    Math.log2(pageSize / best.pageSize) ** 2 +
    Math.abs(Math.log2(cacheBytes / best.cacheBytes)) +
    Math.abs(memMult[1] - best.memMult[1]);
}

test('finds the lowest point wherever it lies, and tries at most 20 settings', async () => {
  for (const pageSize of space.pageSizes) {
    for (const cacheBytes of space.cacheSizes) {
      const setting = { pageSize, cacheBytes, memMult: [1, 2] };
      if (!space.allows(setting)) continue;
      const trial = jest.fn(costAround(setting));
      expect((await search(space, first, trial, () => false)).best).toEqual({ setting, nanos: 10 });
      expect(new Set(trial.mock.calls.map(([tried]) => tried)).size).toBeLessThanOrEqual(20);
      expect(trial.mock.calls.every(([tried]) => space.allows(tried))).toBe(true);
    }
  }
});

test('one lucky trial does not win', async () => {
  const cost = costAround(first);
  let isLucky = true;
  const trial = async (setting) => {
    if (setting.pageSize !== 8192 || !isLucky) return cost(setting);
    isLucky = false;
    return 1;
  };
  expect((await search(space, first, trial, () => false)).best.setting).toEqual(first);
  expect(isLucky).toBe(false);
});

test('out of time, it answers with the first setting', async () => {
  const trial = jest.fn(async () => 7);
  const { best } = await search(space, first, trial, () => true);
  expect(best).toEqual({ setting: first, nanos: 7 });
  expect(trial).toHaveBeenCalledTimes(2);
});
