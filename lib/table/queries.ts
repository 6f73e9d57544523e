// A table's queries are the array's, over all its rows. Their results have keys in place of indices.
import { reportQuery } from '../array/diagnostics';
import type { Ranked } from '../job/conditions/types';
import { codedError } from '../errors';
import type { TableCore } from './core';

/** A row's key, and its value in the query. */
export interface Keyed<K, V> {
  key: K;
  value: V;
}

/** Runs one of the array's queries. Rows have no order, so `options` must not name a range. */
export function askTable<T, R>(
  core: TableCore<T>,
  operation: string,
  options: unknown,
  ask: () => Promise<R>,
): Promise<R> {
  return reportQuery(core.rows, operation, async () => {
    core.checkOpen();
    refuseRange(options);
    return ask();
  });
}

export function refuseRange(options: unknown): void {
  for (const name of ['start', 'count'] as const) {
    if ((options as Record<string, unknown> | undefined)?.[name] === undefined) continue;
    throw codedError('ERR_VMA_INVALID_ARG', `A table has no order, and so no option ${name}`);
  }
}

/** `RowsAtRest.addKeys` has given the result its key. */
export function keyed<K, V>(result: Ranked<V>): Keyed<K, V> {
  return { key: (result as Ranked<V> & { key: K }).key, value: result.value };
}
