// One job that finds the groups, if there are no more than it has room for. Each card fills a hash
// table. The first card then adds the others' tables to its own, and the host's, and sorts the groups.
import type { Call } from '../../array/schedule/call';
import { resultOf, type Routine } from '../../array/schedule/task';
import { joinBytes } from '../../codec/memory';
import { codedError } from '../../errors';
import { IdleJobs } from '../../job/idle-jobs';
import { Job } from '../../job/job';
import type { Program } from '../../job/programs/program';
import type { Subject } from '../../job/query';
import { type Selection, shapeKeyOf, Sweep } from '../../job/sweep';
import type { GroupVariant } from './card/program';
import { CardTable, type TableStatus } from './card/table';
import { checkResultFits, overflowOf } from './grouping';
import type { HostTable } from './host/table';
import type { GroupPlan } from './layout';

export interface Groups {
  /** All that there are, whatever the limit. */
  count: number;
  rows: Uint8Array;
}

/** What the attempts of one call have in common. */
export interface Search<T> {
  /** The operation's. */
  name: string;
  call: Call;
  subject: Subject<T>;
  plan: GroupPlan;
  /** Those that kernels read. */
  shards: { selection: Selection; program: Program<GroupVariant> }[];
  /** The groups of the other shards. */
  host: HostTable | undefined;
}

interface PlannedJob {
  job: Job;
  sweeps: Sweep[];
  /** Of the table with all groups, and then of the other cards'. */
  statuses: TableStatus[];
  rows: Uint8Array;
}

/** A table for so many groups takes no time worth saving. */
export const FIRST_ROOM = 2 ** 14;

/** About so many fit in a work-group's local memory. */
export const LOCAL_GROUPS = 2 ** 11;

const idleJobs = new IdleJobs<PlannedJob>();

/** Undefined if there are more groups than `room`. */
export function* attempt<T>(
  search: Search<T>,
  room: number,
  expected: number,
): Routine<Groups | undefined> {
  const { call, subject, plan } = search;
  const key = reuseKeyOf(search, room, expected);
  const idle = key === undefined ? undefined : idleJobs.take(subject.core, key);
  idle?.sweeps.forEach((sweep) => sweep.changeBounds(subject.predicate));
  const planned = idle ?? planJob(search, room, expected);
  yield* resultOf(call.submit(planned.job.start));

  const { statuses, rows } = planned;
  const [status] = statuses;
  const count = status.read('groups');
  if (statuses.some((it) => it.read('is_full') > 0) || count > room) return undefined;
  const { grouping, keys } = plan;
  const columns = [...keys.map((it) => it.column), ...grouping.aggregates];
  if (status.read('overflow') > 0) throw overflowOf(columns[status.read('overflow') - 1]);
  checkResultFits(grouping, count);

  const used = rows.subarray(0, Math.min(count, grouping.limit) * grouping.codec.size);
  if (key !== undefined) idleJobs.keep(subject.core, key, planned);
  const handsOver = key === undefined && 2 * used.length >= rows.length;
  return { count, rows: handsOver ? used : joinBytes([used]) };
}

function planJob<T>(search: Search<T>, room: number, expected: number): PlannedJob {
  const { name, subject, plan, shards, host } = search;
  const job = new Job(name);
  job.use(subject.core, subject.span, 'read');
  const costInBytes = costOfElement(expected);
  const sweeps = shards.map(
    ({ selection, program }) =>
      new Sweep(job.on(selection.range.shard.card), program, { ...selection, costInBytes }),
  );
  const [first, ...others] = sweeps.map((sweep, n) => {
    const { commands, program, selection } = sweep;
    const ownRoom = n === 0 ? room : Math.min(room, selection.range.count);
    if (ownRoom > CardTable.mostRoom(commands.card, plan)) {
      const message = `The buffers of ${commands.card.name} are too small`;
      throw codedError('ERR_VMA_OUT_OF_MEMORY', message);
    }
    const { listing } = selection.range.shard;
    const table = new CardTable(commands, program, plan, { room: ownRoom, listing });
    table.addElements(sweep);
    return table;
  });
  const statuses = others.map((table, n) => table.downloadStatus(sweeps[n + 1].commands));

  let { commands } = sweeps[0];
  if (others.length > 0) {
    job.nextStage();
    commands = job.on(commands.card);
  }
  for (const status of statuses) commands.continueIf(status.counter('is_full'), 0, 0);
  for (const other of others) first.addTable(commands, other);
  if (host) first.addHostSlots(commands, host.takenSlots);
  const { status, rows } = first.downloadRows(commands, expected);
  return { job, sweeps, statuses: [status, ...statuses], rows };
}

/** As the bytes that a card reads in the same time. It sizes the slices between which lookups get in. */
export function costOfElement(groups: number): number {
  return groups > FIRST_ROOM ? 256 : groups > LOCAL_GROUPS ? 128 : 64;
}

/** Equal for small attempts that differ only in their condition's bounds. Undefined for all others. */
function reuseKeyOf<T>(
  { subject, plan, shards, host }: Search<T>,
  room: number,
  expected: number,
): string | undefined {
  const shape = shapeKeyOf(subject.predicate, undefined);
  if (host || room > FIRST_ROOM || shape === undefined) return undefined;
  const { keys, aggregates, orderBy, descending, limit } = plan.grouping;
  const columns = [...keys, ...aggregates].map((column) => [
    'kind' in column ? column.kind : `${column.buckets?.width}+${column.buckets?.origin}`,
    column.operand?.offset,
    column.operand?.isNullable,
    column === orderBy,
  ]);
  // A table's lengths won't do: if a write has broken the hold, they may be newer than the ranges.
  const extent = shards.map(({ selection: { range } }) => [
    range.shard.arrayIndexOf(range.start),
    range.count,
  ]);
  return JSON.stringify([extent, room, costOfElement(expected), shape, columns, descending, limit]);
}
