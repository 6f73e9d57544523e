// Calls whose elements cross between cards, with pages of 32 u32. The two cards are one listed twice.
import { type ArrayOptions, cellOffsets, u32 } from 'virtual-multi-array';
import { randomIndices } from '../../data/random';
import { randomWords, verifyEqual, type Words } from '../../data/words';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { medianOfAsync, secondsOfAsync } from '../../harness/timing';
import { formatBytes, GiB } from '../../internals';

const SAMPLES = 5;
const ELEMENTS_PER_CELL = 256;
const ELEMENTS_PER_ADDITION = 16;

const words = (bench: Bench): Uint32Array => randomWords(bench.fit(GiB, 8) / u32.size);

function onTwo(bench: Bench, length: number, options?: ArrayOptions): Words {
  const cards = [bench.card, bench.card];
  return bench.array(u32, length, { cards, memMult: [1, 1], pageSize: 32, ...options });
}

async function timed({ length }: Words, call: () => Promise<unknown>): Promise<Measurement> {
  const seconds = await medianOfAsync(SAMPLES, () => secondsOfAsync(call));
  return { value: seconds * 1e3, detail: formatBytes(length * u32.size) };
}

/** The target's pages are of another size, and its cards' shares differ. */
async function between(
  bench: Bench,
  copy: (target: Words, source: Words) => Promise<void>,
): Promise<Measurement> {
  const values = bench.once(words);
  const source = onTwo(bench, values.length);
  const target = onTwo(bench, values.length, { memMult: [2, 1], pageSize: 48 });
  source.write(0, values);
  const measurement = await timed(source, () => copy(target, source));
  await verifyEqual(target, values);
  return measurement;
}

function transformFrom(bench: Bench): Promise<Measurement> {
  if (bench.card.kind === 'host') throw new Skip('the host has no kernels');
  return between(bench, (target, a) => target.transform('x = a;', { inputs: { a } }));
}

async function offsets(bench: Bench): Promise<Measurement> {
  const { length } = bench.once(words);
  const cells = length / ELEMENTS_PER_CELL;
  const ids = bench.once(words).map((word) => word % cells);
  const [sorted, into] = [onTwo(bench, length), onTwo(bench, cells + 1)];
  sorted.write(0, ids);
  await sorted.sort();
  const measurement = await timed(sorted, () => cellOffsets(sorted, { cells, into }));

  const expected = new Uint32Array(cells + 1);
  for (let i = 0; i < length; i++) expected[ids[i] + 1]++;
  for (let cell = 0; cell < cells; cell++) expected[cell + 1] += expected[cell];
  await verifyEqual(into, expected);
  return measurement;
}

async function additions(bench: Bench): Promise<Measurement> {
  const { length } = bench.once(words);
  const array = onTwo(bench, length);
  const indices = randomIndices(length / ELEMENTS_PER_ADDITION, length);
  const deltas = bench.once(words).subarray(0, indices.length);
  const { value } = await timed(array, () => array.addMany(indices, deltas));

  const expected = new Uint32Array(length);
  indices.forEach((index, n) => (expected[index] += (1 + SAMPLES) * deltas[n]));
  await verifyEqual(array, expected);
  return { value, detail: `${indices.length} random indices` };
}

function row(id: string, title: string, measure: Row['measure']): Row {
  return { id, title, unit: 'ms', measure };
}

export const exchanges: Suite = {
  id: 'exchanges',
  title: 'Two cards, with pages of 128 B',
  rows: [
    row('copy-two-cards', 'copyFrom, to another placement', (bench) =>
      between(bench, (target, source) => target.copyFrom(source)),
    ),
    row('transform-two-cards', 'transform, with an input placed otherwise', transformFrom),
    row('cell-offsets-two-cards', 'cellOffsets', offsets),
    row('add-many-two-cards', 'addMany', additions),
  ],
};
