// Batches on the card listed twice, beside the same on one. Two such cards share one link, so this
// shows what the host adds by sorting a batch out and putting the answers back in order.
import type { Card } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { KeyedRows } from '../../data/keyed-rows';
import { expectBytes } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import type { Row, Suite } from '../../harness/suite';
import { formatNumber } from '../../internals';
import { drawsFor, FilledTable, MILLION, rowsFitting, timeBatches } from '../table/filled-table';

const ROWS = 2 ** 25;
const SIZES = [16, 256, 4096, 65_536, MILLION];
const TITLES = {
  'array-get': "An array's getMany",
  'array-set': "An array's setMany",
  'table-get': "A table's getMany",
  'table-set': "A table's setMany",
};
type Case = keyof typeof TITLES;

/** In µs, by case and size. */
type Times = Map<`${Case}-${number}`, number>;

async function timeArray(bench: Bench, cards: Card[], times: Times): Promise<void> {
  const bytes = rowsFitting(bench, ROWS, 6) * Features.size;
  const { array, pattern } = bench.filled(Features, bytes, { cards });
  using pinned = array.allocate(Math.min(MILLION, array.length >> 4));
  for (const which of ['array-get', 'array-set'] as const) {
    for (const wanted of SIZES) {
      const size = Math.min(wanted, pinned.length);
      const indices = drawsFor(size, array.length);
      const records = pinned.subarray(0, size);
      const micros = await timeBatches(size, (start) => {
        const some = indices.subarray(start, start + size);
        return which === 'array-get' ? array.getMany(some, records) : array.setMany(some, records);
      });
      times.set(`${which}-${wanted}`, micros);

      const some = indices.subarray(0, size);
      const expected = pattern.gather(some);
      if (which === 'array-set') array.setMany(some, expected);
      expectBytes(array.getMany(some, records).bytes, expected.bytes);
    }
  }
}

async function timeTable(bench: Bench, cards: Card[], times: Times): Promise<void> {
  using filled = FilledTable.of(bench, new KeyedRows(), rowsFitting(bench, ROWS, 6), { cards });
  for (const wanted of SIZES) {
    const size = Math.min(wanted, filled.batch);
    times.set(`table-get-${wanted}`, await filled.timeLookups(size));
    times.set(`table-set-${wanted}`, await filled.timeRewrites(size));
  }
}

async function measureAll(bench: Bench): Promise<{ one: Times; two: Times }> {
  async function timeOn(cards: Card[]): Promise<Times> {
    const times: Times = new Map();
    await timeArray(bench, cards, times);
    await timeTable(bench, cards, times);
    return times;
  }
  return { one: await timeOn([bench.card]), two: await timeOn([bench.card, bench.card]) };
}

function rowOf(which: Case, size: number): Row {
  return {
    id: `two-cards-${which}-${size}`,
    title: `${TITLES[which]} of ${formatNumber(size)}`,
    unit: 'µs',
    async measure(bench) {
      const { one, two } = await bench.once(measureAll);
      const reference = { name: 'one card', value: one.get(`${which}-${size}`) ?? NaN };
      return { value: two.get(`${which}-${size}`) ?? NaN, reference };
    },
  };
}

export const twoCards: Suite = {
  id: 'two-cards',
  title: 'Random 64 B rows, pinned, on the card listed twice',
  rows: (Object.keys(TITLES) as Case[]).flatMap((which) => SIZES.map((size) => rowOf(which, size))),
};
