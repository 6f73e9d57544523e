// Where tensor cores find the candidates, the answer is bit for bit that of one query alone.
const { closing, range, seededRandom } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { SEED } = require('../../support/seed');
const { isLong, mainCard, onDriver, onRig } = require('../../support/setups');
const { fastPathsOf } = require('../../../dist/job/policy');
const plan = require('../../../dist/ops/nearest/card/plan');
const { withEmulatedMma } = require('./emulated-mma');

const { VirtualMultiArray, arrayOf, struct, u32 } = vma;
const keep = closing();
afterEach(() => jest.restoreAllMocks());

const isReal = fastPathsOf(mainCard).hasPtx;
const canRun = isReal || (mainCard.kind === 'cpu' && !onDriver);
const LENGTH = 17_000;
const QUERIES = onRig ? 70 : 9;
const METRICS = ['dot', 'cosine', 'euclidean'];
const KINDS = METRICS.flatMap((metric) => [
  [metric, 'f16', onRig ? 264 : 40],
  [metric, 'f32', 44],
  [metric, metric === 'dot' ? 'i8' : 'u8', 61],
]);

function searchOf([metric, item, dimensions], vectorAt) {
  // Halves that are aligned to 16 bytes are loaded in a way of their own.
  const spare = arrayOf(u32, metric === 'dot' ? 1 : 3);
  const codec = struct({ tenant: u32, spare, vector: arrayOf(vma[item], dimensions) });
  const rows = range(LENGTH, (i) => ({
    tenant: i % 3,
    spare: range(metric === 'dot' ? 1 : 3),
    vector: vectorAt(i),
  }));
  const cards = [isReal ? mainCard : withEmulatedMma(mainCard)];
  const array = keep(VirtualMultiArray.from(codec, rows, { cards }));
  const plans = jest.spyOn(plan, 'planSearch');

  /** Gives for each pass of the call whether it was screened. */
  return async function expectAsAlone(queries, more) {
    const options = { field: 'vector', metric, ...more };
    plans.mockClear();
    const found = await array.nearestMany(queries, options);
    const passes = plans.mock.calls.map(([, , { programs }]) => Boolean(programs.screening));
    for (const [n, query] of queries.entries()) {
      expect(found[n]).toEqual(await array.nearest(query, options));
    }
    return passes;
  };
}

(canRun ? describe : describe.skip).each(isLong ? KINDS : [KINDS[3]])(
  '%s of %s × %d',
  (...kind) => {
    const [, item, dimensions] = kind;
    const random = seededRandom(SEED);
    const isFloat = item[0] === 'f';
    const itemOf = () =>
      isFloat ? 2 * random() - 1 : random.below(100) + (item === 'i8' ? -50 : 1);
    const vectorOf = () => range(dimensions, itemOf);

    // Rounding a query to halves moves a score by some 2^-12 of it, far more than lies between these.
    test('among near-ties', async () => {
      const center = vectorOf();
      const nudge = (value) => {
        if (random() > 0.2) return value;
        return isFloat ? value * (1 + (random() - 0.5) * 2 ** -9) : value + random.below(3) - 1;
      };
      const expectAsAlone = searchOf(kind, (i) => (i % 17 === 0 ? center.map(nudge) : vectorOf()));
      const queries = range(QUERIES, () => center.map((value) => value + 0.2 * itemOf()));
      expect(await expectAsAlone(queries)).toEqual([true]);
      expect(await expectAsAlone(queries.slice(-20), { where: { tenant: 1 }, k: 40 })).toEqual([
        true,
      ]);
    });

    test('among vectors of every size', async () => {
      const scales = { f16: [0, 1e-7, 1e-3, 1, 6e4], f32: [0, 1e-30, 1e-7, 1, 1e6, 1e30] };
      const odd = (i) => (isFloat && i % 1000 === 1 ? [NaN, Infinity][(i % 2000) >> 9] : undefined);
      const expectAsAlone = searchOf(kind, (i) => {
        const scale = i % 10 === 0 ? random.pick(scales[item] ?? [0, 1]) : 1;
        return vectorOf().map((value, n) => (n === 3 ? odd(i) : undefined) ?? value * scale);
      });
      const queries = range(9, (n) => vectorOf().map((it) => it * 10 ** (1.5 * n - 6)));
      expect((await expectAsAlone(queries))[0]).toBe(true);
    });

    test('falls back where all tie', async () => {
      const vector = vectorOf();
      const expectAsAlone = searchOf(kind, () => vector);
      expect(await expectAsAlone(range(QUERIES, vectorOf))).toEqual([true, false]);
    });
  },
);
