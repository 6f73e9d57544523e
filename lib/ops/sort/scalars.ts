// Sorts bare scalars on one card. They move as they are, and need no positions.
import type { ScalarName } from '../../codec/layout';
import { fieldOfKey, type ScalarField } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { type Program, ProgramFamily } from '../../job/program';
import { Sample } from '../../job/samples';
import { copyRange, pieceAt, scratchRange, type ShardRange } from '../../job/shards';
import { RADIX_SOURCE, radixMacros, RadixSorter, type Side, tileOf } from './radix';
import { sortedBytes } from './self-test';

export const scalarPrograms = new ProgramFamily<ScalarName>({
  name: 'scalar sort',
  macros(name) {
    const macros = radixMacros(fieldOf(name));
    return { ...macros, Bits: macros.Key };
  },
  source: () => RADIX_SOURCE,
  examples: ['u32', 'f64'],

  selfTest(program, newList) {
    const commands = newList();
    const field = fieldOf(program.variant);
    const sample = new Sample(tileOf(program, field) + 300, field.native.bytes, [field]);
    const range = { ...sample.upload(commands, 1), start: 3, count: sample.length - 4 };
    sortScalars(commands, program, range, true);
    const found = sample.download(commands, range);
    return [() => Buffer.compare(found, sortedBytes(sample, field, range, true)) === 0];
  },
});

/** The range must fit one buffer. Where it lies in one slab, that is one side of the passes. */
export function sortScalars(
  commands: CommandList,
  program: Program<ScalarName>,
  range: ShardRange,
  descending: boolean,
): void {
  const { count: length, shard } = range;
  const { elementBytes } = shard;
  const newSide = (): ShardRange =>
    scratchRange(commands.job, commands.card, { length, elementBytes, slabLength: length });
  const ranges = [pieceAt(range, 0).count === length ? range : newSide(), newSide()];
  const sides = ranges.map((it): Side => {
    const { slab, start } = pieceAt(it, 0);
    return { keys: slab, start, positions: null };
  });

  if (ranges[0] !== range) copyRange(commands, range, ranges[0]);
  const sorter = new RadixSorter(commands, program, fieldOf(program.variant), length);
  const [result] = sorter.sort(sides, length, elementBytes, descending);
  const sorted = ranges[sides.indexOf(result)];
  if (sorted !== range) copyRange(commands, sorted, range);
}

function fieldOf(name: ScalarName): ScalarField {
  return fieldOfKey([name, 0]);
}
