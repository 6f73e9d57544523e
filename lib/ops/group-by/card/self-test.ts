// Groups made-up elements with a program's kernels and on the host, and compares the rows.
import { isDeepStrictEqual } from 'node:util';
import type { Card } from '../../../cards/card';
import { bytes } from '../../../codec/array-of';
import type { Codec } from '../../../codec/codec';
import { enumOf } from '../../../codec/derived/enum-of';
import { nullable } from '../../../codec/derived/nullable';
import { viewOf } from '../../../codec/memory';
import { Records } from '../../../codec/records';
import { f32, f64, i16, i64, scalarNamed, u32 } from '../../../codec/scalars';
import { struct } from '../../../codec/struct/struct';
import { compileWhere } from '../../../job/conditions/compile';
import { matcherOf } from '../../../job/conditions/predicate';
import { fieldOfKey, scalarAt } from '../../../job/fields';
import { visitBlock } from '../../../job/host-loop';
import type { CommandList } from '../../../job/job';
import type { Program, Verdict } from '../../../job/programs/program';
import { Sample, sweepTrials } from '../../../job/programs/samples';
import { narrow } from '../../../job/shards';
import { Sweep, type SweepVariant } from '../../../job/sweep';
import {
  type AggregateColumn,
  type Buckets,
  type Grouping,
  groupingOf,
  isWideInteger,
  type KeyColumn,
  type Operand,
  rowCodecOf,
} from '../grouping';
import { rowsOfSync } from '../host/rows';
import { HostTable } from '../host/table';
import {
  type Accumulator,
  type GroupPlan,
  type Input,
  type KeyPart,
  planOf,
  type SlotLayout,
} from '../layout';
import { estimateKeys, sketchKeys } from './sketch';
import { CardTable } from './table';

type TestedProgram = Program<SweepVariant & { layout?: SlotLayout }>;

interface Trial {
  plan: GroupPlan;
  sample: Sample;
  sweepOn(commands: CommandList): Sweep;
}

const SAMPLE_LENGTH = 300;
/** Every other element has one of so many keys. The rest have their own. */
const FREQUENT_KEYS = 7;
const TOLERANCE = 1e-9;

export function selfTest(
  program: TestedProgram,
  newList: () => CommandList,
  runsOn: (card: Card, plan: GroupPlan) => boolean,
): Verdict[] {
  const { layout } = program.variant;
  const trials = layout ? trialsOf(program, layout) : generalTrials(program);
  return trials.flatMap((trial) => {
    const commands = newList();
    return runsOn(commands.card, trial.plan) ? planTrial(commands, program, trial) : [];
  });
}

/** The card adds the host's slots to its own, and so counts every element twice. */
function planTrial(commands: CommandList, program: TestedProgram, trial: Trial): Verdict {
  const { plan, sample } = trial;
  tame(sample, plan.layout);
  const sweep = trial.sweepOn(commands);
  const { range, predicate } = sweep.selection;
  const view = viewOf(sample.bytes.subarray(range.start * sample.elementBytes));
  const host = new HostTable(plan);
  const addOnHost = (): void =>
    visitBlock(view, sample.elementBytes, range, matcherOf(predicate), host);

  const sketch = sketchKeys(sweep, plan);
  addOnHost();
  // With one probe, many keys find no slot in local memory.
  const table = new CardTable(commands, program, plan, { room: host.groups + 1, localProbes: 1 });
  table.addElements(sweep);
  table.addHostSlots(commands, host.takenSlots.slice());
  const { status, rows } = table.downloadRows(commands, host.groups);
  addOnHost();

  return () => {
    const expected = rowsOfSync(host);
    return (
      status.read('groups') === host.groups &&
      Math.abs(estimateKeys([sketch]) - host.groups) < 0.1 * host.groups + 4 &&
      areAlike(plan.grouping, rows.subarray(0, expected.length), expected)
    );
  };
}

function areAlike(
  { codec, aggregates }: Grouping,
  bytes: Uint8Array,
  expected: Uint8Array,
): boolean {
  const rounded = aggregates.filter(({ kind }) => kind === 'mean' || kind === 'stddev');
  const [own, wanted] = [bytes, expected].map(
    (it) => new Records(codec, it).toArray() as Record<string, number>[],
  );
  own.forEach((row, n) => {
    for (const { name } of rounded) {
      const error = Math.abs(row[name] - wanted[n][name]);
      if (error > 0 && error < TOLERANCE * Math.abs(wanted[n][name])) row[name] = wanted[n][name];
    }
  });
  return isDeepStrictEqual(own, wanted);
}

