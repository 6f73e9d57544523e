// How long a table's lookups take beside its queries, and what those lose by them.
import { randomFillSync } from 'node:crypto';
import type { VirtualTable } from 'virtual-multi-array';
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

/** Its writes leave the key alone, and give the rest new bytes. */
function storeOf({ table, data, end }: FilledTable): Store {
  const written = new Map<unknown, Uint8Array>();
  const rowAt = (number: number): KeyedRow => data.rows(Uint32Array.of(number)).get(0);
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
      written.set(row.id, randomFillSync(row.rest, 0, 4));
      return timed(() => table.setAsync(row));
    },
    async verifyWrites() {
      const { records } = await table.getManyAsync([...written.keys()]);
      [...written.values()].forEach((rest, at) => expectBytes(records.get(at).rest, rest));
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
