// Puts a transform's tables, whole, on each of its cards: where they lie already, or else as copies.
import type { ArrayCore } from '../../array/core';
import type { Routine } from '../../array/schedule/task';
import { Hub } from '../../job/exchange/hub';
import type { CommandList, Job } from '../../job/job';
import { ulong } from '../../job/kernel-types';
import {
  areOnOneCard,
  blockLengthFor,
  cutInto,
  narrow,
  piecesOf,
  rangesOf,
  scratchRange,
  type Shard,
  type ShardRange,
  uploadRange,
} from '../../job/shards';
import type { KernelArgument } from '../../native-job';
import type { Table } from './operands';

/** Returns where the table is on the card of each site, from the next stage on. */
export function* placeTable(
  job: Job,
  table: Table,
  sites: readonly Shard[],
): Routine<ShardRange[]> {
  const { length, layout, core, bytes } = table;
  const homes = core ? rangesOf(core, job.use(core, { start: 0, count: length }, 'read')) : [];
  const placed: ShardRange[] = [];
  for (const site of sites) {
    if (homes.length === 1 && areOnOneCard(homes[0].shard, site)) {
      placed.push(homes[0]);
      continue;
    }
    const { card, listing } = site;
    const copy = scratchRange(job, card, { length, elementBytes: layout.size, listing });
    if (core) yield* collectWhole(job.on(card), core, copy);
    else uploadRange(job.on(card), bytes, copy);
    placed.push(copy);
  }
  return placed;
}

function* collectWhole(
  commands: CommandList,
  core: ArrayCore<unknown>,
  copy: ShardRange,
): Routine<void> {
  const length = Math.min(blockLengthFor(core.elementBytes), copy.shard.slabLength, copy.count);
  const hub = new Hub(commands.job, copy.shard, length);
  for (const { before, count } of piecesOf(copy)) {
    for (const span of cutInto({ start: before, count }, length)) {
      yield* hub.collect(commands, { core, span }, narrow(copy, span));
    }
  }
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
