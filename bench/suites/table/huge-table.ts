// A child process: fills one table, verifies all of it, and tells its parent how much memory that took.
// In a process of its own, nothing else is counted.
import { GraphicsCardSupplyDepot } from 'virtual-multi-array';
import { KeyedRows } from '../../data/keyed-rows';
import { FilledTable } from './filled-table';

export interface HugeRequest {
  cardId: string;
  rows: number;
}

export interface HugeResult {
  rows: number;
  /** On a GPU, by how much its free memory has fallen. */
  takenBytes: number;
  peakRssBytes: number;
}

/** The processor's cache holds the rows of so many. */
const BATCH = 2 ** 16;

function fill({ cardId, rows }: HugeRequest): HugeResult {
  const depot = new GraphicsCardSupplyDepot();
  const cards = depot.list().filter(({ id }) => id === cardId);
  const free = depot.freeBytes(cards[0]);
  using filled = new FilledTable(new KeyedRows(), BATCH, { cards, capacity: rows });

  // Sampled at every step, since on Linux a child's `maxRSS` starts at its parent's.
  let peakRssBytes = 0;
  const onStep = (): void => {
    peakRssBytes = Math.max(peakRssBytes, process.memoryUsage.rss());
  };
  filled.add(rows, onStep);
  filled.verifyAll(onStep);
  const { residentBytes } = filled.table.stats();
  const takenBytes = cards[0].kind === 'gpu' ? free - depot.freeBytes(cards[0]) : residentBytes;
  return { rows, takenBytes, peakRssBytes };
}

process.send?.(fill(JSON.parse(process.argv[2]) as HugeRequest));
