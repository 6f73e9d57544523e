// Sorts elements of any type on one card, by one key or several.
import { resultOf, type Routine } from '../../array/schedule/task';
import type { Card } from '../../cards/card';
import { u32 } from '../../codec/scalars';
import { type FieldKey, fieldOfKey } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { uint } from '../../job/kernel-types';
import { policyOf } from '../../job/policy';
import { type Program, ProgramFamily, type Verdict } from '../../job/programs/program';
import { Sample } from '../../job/programs/samples';
import { copyRange, piecesOf, scratchRange, type ShardRange } from '../../job/shards';
import { windowSizeFor, windowSource, windowsOf } from '../../job/windows';
import type { DeviceBuffer } from '../../native-job';
import kernels from './elements.cl';
import { ORDER_SOURCE, type PlacedOrder, placeOrder, type SortOrder } from './order';
import {
  MAX_KEYS,
  RADIX_SOURCE,
  radixMacros,
  RadixSorter,
  type Side,
  tileOf,
} from './radix/sorter';
import { sortedBytes } from './self-test';

export type ElementProgram = Program<{ slabs: number }>;

/** Ranks are sorted 32 bits at a time. */
const RANKS = { field: fieldOfKey(['u32', 0]), hasPositions: true };
const WORDS_PER_ITEM = 4;
/** What a load costs that shares its cache line with no neighbour. */
const LINE_BYTES = 64;

export const elementPrograms = new ProgramFamily<{ slabs: number }>({
  name: 'sort',
  hasFastPaths: () => true,
  macros: () => ({ ...radixMacros(RANKS), WORDS_PER_ITEM }),
  source: ({ slabs }) => [windowSource(slabs), ...ORDER_SOURCE, kernels, ...RADIX_SOURCE],
  examples: [{ slabs: 1 }],
  selfTest: (program, newList) => [
    trySorting(newList(), program, ['i16', 2], 4, 2 * tileOf(program, RANKS) + 300),
    trySorting(newList(), program, ['f64', 3], 13, 300),
    trySorting(newList(), program, ['u64', 8], 16, 300),
  ],
});

/** Besides the sorted copy, it takes 16 bytes of scratch memory for each element. */
export class ElementSorter {
  readonly #program: ElementProgram;
  readonly #radix: RadixSorter;
  readonly #sides: readonly Side[];

  /** Any list on this one's card may sort. */
  constructor(commands: CommandList, program: ElementProgram, mostElements: number) {
    const newBuffer = (): number => commands.scratch(mostElements * u32.size);
    this.#program = program;
    this.#radix = new RadixSorter(commands, program, RANKS, mostElements);
    this.#sides = [0, 1].map(() => ({ keys: newBuffer(), start: 0, positions: newBuffer() }));
  }

  static mostElementsOn(card: Card): number {
    return Math.min(Math.floor(policyOf(card).maxBufferBytes / u32.size), MAX_KEYS);
  }

  /** Whether the range is short enough, and one launch can reach all of it. */
  static takes(range: ShardRange): boolean {
    const isOneWindow = windowsOf(range, windowSizeFor(range)).length === 1;
    return isOneWindow && range.count <= ElementSorter.mostElementsOn(range.shard.card);
  }

  /**
   * Fills `target` as if `source` had been sorted stably by each order in turn, so the last one counts
   * most. Returns a buffer with the u32 position that each element had, until the next sort.
   */
  sortInto(
    commands: CommandList,
    source: ShardRange,
    target: ShardRange,
    orders: readonly PlacedOrder[],
  ): DeviceBuffer {
    const program = this.#program;
    const { count: length, shard } = source;
    const [{ args: window }] = windowsOf(source, program.variant.slabs);
    let sides = this.#sides;
    for (const [n, { field, args }] of orders.entries()) {
      const { bytes } = field.native;
      for (const shift of bytes === 8 ? [0, 32] : [0]) {
        const taking = [...window, ...args, sides[0].keys, sides[0].positions];
        if (n === 0 && shift === 0) {
          commands.launchItems(program, 'take_first_ranks', length, taking, LINE_BYTES);
        } else {
          const next = [...taking, uint(shift)];
          commands.launchItems(program, 'take_next_ranks', length, next, LINE_BYTES);
        }
        const keys = { sides, length, bytes: Math.min(bytes, 4), descending: false };
        sides = this.#radix.sort(commands, keys);
      }
    }

    const positions = sides[0].positions as DeviceBuffer;
    const wordBytes = Math.min(shard.elementBytes & -shard.elementBytes, 16);
    for (const { slab, start, count, before } of piecesOf(target)) {
      const words = (count * shard.elementBytes) / wordBytes;
      const args = [...window, positions, uint(before), slab, uint(start), uint(words)];
      const items = words / WORDS_PER_ITEM;
      commands.launchItems(program, 'arrange_elements', items, args, WORDS_PER_ITEM * LINE_BYTES);
    }
    return positions;
  }
}

/** Gives a sorted copy, in scratch memory, of a range that `ElementSorter.takes` and isn't empty. */
export function* sortedCopy(
  commands: CommandList,
  range: ShardRange,
  orders: readonly SortOrder[],
): Routine<ShardRange> {
  const variant = { slabs: windowSizeFor(range) };
  const program = yield* resultOf(elementPrograms.prepare(commands.card, variant));
  return copyWith(program, commands, range, orders);
}

function copyWith(
  program: ElementProgram,
  commands: CommandList,
  range: ShardRange,
  orders: readonly SortOrder[],
): ShardRange {
  const { elementBytes } = range.shard;
  const copy = scratchRange(commands.job, commands.card, { length: range.count, elementBytes });
  const placed = orders.map((order) => placeOrder(commands, order, elementBytes));
  new ElementSorter(commands, program, range.count).sortInto(commands, range, copy, placed);
  return copy;
}

function trySorting(
  commands: CommandList,
  program: ElementProgram,
  key: FieldKey,
  elementBytes: number,
  length: number,
): Verdict {
  const field = fieldOfKey(key);
  const descending = field.kind === 'float';
  const sample = new Sample(length, elementBytes, [field]);
  const range = { ...sample.upload(commands, program.variant.slabs), start: 3, count: length - 4 };
  copyRange(commands, copyWith(program, commands, range, [{ field, descending }]), range);
  const found = sample.download(commands, range);
  return () => Buffer.compare(found, sortedBytes(sample, field, range, descending)) === 0;
}
