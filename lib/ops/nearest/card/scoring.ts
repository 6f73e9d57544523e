// The host's side of scoring.cl.
import type { Card } from '../../../cards/card';
import { viewOf } from '../../../codec/memory';
import { u64 } from '../../../codec/scalars';
import type { CommandList } from '../../../job/job';
import { ulongAt } from '../../../job/kernel-types';
import { policyOf } from '../../../job/policy';
import { type Program, ProgramFamily, type Verdict } from '../../../job/programs/program';
import { roundUp } from '../../../util/round-up';
import { TINY } from '../queries';
import kernels from './scoring.cl';
import { listAt, listWithBar, NOTE_BYTES, scoreOfRank, SHORTLIST_BYTES } from './shortlists';
import {
  ALL_ROWS,
  launchTiles,
  type Level,
  type Rows,
  type TileKernel,
  tilesSource,
  type Workspace,
} from './tiles';
import { Trial } from './trial';
import { METRICS, type Search, stepsOf, vectorBytesOf, vectorMacros } from '../vectors';
import wideKernels from './wide.cl';

export interface ScoringVariant {
  search: Search;
  slabs: number;
  team: number;
  rows: number;
  queries: number;
  fuses: boolean;
}

/** Several queries are scored so many at a time. */
export const BATCH_LENGTH = 8;
/** A larger team reads memory in longer runs, and has more parts to add up. */
const LARGE_TEAMS = [32, 16];
const SMALL_TEAM = 8;
/** A batch's sums for four rows take this much. */
const LOCAL_BYTES_PER_ITEM = 160;

export const scoringPrograms = new ProgramFamily<ScoringVariant>({
  name: 'nearest',
  macros: ({ search, team, rows, queries, fuses }) => ({
    ...vectorMacros(search),
    TEAM: team,
    ROWS: rows,
    QUERIES: queries,
    FUSES: Number(fuses),
    TINY_BITS: `${new Uint32Array(Float32Array.of(TINY).buffer)[0]}U`,
  }),
  source: ({ slabs }) => [...tilesSource(slabs), wideKernels, kernels],
  examples: METRICS.map((metric, n) => {
    const item = (['f16', 'f32', 'i8'] as const)[n];
    const search = { metric, item, dimensions: 8 + n, offset: 0, elementBytes: 48 };
    return { search, slabs: 1, team: 2, rows: 2, queries: n ? 1 : BATCH_LENGTH, fuses: n > 0 };
  }),
  selfTest: (program, newList) => [tryScoring(newList(), program)],
});

export function scoringVariant(
  card: Card,
  search: Search,
  { slabs, queries }: { slabs: number; queries: number },
): ScoringVariant {
  const { unrolls, localMemoryBytes, groupSize } = policyOf(card);
  const hasRoom = unrolls && localMemoryBytes >= groupSize * LOCAL_BYTES_PER_ITEM;
  // A step of bytes is little work, so each work-item takes more steps and more rows.
  const isOfBytes = vectorBytesOf(search) === search.dimensions;
  return {
    search,
    slabs,
    team: teamFor(stepsOf(search), isOfBytes ? [] : LARGE_TEAMS),
    rows: hasRoom && (queries > 1 || isOfBytes) ? 4 : 2,
    queries: queries > 1 ? BATCH_LENGTH : 1,
    fuses: card.kind === 'gpu',
  };
}

export function scoringKernel(program: Program<ScoringVariant>): TileKernel {
  const { team, rows, queries } = program.variant;
  const tileLength = (rows * program.groupSize) / team;
  const effort = queries > 1 ? 2 : 1;
  return {
    program,
    name: 'score_vectors',
    tileLength,
    batchLength: queries,
    effort,
    takesTurns: true,
  };
}

/** Notes the rows that clear their query's bar. */
export function score(
  workspace: Workspace,
  program: Program<ScoringVariant>,
  tiles: { rows: Rows; level: Level },
): void {
  const { queries, shortlists } = workspace;
  const args = [queries.items, queries.facts, shortlists.notes];
  launchTiles(workspace, scoringKernel(program), tiles, args);
}

/** Each member of a large team has six steps or more, which outweigh finding its rows, and few are idle in the last. */
function teamFor(steps: number, largeTeams: readonly number[]): number {
  const suits = (team: number): boolean =>
    steps >= 6 * team && roundUp(steps, team) <= 1.15 * steps;
  return largeTeams.find(suits) ?? Math.min(2 ** Math.floor(Math.log2(steps)), SMALL_TEAM);
}

/** Every row must be noted once for each query, with its score. */
function tryScoring(commands: CommandList, program: Program<ScoringVariant>): Verdict {
  const { search, slabs, queries } = program.variant;
  const largerWins = search.metric !== 'euclidean';
  const trial = new Trial(search, { queries: queries + 1, hasExtremes: true });
  const bars = trial.queries.map(() => listWithBar(largerWins ? -1 : Infinity, largerWins));
  const { workspace, rows } = trial.upload(commands, slabs, bars);
  score(workspace, program, { rows, level: ALL_ROWS });

  const { lists, notes, room } = workspace.shortlists;
  const counts = commands.download(lists, bars.length * SHORTLIST_BYTES);
  const view = viewOf(commands.download(notes, bars.length * room * NOTE_BYTES));
  const tolerance = (search.dimensions + 16) * 2 ** -23;
  return () =>
    trial.scores.every((scores, query) => {
      const found = new Map<number, number>();
      for (let at = query * room * NOTE_BYTES, n = 0; n < room; n++, at += NOTE_BYTES) {
        found.set(ulongAt(view, at + u64.size), scoreOfRank(ulongAt(view, at), largerWins));
      }
      const isClose = (expected: number, row: number): boolean =>
        Math.abs((found.get(row) ?? NaN) - expected) <= tolerance * expected;
      return listAt(counts, query).notes === scores.length && scores.every(isClose);
    });
}
