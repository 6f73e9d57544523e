// Turns the host's table into the result, in steps between which the event loop turns.
import { Latch, type Routine, Task } from '../../../array/schedule/task';
import { allocateBytes, allocateItems, copyBytes, viewOf } from '../../../codec/memory';
import { writerOf } from '../../../codec/store';
import { cutInto } from '../../../job/shards';
import { aggregateOf, type AggregateValue } from './accumulators';
import type { HostTable } from './table';

type Comparator = (a: number, b: number) => number;

/** So many groups take about a millisecond. */
const STEP = 2 ** 12;

export function* rowsOf(table: HostTable): Routine<Uint8Array> {
  const { codec, limit } = table.plan.grouping;
  const compare = comparatorOf(table);
  let runs: Uint32Array[] = [];
  for (const { start, count } of cutInto({ start: 0, count: table.groups }, STEP)) {
    if (start > 0) yield pause();
    const groups = new Uint32Array(count).map((_, n) => start + n);
    writeAggregates(table, groups);
    if (limit > 0) runs.push(groups.sort(compare).slice(0, limit));
  }
  while (runs.length > 1) {
    const merged: Uint32Array[] = [];
    for (let n = 0; n < runs.length; n += 2) {
      merged.push(runs[n + 1] ? yield* merge(runs[n], runs[n + 1], compare, limit) : runs[n]);
    }
    runs = merged;
  }

  const [order = []] = runs;
  const rows = allocateBytes(order.length * codec.size);
  const view = viewOf(rows);
  for (let n = 0; n < order.length; n++) {
    if (n % STEP === STEP - 1) yield pause();
    const source = new DataView(table.rows.buffer, order[n] * codec.size, codec.size);
    copyBytes(source, view, n * codec.size, codec.size);
  }
  return rows;
}

/** The same without waiting. */
export function rowsOfSync(table: HostTable): Uint8Array {
  const task = Task.start(rowsOf(table));
  task.finish();
  return task.take();
}

/** Lower values first, or higher ones. NaN and then null come last in both directions. */
export function compareValues(a: AggregateValue, b: AggregateValue, descending: boolean): number {
  const classOf = (value: AggregateValue): number => (value === null ? 2 : +Number.isNaN(value));
  if (a === null || b === null || !(a < b || a > b)) return classOf(a) - classOf(b);
  return a < b === descending ? 1 : -1;
}

function writeAggregates({ plan, slots, slotBytes, rows }: HostTable, groups: Uint32Array): void {
  const { aggregates, codec } = plan.grouping;
  aggregates.forEach((column, n) => {
    const offset = codec.offsetOf(column.name);
    const write = writerOf(column.codec);
    for (const group of groups) {
      const value = aggregateOf(column, plan.sources[n], slots, group * slotBytes);
      if (value === null) continue;
      const at = group * codec.size + offset;
      write(rows, at, value);
      if (column.isNullable) rows.setUint8(at + column.codec.size, 1);
    }
  });
}

function comparatorOf(table: HostTable): Comparator {
  const { grouping, layout } = table.plan;
  function byKey(a: number, b: number): number {
    for (let word = 0; word < layout.keyWords; word++) {
      const difference = table.keyWord(a, word) - table.keyWord(b, word);
      if (difference !== 0) return difference;
    }
    return 0;
  }
  const column = grouping.aggregates.find((it) => it === grouping.orderBy);
  if (!column) return byKey;

  const { codec, isNullable } = column;
  const offset = grouping.codec.offsetOf(column.name);
  function valueOf(group: number): AggregateValue {
    const at = group * grouping.codec.size + offset;
    if (isNullable && table.rows.getUint8(at + codec.size) === 0) return null;
    return codec.decode(table.rows, at) as AggregateValue;
  }
  return (a, b) => compareValues(valueOf(a), valueOf(b), grouping.descending) || byKey(a, b);
}

function* merge(
  a: Uint32Array,
  b: Uint32Array,
  compare: Comparator,
  limit: number,
): Routine<Uint32Array> {
  const merged = allocateItems(Uint32Array, Math.min(a.length + b.length, limit));
  for (let [i, j] = [0, 0]; i + j < merged.length;) {
    const n = i + j;
    if (n % STEP === STEP - 1) yield pause();
    const takesA = j === b.length || (i < a.length && compare(a[i], b[j]) < 0);
    merged[n] = takesA ? a[i++] : b[j++];
  }
  return merged;
}

/** Is over in the event loop's next turn. */
function pause(): Latch {
  const latch = new Latch();
  setImmediate(() => latch.finish());
  return latch;
}
