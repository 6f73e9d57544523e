import { allocateBytes } from '../../codec/memory';
import { u32 } from '../../codec/scalars';
import { fieldOfKey, type ScalarField } from '../../job/fields';
import type { CommandList } from '../../job/job';
import { Field, fieldIn, uint } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/program';
import { Sample } from '../../job/samples';
import { downloadRange, pieceAt, piecesOf, scratchRange, type ShardRange } from '../../job/shards';
import { windowSource, windowsOf } from '../../job/windows';
import kernels from './cell_offsets.cl';

type OffsetsProgram = Program<{ slabs: number }>;

export const offsetsPrograms = new ProgramFamily<{ slabs: number }>({
  name: 'cellOffsets',
  source: ({ slabs }) => [windowSource(slabs), kernels],
  examples: [{ slabs: 1 }],
  selfTest: (program, newList) => [
    trySearching(newList(), program, true),
    trySearching(newList(), program, false),
  ],
});

/**
 * Both ranges begin at the local index 0. Returns a flag whose first byte will say whether the
 * elements were out of order, in which case the offsets stay as they were.
 */
export function searchOnCard(
  commands: CommandList,
  program: OffsetsProgram,
  { sorted, field, offsets }: { sorted: ShardRange; field: ScalarField; offsets: ShardRange },
): Uint8Array {
  const packed = Field.pack(fieldIn(field, sorted.shard.elementBytes));
  const unsorted = commands.zeroedScratch(u32.size);
  const windows = windowsOf(sorted, program.variant.slabs);
  for (const { range, args } of windows) {
    const previous = pieceAt(sorted, Math.max(range.start - 1, 0));
    const own = [packed, previous.slab, uint(previous.start), unsorted];
    commands.launchItems(program, 'check_sorted', range.count, [...args, ...own]);
  }
  for (const cells of piecesOf(offsets)) {
    const own = [packed, cells.slab, uint(cells.before), uint(cells.count), unsorted];
    for (const { args } of windows) {
      commands.launchItems(program, 'count_below_cells', cells.count, [...args, ...own]);
    }
  }
  return commands.download(unsorted, u32.size);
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
  const unsorted = searchOnCard(commands, program, { sorted, field, offsets });
  if (!isSorted) return () => unsorted[0] === 1;

  const found = allocateBytes(offsets.count * u32.size);
  downloadRange(commands, offsets, found);
  const isRight = (offset: number, cell: number): boolean =>
    offset === Math.min(3 * (cell + 2), sample.length);
  return () => unsorted[0] === 0 && new Uint32Array(found.buffer).every(isRight);
}
