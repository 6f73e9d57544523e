// What `stats()` and `console.log` show of a table. Neither waits for a card.
import { inspect, type InspectOptions } from 'node:util';
import type { TableCore } from './core';

export interface TableStats {
  size: number;
  /** The rows that it can hold before it has to grow. */
  capacity: number;
  /** The VRAM of its rows and its index. */
  residentBytes: number;
  /** The keys that all threads have looked up, with a row and without. */
  found: number;
  notFound: number;
  /** This thread's async calls that have not ended. */
  pendingCalls: number;
}

export function statsOf<T>(core: TableCore<T>): TableStats {
  core.checkOpen();
  const { size, addon, handle, schedule } = core;
  return { size, ...addon.tableCounters(handle), pendingCalls: schedule.pendingCalls };
}

export function summaryOf<T>(core: TableCore<T>, options: InspectOptions): string {
  const { codec, cards, shared, schedule } = core.rows;
  if (!schedule.isOpen) return 'VirtualTable <closed>';
  const facts = { codec, key: core.key.path, cards: cards.map(({ name }) => name), shared };
  return `VirtualTable(${core.size}) ${inspect(facts, options)}`;
}
