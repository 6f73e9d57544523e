// The host's side of screening.cl.
import { u32 } from '../../../codec/scalars';
import type { CommandList } from '../../../job/job';
import { uint } from '../../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../../job/programs/program';
import { roundUp } from '../../../util/round-up';
import type { QueryVector } from '../queries';
import kernels from './screening.cl';
import { listAt, listWithBar, SHORTLIST_BYTES } from './shortlists';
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
import { type Search, stepsOf, vectorMacros } from '../vectors';

export interface ScreeningVariant {
  search: Search;
  slabs: number;
  /** A group takes eight queries for each. */
  queryBlocks: number;
}

/** Shorter vectors gain nothing. For longer ones, the bound on the error of a sum is too wide. */
const DIMENSIONS = { least: 16, most: 8192 };
/** For queries of such lengths, nothing in the tests overflows or underflows. */
const QUERY_LENGTHS = { least: 2 ** -30, most: 2 ** 30 };
/** Each number is a program of its own, so there are few. */
const QUERY_BLOCKS = [2, 8];
const MAX_QUERY_BLOCKS = 16;
const PACKED_STEP_BYTES = 16;
const STEPS_IN_CHUNK = 4;

/** Without PTX a program has none of these kernels. */
export const screeningPrograms = new ProgramFamily<ScreeningVariant>({
  name: "nearest's tensor-core",
  hasFastPaths: () => true,
  macros: ({ search, queryBlocks }) => ({
    ...vectorMacros(search),
    QUERY_BLOCKS: queryBlocks,
  }),
  source: ({ slabs }) => [...tilesSource(slabs), kernels],
  examples: [
    screeningVariant(
      { metric: 'dot', item: 'f16', dimensions: 40, offset: 0, elementBytes: 80 },
      { slabs: 1, queries: 64 },
    ),
  ],
  selfTest: (program, newList) =>
    program.fastPaths.hasPtx ? [tryScreening(newList(), program)] : [],
});

export function screeningVariant(
  search: Search,
  { slabs, queries }: { slabs: number; queries: number },
): ScreeningVariant {
  return {
    search,
    slabs,
    queryBlocks: QUERY_BLOCKS.find((blocks) => 8 * blocks >= queries) ?? MAX_QUERY_BLOCKS,
  };
}

export function canScreen({ dimensions }: Search, queries: readonly QueryVector[]): boolean {
  const isTame = ({ length }: QueryVector): boolean =>
    length >= QUERY_LENGTHS.least && length <= QUERY_LENGTHS.most;
  return dimensions >= DIMENSIONS.least && dimensions <= DIMENSIONS.most && queries.every(isTame);
}

export function screeningKernel(program: Program<ScreeningVariant>): TileKernel {
  const { queryBlocks } = program.variant;
  return {
    program,
    name: 'screen_vectors',
    tileLength: program.groupSize,
    batchLength: 8 * queryBlocks,
    effort: Math.ceil(queryBlocks / 8),
    takesTurns: false,
  };
}

/** Finds candidates for the queries of a workspace. */
export class Screen {
  readonly #workspace: Workspace;
  readonly #kernel: TileKernel;
  readonly #packed: number;
  readonly #candidates: number;

  /** `candidates` is a scratch buffer with a u32 for each note that the shortlists have room for. */
  constructor(workspace: Workspace, program: Program<ScreeningVariant>, candidates: number) {
    const { commands, queries } = workspace;
    this.#workspace = workspace;
    this.#kernel = screeningKernel(program);
    this.#candidates = candidates;
    const steps = roundUp(stepsOf(program.variant.search), STEPS_IN_CHUNK);
    const cells = roundUp(queries.count, this.#kernel.batchLength) * steps;
    this.#packed = commands.scratch(cells * PACKED_STEP_BYTES);
    const args = [queries.items, queries.facts, uint(queries.count), this.#packed];
    commands.launchItems(program, 'pack_queries', cells, args);
  }

  findCandidates(tiles: { rows: Rows; level: Level }): Rows {
    const { queries, shortlists } = this.#workspace;
    const listed = this.#candidates;
    launchTiles(this.#workspace, this.#kernel, tiles, [this.#packed, queries.facts, listed]);
    return { window: tiles.rows.window, source: 'candidates', listed, most: shortlists.room };
  }
}

/** With each query's median score for a bar, all that reach it are candidates, and none far from it. */
function tryScreening(commands: CommandList, program: Program<ScreeningVariant>): Verdict {
  const { search, slabs } = program.variant;
  const sign = search.metric === 'euclidean' ? -1 : 1;
  const queries = screeningKernel(program).batchLength + 3;
  const trial = new Trial(search, { queries, hasExtremes: false });
  const bars = trial.scores.map((it) => it.toSorted((a, b) => a - b)[it.length >> 1]);
  const lists = bars.map((bar) => listWithBar(bar, sign > 0));
  const { workspace, rows } = trial.upload(commands, slabs, lists);
  const { room } = workspace.shortlists;
  const candidates = commands.scratch(queries * room * u32.size);
  new Screen(workspace, program, candidates).findCandidates({ rows, level: ALL_ROWS });

  const counts = commands.download(workspace.shortlists.lists, queries * SHORTLIST_BYTES);
  const listed = new Uint32Array(commands.download(candidates, queries * room * u32.size).buffer);
  return () =>
    trial.scores.every((scores, query) => {
      const found = listed.subarray(query * room).subarray(0, listAt(counts, query).candidates);
      return scores.every((score, row) => {
        const lead = sign * (score / bars[query] - 1);
        return found.includes(row) ? lead > -0.1 : lead < 0;
      });
    });
}
