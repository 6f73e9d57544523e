import { allocateBytes } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import { fieldOfKey, type NullableField } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { Field, fieldIn, kernelStruct, uint } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/programs/program';
import { Sample } from '../../job/programs/samples';
import { downloadRange, pieceAt, piecesOf, scratchRange, type ShardRange } from '../../job/shards';
import { windowSource, windowsOf } from '../../job/windows';
import kernels from './cell_offsets.cl';

type OffsetsProgram = Program<{ slabs: number }>;

/** What a load costs that shares its cache line with no neighbour. */
const LINE_BYTES = 64;

/** A nullable's flag follows its value. */
const CellId = kernelStruct('CellId', { field: Field, is_nullable: u32 });

export const offsetsPrograms = new ProgramFamily<{ slabs: number }>({
  name: 'cellOffsets',
  source: ({ slabs }) => [windowSource(slabs), CellId.declaration, kernels],
  examples: [{ slabs: 1 }],
  selfTest: (program, newList) => [
    trySearching(newList(), program, true),
    trySearching(newList(), program, false),
  ],
});

/** The kernels on one card. Their sorted ranges begin at the local index 0. */
export class CellSearch {
  /** A buffer with a u64, which is set once a range has been found out of order. */
  readonly unsorted: number;
  readonly #program: OffsetsProgram;
  readonly #field: NullableField;

  constructor(commands: CommandList, program: OffsetsProgram, field: NullableField) {
    this.unsorted = commands.zeroedScratch(u64.size);
    this.#program = program;
    this.#field = field;
  }

  checkSorted(commands: CommandList, sorted: ShardRange): void {
    const { elementBytes } = sorted.shard;
    const id = this.#packId(sorted);
    for (const { range, args } of windowsOf(sorted, this.#program.variant.slabs)) {
      const previous = pieceAt(sorted, Math.max(range.start - 1, 0));
      const all = [...args, id, previous.slab, uint(previous.start), this.unsorted];
      const bytesEach = Math.min(elementBytes, LINE_BYTES);
      commands.launchItems(this.#program, 'check_sorted', range.count, all, bytesEach);
    }
  }

  /** Fills `offsets`, which begins a slab, from `firstCell` on, unless `unsorted` is set. */
  findOffsets(commands: CommandList, sorted: ShardRange, offsets: ShardRange, firstCell = 0): void {
    const id = this.#packId(sorted);
    const windows = windowsOf(sorted, this.#program.variant.slabs);
    for (const { slab, before, count } of piecesOf(offsets)) {
      for (const { args } of windows) {
        const all = [...args, id, slab, uint(firstCell + before), uint(count), this.unsorted];
        commands.launchItems(this.#program, 'count_below_cells', count, all, 4 * LINE_BYTES);
      }
    }
  }

  /** Each lies in a buffer of its own. */
  addOffsets(commands: CommandList, sums: ShardRange, addends: ShardRange): void {
    const args = [sums.shard.slab(0), addends.shard.slab(0), uint(sums.count)];
    commands.launchItems(this.#program, 'add_offsets', sums.count, args, 3 * u32.size);
  }

  /** All the work, where both lie on this card. Returns the memory that `unsorted` will be in. */
  run(commands: CommandList, sorted: ShardRange, offsets: ShardRange): Uint8Array {
    this.checkSorted(commands, sorted);
    this.findOffsets(commands, sorted, offsets);
    return commands.download(this.unsorted, u64.size);
  }

  #packId({ shard }: ShardRange): Uint8Array {
    const field = fieldIn(this.#field, shard.elementBytes);
    return CellId.pack({ field, is_nullable: Number(this.#field.validity !== undefined) });
  }
}

/** Three elements have each id, and the ids begin at -2. */
function trySearching(commands: CommandList, program: OffsetsProgram, isSorted: boolean): Verdict {
  const field = fieldOfKey(['i16', 2]);
  const sample = new Sample(300, 6, []);
  for (let index = 0; index < sample.length; index++) {
    const id = !isSorted && index === 277 ? 0 : Math.floor(index / 3) - 2;
    field.codec.encode(sample.view, index * sample.elementBytes + field.native.offset, id);
  }
  const sorted = sample.upload(commands, program.variant.slabs);
  const offsets = scratchRange(commands.job, commands.card, {
    length: 110,
    elementBytes: u32.size,
  });
  const search = new CellSearch(commands, program, field);
  const unsorted = search.run(commands, sorted, offsets);
  if (!isSorted) return () => unsorted[0] === 1;

  search.addOffsets(commands, offsets, offsets);
  const found = allocateBytes(offsets.count * u32.size);
  downloadRange(commands, offsets, found);
  const isRight = (offset: number, cell: number): boolean =>
    offset === 2 * Math.min(3 * (cell + 2), sample.length);
  return () => unsorted[0] === 0 && new Uint32Array(found.buffer).every(isRight);
}
