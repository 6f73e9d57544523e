// How long a table's lookups take beside its queries, and what those lose by them.
import { u64, type VirtualTable } from 'virtual-multi-array';
import { type KeyedRow, KeyedRows } from '../../data/keyed-rows';
import { expectBytes, expectValue } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import type { Suite } from '../../harness/suite';
import {
  type QueryOutcomes,
  queryRows,
  runQueries,
  type Store,
  type Timer,
} from '../service/traffic';
import { FilledTable, rowsFitting } from './filled-table';

const ROWS = 1e8;

/** Its writes change one byte. It keeps only numbers, since collecting objects would delay the calls. */
function storeOf({ table, data, end }: FilledTable): Store {
  const written = new Map<number, number>();
  const one = new Uint32Array(1);
  const room = data.rows(one);
  const rowAt = (number: number): KeyedRow => data.writeRows(one.fill(number), room).get(0);
  return {
    length: end,
    byteLength: end * data.codec.size,
    async get(number: number, timed: Timer) {
      const { id, rest } = rowAt(number);
      const row = await timed(() => table.getAsync(id));
      expectBytes(row?.rest ?? new Uint8Array(), rest);
    },
    async getMany(numbers: Uint32Array, timed: Timer) {
      const keys = data.keys(numbers);
      const { records } = await timed(() => table.getManyAsync(keys));
      expectBytes(records.bytes, data.rows(numbers).bytes);
    },
    set(number: number, timed: Timer) {
      const row = rowAt(number);
      row.rest[0] = Math.random() * 256;
      written.set(number, row.rest[0]);
      return timed(() => table.setAsync(row));
    },
    async verifyWrites() {
      const changed = Uint32Array.from(written.keys());
      const expected = data.rows(changed).bytes;
      [...written.values()].forEach((byte, n) => (expected[n * data.codec.size + u64.size] = byte));
      expectBytes((await table.getManyAsync(data.keys(changed))).records.bytes, expected);
      expectValue(table.size, end);
      written.clear();
    },
  };
}

async function besideQueries(bench: Bench): Promise<QueryOutcomes> {
  using filled = FilledTable.of(bench, new KeyedRows(), rowsFitting(bench, ROWS));
  // The rows' codec is made at run time, so the compiler doesn't know that `id` is a u64.
  const table = filled.table as unknown as VirtualTable<{ id: bigint }, 'id'>;
  return await runQueries(bench, storeOf(filled), {
    count: () => table.count({ id: { lt: 2n ** 54n } }),
    topK: () => table.topK(100, { field: 'id' }),
  });
}

export const tableBeside: Suite = {
  id: 'table-busy',
  title: 'A table beside its queries, with 10,000 writes/s',
  rows: ['count', 'topK'].flatMap((query) => queryRows('table-busy', query, besideQueries)),
};
