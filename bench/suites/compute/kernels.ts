// Users' own kernels, counters, and a query on structs.
import { f32, u32, type VirtualMultiArray } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { expectValue } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import { verifyEqual } from '../../data/words';
import type { Bench } from '../../harness/bench';
import { type Measurement, Skip, type Suite } from '../../harness/suite';
import { timeCall } from '../../harness/timing';
import { formatBytes, formatNumber, GiB } from '../../internals';

/** How many arrays `e = d + (a + b) * c` touches. */
const ARRAYS = 5;

async function formula(bench: Bench): Promise<{ bytes: number; fused: number; apart: number }> {
  if (bench.card.kind === 'host') throw new Skip('the host card runs no transform');
  const bytes = bench.fit(GiB, ARRAYS);
  const filled = Array.from({ length: ARRAYS - 1 }, () => bench.filled(f32, bytes));
  const [a, b, c, d] = filled.map(({ array }) => array);
  const e = bench.array(f32, a.length);

  // The card may fuse the multiplication with the addition, and round once where we round twice.
  function verify(): void {
    const piecesOf = filled.map(({ pattern }) => pattern.pieces(e.length));
    for (let start = 0; start < e.length;) {
      const [as, bs, cs, ds] = piecesOf.map((it) => it.next().value.records.as(Float32Array));
      const actual = e.read(start, as.length).as(Float32Array);
      for (let i = 0; i < actual.length; i++) {
        const expected = ds[i] + (as[i] + bs[i]) * cs[i];
        if (!(Math.abs(actual[i] - expected) < 1e-6)) expectValue(actual[i], expected);
      }
      start += actual.length;
    }
  }

  const apply = (code: string, inputs: Record<string, VirtualMultiArray<number>>): Promise<void> =>
    e.transform(code, { as: 'e', inputs });
  const fused = await timeCall(() => apply('e = d + (a + b) * c;', { a, b, c, d }));
  verify();
  e.fill(0); // Or the next check would pass on the fused call's result.
  const apart = await timeCall(() =>
    Promise.all([apply('e = a + b;', { a, b }), apply('e *= c;', { c }), apply('e += d;', { d })]),
  );
  verify();
  return { bytes, fused, apart };
}

async function addMany(bench: Bench): Promise<Measurement> {
  const array = bench.array(u32, bench.fit(GiB) / u32.size);
  const indices = randomIndices(bench.count(2 ** 24), array.length);
  let calls = 0;
  const seconds = await timeCall(() => array.addMany(indices, 1).then(() => calls++));
  const expected = new Uint32Array(array.length);
  for (let i = 0; i < indices.length; i++) expected[indices[i]] += calls;
  await verifyEqual(array, expected);
  return {
    value: indices.length / seconds / 1e6,
    detail: `${formatNumber(indices.length)} indices into ${formatBytes(array.byteLength)}`,
  };
}

async function countField(bench: Bench): Promise<Measurement> {
  const { array, pattern } = bench.filled(Features, bench.fit(64 * GiB));
  const scores = pattern.pool.field('score');
  const positiveBefore = new Uint32Array(pattern.pool.length + 1);
  for (let i = 0; i < pattern.pool.length; i++) {
    positiveBefore[i + 1] = positiveBefore[i] + Number(scores.get(i) > 0);
  }
  let expected = 0;
  for (const { start, records } of pattern.pieces(array.length)) {
    const first = pattern.position(start);
    expected += positiveBefore[first + records.length] - positiveBefore[first];
  }
  const seconds = await timeCall(async () =>
    expectValue(await array.count({ score: { gt: 0 } }), expected),
  );
  return { value: seconds * 1e3, detail: formatBytes(array.byteLength) };
}

export const kernels: Suite = {
  id: 'kernels',
  title: 'Other work on the card',
  rows: [
    {
      id: 'transform',
      title: 'transform of e = d + (a + b) * c',
      unit: 'GB/s',
      target: { atLeast: 0.9, relative: true },
      async measure(bench) {
        const { bytes, fused } = await bench.once(formula);
        return {
          value: (ARRAYS * bytes) / fused / 1e9,
          reference: bench.ceiling.rate('deviceCopy'),
          detail: `${ARRAYS} arrays of ${formatBytes(bytes)}; bytes read and written`,
        };
      },
    },
    {
      id: 'transform-fused',
      title: 'The same, fused',
      unit: 'calls/s',
      target: { atLeast: 1.6, relative: true },
      async measure(bench) {
        const { fused, apart } = await bench.once(formula);
        return { value: 1 / fused, reference: { name: 'in three passes', value: 1 / apart } };
      },
    },
    {
      id: 'add-many',
      title: 'addMany at random indices',
      unit: 'M/s',
      target: { atLeast: 300 },
      measure: addMany,
    },
    {
      id: 'count-field',
      title: 'count on one field of 64 B structs',
      unit: 'ms',
      target: { atMost: 30 },
      measure: countField,
    },
  ],
};
