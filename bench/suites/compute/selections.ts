// Queries at their hard ends: many results, a long list, and pages that alternate between two cards.
import { deepStrictEqual } from 'node:assert';
import { u32 } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { expectValue } from '../../data/pattern';
import { randomWords, verifyScan, type Words } from '../../data/words';
import type { Bench } from '../../harness/bench';
import type { Measurement, Row, Suite } from '../../harness/suite';
import { timeCall } from '../../harness/timing';
import { formatBytes, GiB } from '../../internals';
import { RepeatedFilter } from './repeated-filter';

const LIST_LENGTH = 10_000;

function words(bench: Bench): Uint32Array {
  return randomWords(bench.fit(GiB, 4) / u32.size);
}

/** A card that is listed twice counts as two, between which data passes through the host. */
function wordsOn(bench: Bench, cards: number): Words {
  const { length } = bench.once(words);
  const array = bench.array(u32, length, { cards: new Array(cards).fill(bench.card) });
  array.write(0, bench.once(words));
  return array;
}

function inMillis(seconds: number, { byteLength }: { byteLength: number }): Measurement {
  return { value: seconds * 1e3, detail: formatBytes(byteLength) };
}

async function topK(bench: Bench, k: number): Promise<Measurement> {
  const array = wordsOn(bench, 1);
  const seconds = await timeCall(() => array.topK(k));

  const found = await array.topK(k);
  const all = bench.once(words);
  const bar = found[k - 1].value;
  const expected = [];
  for (let index = 0; index < all.length; index++) {
    if (all[index] >= bar) expected.push({ index, value: all[index] });
  }
  deepStrictEqual(found, expected.sort((a, b) => b.value - a.value).slice(0, k));
  return inMillis(seconds, array);
}

async function countInList(bench: Bench): Promise<Measurement> {
  const { array, pattern } = bench.filled(Features, bench.fit(8 * GiB));
  const ids = Array.from(pattern.pool, ({ id }) => id);
  const list = ids.slice(0, bench.count(LIST_LENGTH));
  const wanted = new Set(list);
  const wantedBefore = new Uint32Array(ids.length + 1);
  ids.forEach((id, n) => (wantedBefore[n + 1] = wantedBefore[n] + Number(wanted.has(id))));
  let expected = 0;
  for (const { start, records } of pattern.pieces(array.length)) {
    const first = pattern.position(start);
    expected += wantedBefore[first + records.length] - wantedBefore[first];
  }

  const plain = await timeCall(() => array.count({ id: list[0] }));
  const seconds = await timeCall(async () =>
    expectValue(await array.count({ id: { in: list } }), expected),
  );
  return { ...inMillis(seconds, array), reference: { name: 'a plain count', value: plain * 1e3 } };
}

async function scanOnTwo(bench: Bench): Promise<Measurement> {
  const [original, array] = [wordsOn(bench, 2), wordsOn(bench, 2)];
  const seconds = await timeCall(
    () => array.scan(),
    () => array.copyFrom(original),
  );
  await verifyScan(array, bench.once(words));
  return inMillis(seconds, array);
}

async function filterOnTwo(bench: Bench): Promise<Measurement> {
  const array = wordsOn(bench, 2);
  const filter = bench.own(new RepeatedFilter(array));
  const seconds = await filter.time();
  await filter.verify(bench.once(words));
  return inMillis(seconds, array);
}

function row(id: string, title: string, atMost: number, measure: Row['measure']): Row {
  return { id, title, unit: 'ms', target: { atMost }, measure };
}

export const selections: Suite = {
  id: 'selections',
  title: 'Many results, long lists and two cards',
  rows: [
    row('top-1000', 'topK(1,000)', 1.2, (bench) => topK(bench, bench.count(1000))),
    row('top-100000', 'topK(100,000)', 10, (bench) => topK(bench, bench.count(100_000))),
    {
      id: 'count-in',
      title: 'count of 64 B rows, with a list of 10,000',
      unit: 'ms',
      target: { atMost: 1.4, relative: true },
      measure: countInList,
    },
    row('scan-two-cards', 'scan, two cards', 1.6, scanOnTwo),
    row('filter-two-cards', 'filter, half kept, two cards', 50, filterOnTwo),
  ],
};
