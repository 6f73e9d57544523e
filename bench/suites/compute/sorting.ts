// Sorts of wide rows, and on two cards. Those are the one card listed twice, which exchanges through
// the host as two must.
import { randomInt } from 'node:crypto';
import {
  arrayOf,
  type Infer,
  struct,
  u8,
  u32,
  u64,
  type VirtualMultiArray,
} from 'virtual-multi-array';
import { expectValue } from '../../data/pattern';
import { randomWords, verifySorted } from '../../data/words';
import type { Bench } from '../../harness/bench';
import { type Measurement, type Row, Skip, type Suite } from '../../harness/suite';
import { medianOfAsync, secondsOfAsync, timeCall } from '../../harness/timing';
import { formatBytes, GiB } from '../../internals';

const Wide = struct({ a: u64, b: u64, origin: u64, rest: arrayOf(u64, 5) });
type Rows = VirtualMultiArray<Infer<typeof Wide>>;

const SAMPLES = 5;

/** `mix` is one to one, so no two keys are equal. A row's origin gives all its other fields. */
const prelude = `
  ulong mix(ulong bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBUL;
    return bits ^ bits >> 31;
  }`;

async function fillRows(rows: Rows, seed: bigint): Promise<void> {
  const code = `
    x.origin = i;
    x.a = mix(i + seed);
    x.b = mix(x.a);
    for (int n = 0; n < 5; ++n) x.rest[n] = x.b + n;`;
  await rows.transform(code, { prelude, params: { seed } });
}

/** Whole rows of the array's own, with keys that rise strictly, are all its rows in order. */
async function verifyRows(bench: Bench, rows: Rows, seed: bigint, by: 'a' | 'b'): Promise<void> {
  const verdicts = bench.array(u8, rows.length);
  const code = `
    const rows_t row = rows(i);
    x = row.origin < row_count && row.a == mix(row.origin + seed) && row.b == mix(row.a);
    for (int n = 0; n < 5; ++n) x &= row.rest[n] == row.b + n;
    if (i > 0) x &= rows(i - 1).${by} < row.${by};`;
  const params = { seed, row_count: BigInt(rows.length) };
  await verdicts.transform(code, { prelude, tables: { rows }, params });
  expectValue(await verdicts.count(1), rows.length);
}

/** The two keys take turns, so each sort meets a random order, with no pause before it. */
async function sortRows(bench: Bench, bytes: number, cards: number): Promise<Measurement> {
  if (bench.card.kind === 'host') throw new Skip('the rows are made by a kernel');
  const size = bench.fit(bytes, cards === 1 ? 2.1 : 4);
  const rows = bench.array(Wide, size / Wide.size, { cards: Array(cards).fill(bench.card) });
  const seed = BigInt(randomInt(2 ** 47));
  await fillRows(rows, seed);
  const keyOf = (sample: number): 'a' | 'b' => (sample % 2 === 0 ? 'a' : 'b');
  const seconds = await medianOfAsync(SAMPLES, (sample) =>
    secondsOfAsync(() => rows.sort({ by: keyOf(sample) })),
  );
  await verifyRows(bench, rows, seed, keyOf(SAMPLES));
  return { value: seconds * 1e3, detail: formatBytes(size) };
}

async function sortWordsOnTwo(bench: Bench): Promise<Measurement> {
  const words = randomWords(bench.fit(GiB, 8) / u32.size);
  const options = { cards: [bench.card, bench.card] };
  const [original, array] = [0, 1].map(() => bench.array(u32, words.length, options));
  original.write(0, words);
  const seconds = await timeCall(
    () => array.sort(),
    () => array.copyFrom(original),
  );
  await verifySorted(array, words);
  return { value: seconds * 1e3, detail: formatBytes(words.byteLength) };
}

function row(id: string, title: string, atMost: number, measure: Row['measure']): Row {
  return { id, title, unit: 'ms', target: { atMost }, measure };
}

export const sorting: Suite = {
  id: 'sorting',
  title: 'Sorts of wide rows, and on two cards',
  rows: [
    row('sort-two-cards', 'random u32, two cards', 150, sortWordsOnTwo),
    row('sort-rows', '64 B rows by a u64', 45, (bench) => sortRows(bench, 8 * GiB, 1)),
    row('sort-rows-two-cards', 'the same, two cards', 1200, (bench) => sortRows(bench, 8 * GiB, 2)),
    row('sort-rows-large', 'four times as many, one card', 400, (bench) =>
      sortRows(bench, 32 * GiB, 1),
    ),
  ],
};
