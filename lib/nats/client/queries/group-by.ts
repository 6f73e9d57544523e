// Each shard gives all its groups, with aggregates that can be merged: a mean comes with its count, and
// a deviation with its count and its mean.
import { checkOptions } from '../../../checks';
import { viewOf } from '../../../codec/memory';
import { resolvePath } from '../../../codec/path';
import { Records } from '../../../codec/records';
import type { ScalarValue } from '../../../job/fields';
import { copyItem } from '../../../io/strided';
import { type AggregateColumn, type Grouping, groupingOf } from '../../../ops/group-by/grouping';
import { ORDERING_KEYS, overflowOf } from '../../../ops/group-by/grouping';
import type { AggregateKind } from '../../../ops/group-by/types';
import { askForBytes, type QueryOptions, type Shards } from './ask-all';
import { byField, type Comparator, inTurn, joinRows, pick } from './order';

/** Gives one kind of aggregate of the column's field, in the shard's row at that byte. */
type PartialReader = (kind: AggregateKind, row: number) => ScalarValue | null;

const PARTIALS: Record<AggregateKind, AggregateKind[]> = {
  count: ['count'],
  sum: ['sum'],
  min: ['min'],
  max: ['max'],
  mean: ['count', 'mean'],
  stddev: ['count', 'mean', 'stddev'],
};

export async function groupBy(
  shards: Shards,
  by: unknown,
  aggregates: Record<string, object | string>,
  given: QueryOptions | undefined,
): Promise<Records<unknown>> {
  const { codec } = shards.schema;
  const options = checkOptions('options', given, ['signal', 'where', ...ORDERING_KEYS]);
  const wanted = groupingOf(codec, by, aggregates, options as object);
  if (shards.queues.length === 1) {
    const [bytes] = await askForBytes(shards, 'groupBy', options, by, aggregates);
    return new Records(wanted.codec, bytes);
  }

  const { asked, namesOf } = partialsOf(wanted, aggregates);
  const partial = groupingOf(codec, by, asked, {}).codec;
  // The first groups by key are among each shard's first, which no other order promises.
  const ordering = wanted.orderBy
    ? { orderBy: undefined, descending: false, limit: undefined }
    : {};
  const answers = await askForBytes(shards, 'groupBy', { ...options, ...ordering }, by, asked);

  const { view, rows } = joinRows(answers, partial.size);
  const groups = groupsOf(rows, byKeys(view, partial, wanted));
  const merged = viewOf(new Records(wanted.codec, groups.length).bytes);
  for (const { name } of wanted.keys) {
    const [from, to] = [resolvePath(partial, name), resolvePath(wanted.codec, name)];
    groups.forEach(([row], i) => {
      copyItem(view, row + from.offset, merged, i * wanted.codec.size + to.offset, to.codec.size);
    });
  }
  wanted.aggregates.forEach((column, n) => {
    const sources = new Map(
      [...namesOf[n]].map(([kind, name]) => [kind, resolvePath(partial, name)]),
    );
    const read: PartialReader = (kind, row) => {
      const source = sources.get(kind) as ReturnType<typeof resolvePath>;
      return source.codec.decode(view, row + source.offset) as ScalarValue | null;
    };
    const to = resolvePath(wanted.codec, column.name);
    groups.forEach((group, i) => {
      to.codec.encode(merged, i * wanted.codec.size + to.offset, merge(column, group, read));
    });
  });
  return ordered(merged, wanted);
}

/**
 * The aggregates to ask for, each once, and which of them each column needs. A sum keeps its column's
 * name, since a shard may have to refuse it.
 */
