// A plan as the kernels take it.
import { randomInt } from 'node:crypto';
import type { Infer } from '../../../codec/codec';
import { joinBytes } from '../../../codec/memory';
import { f64, u32, u64 } from '../../../codec/scalars';
import { bitsOfValue, fieldOfKey, scalarAt, type ScalarField } from '../../../job/fields';
import { Field, fieldIn, kernelStruct } from '../../../job/kernel-types';
import { enumOrderOf } from '../../sort/enum-order';
import type { Column as ResultColumn, Grouping, KeyColumn } from '../grouping';
import {
  type Accumulator as LayoutAccumulator,
  firstBucketOf,
  type GroupPlan,
  type Input,
  type KeyPart,
  OPERATIONS,
  PART_KINDS,
  type SlotLayout,
  valueWordsOf,
} from '../layout';

/** kernels/rows.cl has the same order. */
const COLUMN_KINDS = ['count', 'sum', 'mean', 'min', 'max', 'stddev'];
const NO_COLUMN = 0xffffffff;
const SEED = { seed_low: randomInt(2 ** 32), seed_high: randomInt(2 ** 32) };
const DOUBLE = scalarAt(f64, 0) as ScalarField;

const Sizes = kernelStruct('Sizes', {
  element_bytes: u32,
  key_words: u32,
  slot_words: u32,
  local_slot_words: u32,
  parts: u32,
  accumulators: u32,
});

const Part = kernelStruct('Part', {
  field: Field,
  is_nullable: u32,
  kind: u32,
  word: u32,
  value_words: u32,
});

/** What may differ for a part between the calls that one program serves. */
const Setting = kernelStruct('Setting', {
  /** For buckets: integers, or the bits of doubles. */
  width: u64,
  origin: u64,
  /** In the result's row. */
  target: Field,
  descends: u32,
  /** For an enum: where its ranks begin among `enum_orders`. Its positions follow them. */
  ranks_at: u32,
  last_position: u32,
});

const Accumulator = kernelStruct('Accumulator', {
  field: Field,
  is_nullable: u32,
  operation: u32,
  word: u32,
  local_word: u32,
  /** Of the count of its values, or 0. */
  count_word: u32,
  local_count_word: u32,
});

const Column = kernelStruct('Column', {
  source: Accumulator,
  target: Field,
  kind: u32,
  is_nullable: u32,
});

/** The lists lie in one buffer, which begins with the settings. */
const Contents = kernelStruct('Contents', {
  sizes: Sizes,
  seed_low: u32,
  seed_high: u32,
  parts_at: u32,
  accumulators_at: u32,
  columns_at: u32,
  enum_orders_at: u32,
  columns: u32,
  row_bytes: u32,
  /** The aggregate that comes before the key in sorting. */
  order_by: u32,
  descends: u32,
});

export const Table = kernelStruct('Table', {
  slots: u32,
  slots_in_buffer: u32,
  /** The slots whose numbers have none of these bits are the sample. */
  sample_mask: u32,
  most_sampled: u32,
  local_probes: u32,
});

/** Kernels count all these in 32 bits. */
export const Status = kernelStruct('Status', {
  is_full: u64,
  groups: u64,
  sampled: u64,
  /** A column with a value that doesn't fit, plus one. */
  overflow: u64,
});

export const Pass = kernelStruct('Pass', { room: u32, limit: u32, width: u32, ways: u32 });

export const DECLARATIONS = [
  ...[Sizes, Part, Setting, Accumulator, Column, Contents],
  ...[Table, Status, Pass],
].map((it) => it.declaration);

