// The host's side of tiles.cl: which rows the groups of a launch work on.
import { u32 } from '../../../codec/scalars';
import type { CommandList } from '../../../job/job';
import { kernelStruct } from '../../../job/kernel-types';
import { policyOf } from '../../../job/policy';
import type { Program } from '../../../job/programs/program';
import { type SlabWindow, windowSource } from '../../../job/windows';
import type { KernelArgument } from '../../../native-job';
import itemsKernels from './items.cl';
import type { QueriesOnCard } from '../queries';
import { NOTES_SOURCE, type Shortlists } from './shortlists';
import tilesKernels from './tiles.cl';
import { type Search, vectorBytesOf } from '../vectors';

/** tiles.cl has the same order. */
const SOURCES = ['everyRow', 'matches', 'candidates'] as const;

const Tiling = kernelStruct('Tiling', {
  source: u32,
  stride: u32,
  growth_bits: u32,
  is_first_level: u32,
  /** The rows that the level takes, or a bound on them where only the card knows their number. */
  most_members: u32,
  /** A group takes one tile in each turn. */
  tiles_in_turn: u32,
  queries: u32,
  batches: u32,
  /** Of each query's notes, and of its candidates. */
  room: u32,
});

export interface Rows {
  window: SlabWindow;
  source: (typeof SOURCES)[number];
  /** The scratch buffer that lists them, unless they are all of the window's. */
  listed: number | null;
  /** Their number, or a bound on it where only the card knows it. */
  most: number;
}

/** One row in every `stride`. Unless it is the first, it leaves out the rows of the levels before. */
export interface Level {
  /** A power of `growth`. */
  stride: number;
  /** The level before has so many times the stride. It is one more than a power of two. */
  growth: number;
  isFirst: boolean;
}

export const ALL_ROWS: Level = { stride: 1, growth: 2, isFirst: true };

/** What the launches of one search on one card have in common. */
export interface Workspace {
  commands: CommandList;
  queries: QueriesOnCard;
  shortlists: Pick<Shortlists, 'lists' | 'notes' | 'room'>;
}

/** A kernel that begins with TILE_PARAMETERS. */
export interface TileKernel {
  program: Program<{ search: Search }>;
  name: string;
  /** The rows and the queries of one group. */
  tileLength: number;
  batchLength: number;
  /** A group takes about as long as reading its rows so many times. */
  effort: number;
  /** Whether a group goes on with further tiles, until it is past the end. */
  takesTurns: boolean;
}

export function tilesSource(slabs: number): string[] {
  return [windowSource(slabs), Tiling.declaration, itemsKernels, ...NOTES_SOURCE, tilesKernels];
}

export function launchTiles(
  { commands, queries, shortlists }: Workspace,
  { program, name, tileLength, batchLength, effort, takesTurns }: TileKernel,
  { rows, level }: { rows: Rows; level: Level },
  args: KernelArgument[],
): void {
  const batches = Math.ceil(queries.count / batchLength);
  const bytesPerTile = effort * tileLength * rowBytesOf(program.variant.search);
  // A list is mostly far shorter than its bound, and idle groups take time too.
  const { bytesPerSlice, groupsBesideLookups, groupsToFill } = policyOf(commands.card);
  const mostTurns = Math.ceil(bytesPerSlice / groupsBesideLookups / bytesPerTile);
  const blocks = Math.ceil(rows.most / level.stride);
  const members = level.isFirst ? blocks : blocks - Math.ceil(blocks / level.growth);
  const tiles = Math.ceil(members / tileLength);
  const fillingTurns = Math.ceil((tiles * batches) / groupsToFill);
  const turns = takesTurns && rows.listed !== null ? Math.min(mostTurns, fillingTurns) : 1;
  const tilesInTurn = Math.ceil(tiles / turns);
  const tiling = Tiling.pack({
    source: SOURCES.indexOf(rows.source),
    stride: level.stride,
    growth_bits: Math.log2(level.growth - 1),
    is_first_level: Number(level.isFirst),
    most_members: members,
    tiles_in_turn: tilesInTurn,
    queries: queries.count,
    batches,
    room: shortlists.room,
  });
  const all = [...rows.window.args, tiling, rows.listed, shortlists.lists, ...args];
  // Few of the groups for candidates have any work.
  const mayBeLong = rows.source !== 'candidates';
  commands.launch(
    program,
    name,
    batches * tilesInTurn,
    all,
    mayBeLong ? turns * bytesPerTile : undefined,
  );
}

/** What reading a row costs. A card fetches some 64 bytes at least. */
export function rowBytesOf(search: Search): number {
  return Math.max(vectorBytesOf(search), Math.min(search.elementBytes, 64));
}
