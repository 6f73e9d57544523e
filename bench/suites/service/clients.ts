// Many clients of one array, each of which waits for its answer before it calls again.
import type { ArrayOptions, Records } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { expectBytes, expectValue } from '../../data/pattern';
import { randomIndices } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Row, Suite } from '../../harness/suite';
import { medianOfAsync, secondsOfAsync } from '../../harness/timing';

const SAMPLES = 3;
const LIST_LENGTH = 50;

/** The seconds in which `clients` share out `calls`, which are numbered. */
export function serve(
  clients: number,
  calls: number,
  call: (n: number) => Promise<unknown>,
): Promise<number> {
  let next = 0;
  async function client(): Promise<void> {
    while (next < calls) await call(next++);
  }
  return secondsOfAsync(() => Promise.all(Array.from({ length: clients }, client)));
}

async function shortLists(bench: Bench): Promise<Measurement> {
  const { array, pattern } = bench.filled(Features, bench.ceiling.sizes.tableBytes);
  const calls = bench.count(20_000);
  const seconds = await medianOfAsync(SAMPLES, async () => {
    const indices = randomIndices(calls * LIST_LENGTH, array.length);
    const listOf = (n: number): Uint32Array =>
      indices.subarray(n * LIST_LENGTH, (n + 1) * LIST_LENGTH);
    // Keeping every answer would time the garbage collector.
    const kept = new Map<number, Records<Features>>();
    const sample = await serve(100, calls, async (n) => {
      const records = await array.getManyAsync(listOf(n));
      if (n % 17 === 0) kept.set(n, records);
    });
    for (const [n, records] of kept) expectBytes(records.bytes, pattern.gather(listOf(n)).bytes);
    return sample;
  });
  return { value: (calls * LIST_LENGTH) / seconds / 1e6 };
}

/** One call in `stride` is an update, and the others are gets. */
async function updates(bench: Bench, stride: number, options: ArrayOptions): Promise<Measurement> {
  const { array, pattern } = bench.filled(Features, bench.ceiling.sizes.tableBytes, options);
  const calls = bench.count(100_000);
  const additions = new Map<number, number>();
  const addView = (row: Features): Features => ({ ...row, views: row.views + 1 });

  async function rateWith(isUpdate: (n: number) => boolean): Promise<number> {
    const seconds = await medianOfAsync(SAMPLES, async () => {
      const indices = randomIndices(calls, array.length);
      const ids = new Uint32Array(calls);
      const sample = await serve(1000, calls, async (n) => {
        const index = indices[n];
        ids[n] = (
          await (isUpdate(n) ? array.updateAsync(index, addView) : array.getAsync(index))
        ).id;
      });
      indices.forEach((index, n) => {
        expectValue(ids[n], pattern.get(index).id);
        if (isUpdate(n)) additions.set(index, (additions.get(index) ?? 0) + 1);
      });
      return sample;
    });
    return calls / seconds / 1e6;
  }

  const reference = { name: 'getAsync alone', value: await rateWith(() => false) };
  const value = await rateWith((n) => n % stride === 0);
  const found = array.getMany([...additions.keys()]);
  [...additions].forEach(([index, times], at) => {
    expectValue(found.get(at).views, pattern.get(index).views + times);
  });
  return { value, reference };
}

function updateRow(id: string, title: string, stride: number, options: ArrayOptions = {}): Row {
  const target = { atLeast: 0.4, relative: true };
  return { id, title, unit: 'M/s', target, measure: (bench) => updates(bench, stride, options) };
}

export const clients: Suite = {
  id: 'clients',
  title: 'Many clients',
  rows: [
    {
      id: 'clients-lists',
      title: '100 clients, getManyAsync of 50: rows',
      unit: 'M/s',
      target: { atLeast: 8 },
      measure: shortLists,
    },
    updateRow('clients-update', '1,000 clients, updateAsync', 1),
    updateRow('clients-update-shared', 'The same on a shared array', 1, { shared: true }),
    updateRow('clients-update-mixed', 'The same with every other call a getAsync', 2),
  ],
};