function partialsOf(
  { keys, aggregates: columns }: Grouping,
  aggregates: Record<string, object | string>,
): { asked: Record<string, unknown>; namesOf: Map<AggregateKind, string>[] } {
  const asked = new Map<string, [name: string, aggregation: unknown]>();
  let prefix = 'p';
  while ([...keys, ...columns].some(({ name }) => name.startsWith(prefix))) prefix += '_';

  function nameFor(aggregation: unknown, ownName: string | undefined): string {
    const text = JSON.stringify(aggregation);
    const name = asked.get(text)?.[0] ?? ownName ?? `${prefix}${asked.size}`;
    asked.set(text, [name, aggregation]);
    return name;
  }

  const namesOf = columns.map(({ name, kind, operand }) => {
    const [path] = Object.values(aggregates[name]);
    const partialOf = (it: AggregateKind): unknown =>
      it === 'count' && !operand?.isNullable ? 'count' : { [it]: path };
    return new Map(
      PARTIALS[kind].map((it) => [it, nameFor(partialOf(it), it === 'sum' ? name : undefined)]),
    );
  });
  return { asked: Object.fromEntries(asked.values()), namesOf };
}

function byKeys(
  view: DataView,
  row: Grouping['codec'],
  { keys, orderBy, descending }: Grouping,
): Comparator {
  return inTurn(keys.map(({ name }) => byField(view, row, name, descending && !orderBy)));
}

/** The rows of equal keys, in the keys' order. */
function groupsOf(rows: number[], compare: Comparator): number[][] {
  const groups: number[][] = [];
  for (const row of rows.sort(compare)) {
    const last = groups.at(-1);
    if (last && compare(last[0], row) === 0) last.push(row);
    else groups.push([row]);
  }
  return groups;
}

function merge(column: AggregateColumn, rows: number[], read: PartialReader): ScalarValue | null {
  const { kind } = column;
  const values = rows.map((row) => read(kind, row)).filter((it) => it !== null);
  if (kind === 'min' || kind === 'max') {
    // `Math` also tells -0 from 0, as a table's groups do.
    const better = (a: ScalarValue, b: ScalarValue): ScalarValue => {
      if (typeof a === 'number') return Math[kind](a, b as number);
      return a < b === (kind === 'min') ? a : b;
    };
    return values.length > 0 ? values.reduce(better) : null;
  }
  if (kind === 'count' || (kind === 'sum' && column.operand?.scalar?.kind === 'float')) {
    return sumOf(values as number[]);
  }
  if (kind === 'sum') return integerSum(column, values);

  const filled = rows.filter((row) => read('count', row) !== 0);
  if (filled.length <= 1) return read(kind, filled[0] ?? rows[0]);
  const counts = filled.map((row) => read('count', row) as number);
  const means = filled.map((row) => read('mean', row) as number);
  const total = sumOf(counts);
  const mean = meanOf(means, counts, total);
  if (kind === 'mean') return mean;
  // The squares about each shard's mean, and those of the means about theirs: nothing cancels.
  const squares = filled.map((row, i) => {
    const own = counts[i] > 1 ? (read('stddev', row) as number) ** 2 * (counts[i] - 1) : 0;
    return own + counts[i] * (means[i] - mean) ** 2;
  });
  return Math.sqrt(sumOf(squares) / (total - 1));
}

/** As a step from the first, so that equal means give just that value. */
function meanOf(means: number[], counts: number[], total: number): number {
  const from = (origin: number): number =>
    origin + sumOf(means.map((it, i) => (it - origin) * (counts[i] / total)));
  const mean = from(means[0]);
  // A difference may overflow, or be that of two infinities.
  return Number.isFinite(mean) ? mean : from(0);
}

function integerSum(column: AggregateColumn, values: ScalarValue[]): number | bigint {
  const total = values.reduce<bigint>((all, it) => all + BigInt(it), 0n);
  if (typeof values[0] === 'number') {
    if (Number.isSafeInteger(Number(total))) return Number(total);
  } else if (
    total ===
    (column.operand?.scalar?.kind === 'signed' ? BigInt.asIntN : BigInt.asUintN)(64, total)
  ) {
    return total;
  }
  throw overflowOf(column);
}

function sumOf(values: number[]): number {
  return values.reduce((total, it) => total + it, 0);
}

/** The groups come in their keys' order, which settles the ties of `orderBy`. */
function ordered(
  view: DataView,
  { codec, orderBy, descending, limit }: Grouping,
): Records<unknown> {
  const rows = Array.from({ length: view.byteLength / codec.size }, (_, i) => i * codec.size);
  if (orderBy) rows.sort(byField(view, codec, orderBy.name, descending));
  return pick(view, codec, rows.slice(0, limit));
}