/** Makes keys repeat, some values null, and sums exact. */
function tame({ bytes, view, length, elementBytes }: Sample, layout: SlotLayout): void {
  for (let index = 0; index < length; index++) {
    const element = index * elementBytes;
    for (const input of [...layout.parts, ...layout.accumulators]) {
      const at = element + input.offset;
      if (input.isNullable) bytes[at + input.bytes] %= 4;
      const field = input.scalar && fieldOfKey([input.scalar, 0]);
      if (field?.kind === 'float') field.codec.encode(view, at, (((index * 29) % 61) - 30) / 4);
    }
    for (const part of index % 2 === 0 ? layout.parts : []) {
      const model = (index % FREQUENT_KEYS) * elementBytes + part.offset;
      bytes.copyWithin(element + part.offset, model, model + part.bytes + Number(part.isNullable));
    }
  }
}

function generalTrials(program: TestedProgram): Trial[] {
  const element = struct({
    small: nullable(i16),
    text: bytes(5),
    choice: enumOf(['b', 'c', 'a']),
    count: u32,
    single: nullable(f32),
    double: f64,
    long: i64,
  });
  const groupings = [
    groupingOf(
      element,
      ['choice', { field: 'small', width: 1000, origin: 7 }, 'text'],
      { n: 'count', a: { sum: 'small' }, b: { min: 'count' }, c: { max: 'single' } },
      { orderBy: 'c', descending: true, limit: 100 },
    ),
    groupingOf(
      element,
      { field: 'double', width: 0.7, origin: 0.3 },
      { a: { mean: 'long' }, b: { stddev: 'single' }, c: { min: 'long' }, d: { sum: 'single' } },
      { descending: true },
    ),
  ];
  const predicate = compileWhere(element, { count: { lt: 2 ** 32 * 0.9 }, choice: { ne: 'c' } });
  return groupings.map((grouping) => {
    const sample = new Sample(SAMPLE_LENGTH, element.size, []);
    function sweepOn(commands: CommandList): Sweep {
      const whole = sample.upload(commands, program.variant.slabs);
      const range = narrow(whole, { start: 1, count: whole.count - 2 });
      return new Sweep(commands, program, { range, predicate });
    }
    return { plan: planOf(grouping, element.size, sample.length), sample, sweepOn };
  });
}

/** A column for each of the layout's parts and accumulators. */
function trialsOf(program: TestedProgram, layout: SlotLayout): Trial[] {
  const keys = layout.parts.map(keyColumnFor);
  const aggregates = layout.accumulators.map(aggregateColumnFor);
  const codec = rowCodecOf([...keys, ...aggregates]);
  const plan: GroupPlan = {
    grouping: { keys, aggregates, codec, orderBy: undefined, descending: false, limit: Infinity },
    layout,
    keys: keys.map((column) => ({ column, descends: false })),
    sources: layout.accumulators.map((own) => ({
      own,
      count: own.counter === undefined ? undefined : layout.accumulators[own.counter],
    })),
  };
  return sweepTrials(program).map(({ sample, sweepOn }) => ({ plan, sample, sweepOn }));
}

function keyColumnFor(part: KeyPart, n: number): KeyColumn {
  const operand = operandFor(part, part.kind === 'enum' ? enumOfSize(part.bytes) : undefined);
  const column = { name: `key${n}`, codec: operand.codec, isNullable: part.isNullable, operand };
  if (!operand.scalar || part.kind === 'scalar') return column;
  const buckets: Buckets =
    part.kind === 'floatBucket'
      ? { kind: 'float', width: 0.7, origin: 0.3 }
      : { kind: 'integer', width: 12n, origin: 0n };
  return { ...column, buckets, codec: isWideInteger(operand.scalar) ? operand.codec : f64 };
}

function aggregateColumnFor(accumulator: Accumulator, n: number): AggregateColumn {
  const { operation } = accumulator;
  const operand = operandFor(accumulator);
  const column = { name: `aggregate${n}`, codec: f64, isNullable: false, operand };
  if (operation === 'count') return { ...column, kind: 'count' };
  if (operation === 'moments') return { ...column, kind: 'stddev' };
  if (operation === 'min' || operation === 'max') {
    return { ...column, kind: operation, codec: operand.codec };
  }
  // Random integers of 64 bits overflow a sum. A mean without a count is that sum as a double.
  return { ...column, kind: accumulator.bytes === 8 ? 'mean' : 'sum' };
}

function operandFor(input: Input, own?: Codec<unknown>): Operand {
  const { scalar, offset, isNullable } = input;
  const codec = own ?? (scalar ? scalarNamed(scalar) : bytes(input.bytes));
  return { codec, offset, isNullable, scalar: scalarAt(codec, offset) };
}

function enumOfSize(size: number): Codec<string> {
  return enumOf(Array.from({ length: 2 ** (4 * size) + 1 }, (_, n) => String(n)));
}
