// What a run of `vma bench` gives: the shape of `--json` and of a report's results.json.
import { readFileSync } from 'node:fs';
import type { Card } from 'virtual-multi-array';
import { messageOf, type System } from '../internals';
import type { RowResult } from './suite';

export interface Link {
  card: Card;
  readBytesPerSecond: number;
  writeBytesPerSecond: number;
  latencyMicros: number;
}

export interface Results {
  date: string;
  card: Card;
  system: System;
  quick: boolean;
  rows: RowResult[];
  /** Every default card's link; measured for a report only. */
  links?: Link[];
}

export function readResults(path: string): Results {
  const text = readFileSync(path, 'utf8');
  try {
    const results = JSON.parse(text) as Results;
    const isRow = (row: RowResult): boolean => [row.id, row.title, row.status].every(Boolean);
    if (results.card?.name && results.system && results.date && results.rows?.every(isRow))
      return results;
    throw new Error('it lacks the card, the system, the date or the rows');
  } catch (error) {
    throw new Error(`${path} is not a result of \`vma bench\`: ${messageOf(error)}`, {
      cause: error,
    });
  }
}
