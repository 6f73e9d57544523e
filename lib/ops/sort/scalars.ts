// Sorts bare scalars on one card. They move as they are, and need no positions.
import type { ScalarName } from '../../codec/layout';
import { fieldOfKey } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { policyOf } from '../../job/policy';
import { type Program, ProgramFamily } from '../../job/programs/program';
import { Sample } from '../../job/programs/samples';
import { copyRange, pieceAt, scratchBeside, type Shard, type ShardRange } from '../../job/shards';
import type { SortOrder } from './order';
import {
  type KeyKind,
  MAX_KEYS,
  RADIX_SOURCE,
  radixMacros,
  RadixSorter,
  type Side,
  tileOf,
} from './radix/sorter';
import { sortedBytes } from './self-test';

export const scalarPrograms = new ProgramFamily<ScalarName>({
  name: 'scalar sort',
  hasFastPaths: () => true,
  macros(name) {
    const macros = radixMacros(kindOf(name));
    return { ...macros, Bits: macros.Key };
  },
  source: () => RADIX_SOURCE,
  examples: ['u32', 'f64'],

  selfTest(program, newList) {
    const commands = newList();
    const kind = kindOf(program.variant);
    const { field } = kind;
    const sample = new Sample(2 * tileOf(program, kind) + 300, field.native.bytes, [field]);
    const range = { ...sample.upload(commands, 1), start: 3, count: sample.length - 4 };
    sortScalars(commands, program, range, true);
    const found = sample.download(commands, range);
    return [() => Buffer.compare(found, sortedBytes(sample, field, range, true)) === 0];
  },
});

export class ScalarSorter {
  readonly #radix: RadixSorter;

  /** Any list on this one's card may sort. */
  constructor(commands: CommandList, program: Program<ScalarName>, mostElements: number) {
    this.#radix = new RadixSorter(commands, program, kindOf(program.variant), mostElements);
  }

  static mostElementsOn({ card, elementBytes }: Shard): number {
    return Math.min(Math.floor(policyOf(card).maxBufferBytes / elementBytes), MAX_KEYS);
  }

  /** Each range lies in one buffer. Returns the one of them that has the result. */
  sort(
    commands: CommandList,
    keys: ShardRange,
    spare: ShardRange,
    descending: boolean,
  ): ShardRange {
    const sides = [keys, spare].map((range): Side => {
      const { slab, start } = pieceAt(range, 0);
      return { keys: slab, start, positions: null };
    });
    const { count: length, shard } = keys;
    const bytes = shard.elementBytes;
    const [sorted] = this.#radix.sort(commands, { sides, length, bytes, descending });
    return sorted === sides[0] ? keys : spare;
  }

  /** As an `ElementSorter`'s, but it spoils `source`. */
  sortInto(
    commands: CommandList,
    source: ShardRange,
    target: ShardRange,
    [{ descending }]: readonly SortOrder[],
  ): void {
    const sorted = this.sort(commands, source, target, descending);
    if (sorted !== target) copyRange(commands, sorted, target);
  }
}

/** The range must fit one buffer. Where it lies in one slab, that is one side of the passes. */
export function sortScalars(
  commands: CommandList,
  program: Program<ScalarName>,
  range: ShardRange,
  descending: boolean,
): void {
  const newSide = (): ShardRange => scratchBeside(commands.job, range.shard, range.count);
  const keys = pieceAt(range, 0).count === range.count ? range : newSide();
  if (keys !== range) copyRange(commands, range, keys);
  const sorter = new ScalarSorter(commands, program, range.count);
  const sorted = sorter.sort(commands, keys, newSide(), descending);
  if (sorted !== range) copyRange(commands, sorted, range);
}

function kindOf(name: ScalarName): KeyKind {
  return { field: fieldOfKey([name, 0]), hasPositions: false };
}
