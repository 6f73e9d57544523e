// Puts a transform's tables, whole, on each of its cards: where they lie already, or else as copies.
import type { Card } from '../../cards/card';
import { allocateBytes } from '../../codec/memory';
import type { Job } from '../../job/job';
import { ulong } from '../../job/kernel-types';
import {
  blockLengthFor,
  cutInto,
  narrow,
  rangesOf,
  scratchRange,
  type ShardRange,
  uploadRange,
} from '../../job/shards';
import type { KernelArgument } from '../../native-job';
import type { Table } from './operands';

/** Returns where the table is on each card. The copies are made in stages of their own. */
export function placeTable(job: Job, table: Table, cards: Iterable<Card>): Map<Card, ShardRange> {
  const { length, layout } = table;
  const whole = { start: 0, count: length };
  const claimed = table.core && job.use(table.core, whole, 'read');
  const homes = table.core ? rangesOf(table.core, whole) : [];

  const placed = new Map<Card, ShardRange>();
  const copies: ShardRange[] = [];
  for (const card of cards) {
    const isHome = homes.length === 1 && homes[0].shard.card === card;
    const range = isHome
      ? homes[0]
      : scratchRange(job, card, { length, elementBytes: layout.size });
    placed.set(card, range);
    if (!isHome) copies.push(range);
  }
  if (copies.length === 0) return placed;

  const blockLength = claimed ? Math.min(blockLengthFor(layout.size), length) : length;
  const bytes = table.bytes ?? allocateBytes(blockLength * layout.size);
  for (const block of cutInto(whole, blockLength)) {
    if (claimed) {
      job
        .on(copies[0].shard.card)
        .add({ kind: 'readElements', source: narrow(claimed, block), target: bytes });
      job.nextStage();
    }
    for (const copy of copies) uploadRange(job.on(copy.shard.card), bytes, narrow(copy, block));
    job.nextStage();
  }
  return placed;
}

/** An empty table has one too, since a kernel takes its address. */
export function slabCountOf({ shard, count }: ShardRange): number {
  return Math.max(Math.ceil(count / shard.slabLength), 1);
}

/** What VMA_TABLE_PARAMETERS in prologue.cl take. */
export function tableArguments(table: ShardRange): KernelArgument[] {
  const slabs = Array.from({ length: slabCountOf(table) }, (_, n) => table.shard.slab(n));
  return [ulong(table.count), ulong(table.shard.slabLength), ...slabs];
}