/** What a kernel's PLAN_PARAMETERS take, once `lists` is on the card. */
export function packPlan(plan: GroupPlan): { contents: Uint8Array; lists: Uint8Array } {
  const { grouping, layout, keys, sources } = plan;
  const enumOrders: Uint32Array[] = [];
  const settings = keys.map(({ column, descends }, n) => {
    const ranks_at = enumOrders.reduce((words, it) => words + it.length, 0);
    const order = layout.parts[n].kind === 'enum' ? enumOrderOf(column.codec) : undefined;
    if (order) enumOrders.push(order.ranks, order.positions);
    return Setting.pack({
      ...bucketSettingOf(column),
      target: targetOf(grouping, column),
      descends: Number(descends),
      ranks_at,
      last_position: order ? order.ranks.length - 1 : 0,
    });
  });
  const columns = grouping.aggregates.map((column, n) =>
    Column.pack({
      source: accumulatorOf(layout, sources[n].own, sources[n].count),
      target: targetOf(grouping, column),
      kind: COLUMN_KINDS.indexOf(column.kind),
      is_nullable: Number(column.isNullable),
    }),
  );
  const lists = [
    settings,
    layout.parts.map((part) => Part.pack(partOf(layout, part))),
    layout.accumulators.map((it) => Accumulator.pack(accumulatorOf(layout, it))),
    columns,
    enumOrders.map(({ buffer }) => new Uint8Array(buffer)),
  ];

  const startOf = (list: number): number =>
    lists
      .slice(0, list)
      .flat()
      .reduce((size, bytes) => size + bytes.length, 0);
  const orderBy = grouping.aggregates.findIndex((it) => it === grouping.orderBy);
  const contents = Contents.pack({
    sizes: sizesOf(layout),
    ...SEED,
    parts_at: startOf(1),
    accumulators_at: startOf(2),
    columns_at: startOf(3),
    enum_orders_at: startOf(4),
    columns: columns.length,
    row_bytes: grouping.codec.size,
    order_by: orderBy < 0 ? NO_COLUMN : orderBy,
    descends: Number(grouping.descending),
  });
  return { contents, lists: joinBytes(lists.flat()) };
}

/** The macros that make a layout's numbers constants: see kernels/keys.cl. */
export function fixedMacrosOf(layout: SlotLayout): Record<string, string> {
  const forEach = (declaration: string, values: object[]): string =>
    values
      .map(
        (it, n) => `{ const uint n = ${n}; const ${declaration} = ${literalOf(it)}; statement; }`,
      )
      .join(' ');
  const parts = layout.parts.map((it) => partOf(layout, it));
  const accumulators = layout.accumulators.map((it) => accumulatorOf(layout, it));
  return {
    FIXED_SIZES: literalOf(sizesOf(layout)),
    'FOR_EACH_PART(statement)': forEach('Part part', parts),
    'FOR_EACH_ACCUMULATOR(statement)': forEach('Accumulator accumulator', accumulators),
  };
}

/** The members must be in the order of their struct's. */
function literalOf(value: object | number): string {
  return typeof value === 'number'
    ? String(value)
    : `{${Object.values(value).map(literalOf).join(', ')}}`;
}

function sizesOf(layout: SlotLayout): Infer<typeof Sizes.codec> {
  return {
    element_bytes: layout.elementBytes,
    key_words: layout.keyWords,
    slot_words: layout.slotWords,
    local_slot_words: layout.localSlotWords,
    parts: layout.parts.length,
    accumulators: layout.accumulators.length,
  };
}

function partOf(layout: SlotLayout, part: KeyPart): Infer<typeof Part.codec> {
  return {
    field: fieldOf(part, layout.elementBytes),
    is_nullable: Number(part.isNullable),
    kind: PART_KINDS.indexOf(part.kind),
    word: part.word,
    value_words: valueWordsOf(part),
  };
}

function accumulatorOf(
  layout: SlotLayout,
  accumulator: LayoutAccumulator,
  count = layout.accumulators.find((_, n) => n === accumulator.counter),
): Infer<typeof Accumulator.codec> {
  return {
    field: fieldOf(accumulator, layout.elementBytes),
    is_nullable: Number(accumulator.isNullable),
    operation: OPERATIONS.indexOf(accumulator.operation),
    word: accumulator.word,
    local_word: accumulator.localWord,
    count_word: count?.word ?? 0,
    local_count_word: count?.localWord ?? 0,
  };
}

/** What is no scalar passes for an unsigned one. */
function fieldOf(
  { scalar, offset, bytes }: Omit<Input, 'isNullable'>,
  elementBytes: number,
): Infer<typeof Field.codec> {
  if (scalar) return fieldIn(fieldOfKey([scalar, offset]), elementBytes);
  return { offset, bytes, kind: 0, aligned: 0 };
}

function targetOf({ codec: row }: Grouping, column: ResultColumn): Infer<typeof Field.codec> {
  const offset = row.offsetOf(column.name);
  const scalar = scalarAt(column.codec, offset)?.name;
  return fieldOf({ scalar, offset, bytes: column.codec.size }, row.size);
}

function bucketSettingOf({ operand, buckets }: KeyColumn): { width: bigint; origin: bigint } {
  if (!buckets) return { width: 0n, origin: 0n };
  if (buckets.kind === 'float') {
    return {
      width: bitsOfValue(DOUBLE, buckets.width),
      origin: bitsOfValue(DOUBLE, buckets.origin),
    };
  }
  return { width: buckets.width, origin: firstBucketOf(operand.scalar as ScalarField, buckets) };
}
