// Plans the search of one shard, with scratch memory that doesn't depend on its length.
//
// Each query has a list of notes and a bar, which is its k-th best so far. A row is noted if it clears
// the bar, and between launches the lists are cut down to k. The first launch takes a few rows from
// all over the range, and each further one up to seventeen times as many. So the bar is nearly right
// before most rows are read, however they are ordered or clustered, and few clear it. Should a list run
// out of room all the same, the search is made again in a slower way.
import { resultOf, type Routine } from '../../../array/schedule/task';
import { u32 } from '../../../codec/scalars';
import { ACCEPT, type Predicate } from '../../../job/conditions/predicate';
import type { Ranked } from '../../../job/conditions/types';
import type { CommandList } from '../../../job/job';
import { fastPathsOf, policyOf } from '../../../job/policy';
import type { Program } from '../../../job/programs/program';
import { cutInto, type ShardRange } from '../../../job/shards';
import { Sweep, type SweepVariant, variantFor } from '../../../job/sweep';
import { windowSizeFor, windowsOf } from '../../../job/windows';
import { listBytesFor, listing, listMatches } from './matches';
import { type QueryVector, uploadQueries } from '../queries';
import {
  BATCH_LENGTH,
  score,
  scoringKernel,
  scoringPrograms,
  scoringVariant,
  type ScoringVariant,
} from './scoring';
import {
  canScreen,
  Screen,
  screeningKernel,
  screeningPrograms,
  screeningVariant,
  type ScreeningVariant,
} from './screening';
import { NOTE_BYTES, shortlistPrograms, Shortlists } from './shortlists';
import {
  ALL_ROWS,
  type Level,
  rowBytesOf,
  type Rows,
  type TileKernel,
  type Workspace,
} from './tiles';
import type { Search } from '../vectors';

export interface Question {
  search: Search;
  predicate: Predicate;
  queries: readonly QueryVector[];
  k: number;
}

/**
 * From the quickest to the surest. 'screened' lets tensor cores pick the rows to score, and fails
 * where thousands all but tie. 'sure' takes no more rows in a launch than the lists have room for.
 */
export type Method = 'screened' | 'sampled' | 'sure';

export interface Programs {
  ranking: Program<null>;
  scoring: Program<ScoringVariant>;
  screening?: Program<ScreeningVariant>;
  listing?: Program<SweepVariant>;
}

interface Layout {
  /** The queries that are searched for at once. */
  lists: number;
  room: number;
  /** So many rows of one launch fit in the lists, even if all are noted. */
  safeLength: number;
  /** From one level to the next. */
  growth: number;
  blockLength: number;
}

export const MAX_QUERIES_AT_ONCE = 256;
/** The notes take at most this, unless one query needs more. */
const NOTES_BYTES = 32 * 2 ** 20;
/** For chance where k is small, and for the candidates that all but tie with the bar. */
const SPARE_NOTES = 4096;
/** One group goes through a list some 15 times to cut it, and on a bad day far more often. */
const LOOP_TURNS_PER_NOTE = 128;
const MAX_LISTED_ROWS = 2 ** 24 - 8;
/** Kernels count rows in 32 bits, from the start of a slab. */
const MAX_BLOCK_LENGTH = 2 ** 31;
const MAX_ITEMS_IN_LAUNCH = 2 ** 31;
/** Fewer rows are not worth a program for the tensor cores. */
const MIN_SCREENED_ROWS = 2 ** 14;

export function* preparePrograms(
  range: ShardRange,
  { search, predicate, queries }: Question,
  method: Method,
): Routine<Programs> {
  const { card } = range.shard;
  const slabs = windowSizeFor(range);
  const programs: Partial<Programs> = {};
  const isLarge = queries.length > 1 && range.count >= MIN_SCREENED_ROWS;
  if (method === 'screened' && isLarge && fastPathsOf(card).hasPtx && canScreen(search, queries)) {
    const program = yield* resultOf(
      screeningPrograms.prepare(card, screeningVariant(search, { slabs, queries: queries.length })),
    );
    if (program.fastPaths.hasPtx) programs.screening = program;
  }
  if (predicate.first !== ACCEPT) {
    const variant = variantFor({ range, predicate });
    programs.listing = yield* resultOf(listing.programs.prepare(card, variant));
  }
  // Each candidate is for one query.
  const together = programs.screening ? 1 : queries.length;
  const variant = scoringVariant(card, search, { slabs, queries: together });
  return {
    ...programs,
    ranking: yield* resultOf(shortlistPrograms.prepare(card, null)),
    scoring: yield* resultOf(scoringPrograms.prepare(card, variant)),
  };
}

/**
 * Once the job has ended, the returned function gives each query's best, in order and with local
 * indices, or undefined if the method has failed.
 */
export function planSearch(
  commands: CommandList,
  range: ShardRange,
  { question, programs, method }: { question: Question; programs: Programs; method: Method },
): () => Ranked<number>[][] | undefined {
  const { search, predicate, queries } = question;
  const { ranking, scoring, screening } = programs;
  const k = Math.min(question.k, range.count);
  const kernel = screening ? screeningKernel(screening) : scoringKernel(scoring);
  const layout = layOut(range, { ...question, k }, kernel, method);
  const { lists, room, blockLength } = layout;
  const mostResults = queries.length * k;
  const shortlists = new Shortlists(commands, ranking, { lists, room, k, mostResults });
  const candidates = screening ? commands.scratch(lists * room * u32.size) : 0;
  const listed = programs.listing ? commands.scratch(listBytesFor(blockLength)) : null;

  function* blocks(): Generator<Rows> {
    for (const block of cutInto(range, blockLength)) {
      for (const window of windowsOf(block, scoring.variant.slabs)) {
        if (programs.listing && listed !== null) {
          const sweep = new Sweep(commands, programs.listing, { range: window.range, predicate });
          listMatches(sweep, listed, window.firstSlab * range.shard.slabLength);
        }
        const source = listed === null ? 'everyRow' : 'matches';
        yield { window, source, listed, most: window.range.count };
      }
      // A long job waits now and then, so that it can be cancelled.
      if (block.count < range.count) commands.add({ kind: 'wait' });
    }
  }

  for (const { start, count } of cutInto({ start: 0, count: queries.length }, lists)) {
    const onCard = uploadQueries(commands, search, queries.slice(start, start + count));
    const workspace: Workspace = { commands, queries: onCard, shortlists };
    const screen = screening && new Screen(workspace, screening, candidates);
    shortlists.clear(count);
    for (const rows of blocks()) {
      for (const level of levelsOf(rows, layout)) {
        const candidateRows = screen?.findCandidates({ rows, level });
        const tiles = candidateRows ? { rows: candidateRows, level: ALL_ROWS } : { rows, level };
        score(workspace, scoring, tiles);
        shortlists.keepBest(count);
      }
    }
    shortlists.collect(count, start);
  }
  return shortlists.download(queries.length, search.metric !== 'euclidean');
}

function layOut(range: ShardRange, question: Question, kernel: TileKernel, method: Method): Layout {
  const { search, predicate, queries, k } = question;
  const { card } = range.shard;
  const { bytesPerLaunch, maxBufferBytes, mostLoopTurns } = policyOf(card);
  const mostNotes = Math.floor(Math.min(NOTES_BYTES, maxBufferBytes) / NOTE_BYTES);
  const growth = growthFor(k);
  // A level notes about k rows for each step of growth.
  const expected = growth * k;
  const mostSpare = Math.min(
    mostNotes / BATCH_LENGTH,
    (kernel.program.groupSize * mostLoopTurns) / LOOP_TURNS_PER_NOTE,
  );
  const spare = method === 'sure' ? Math.floor(mostSpare) : expected + SPARE_NOTES;
  const room = Math.min(expected + spare, range.count);
  const safeLength = room < range.count ? room - k : range.count;

  const fitting = Math.floor(mostNotes / room);
  const wholeBatches = fitting - (fitting > kernel.batchLength ? fitting % kernel.batchLength : 0);
  const lists = Math.min(Math.max(wholeBatches, 1), queries.length, MAX_QUERIES_AT_ONCE);
  const batches = Math.ceil(lists / kernel.batchLength);
  const blockLength = Math.min(
    range.count,
    MAX_BLOCK_LENGTH,
    Math.ceil(bytesPerLaunch / (batches * kernel.effort * rowBytesOf(search))),
    Math.floor(MAX_ITEMS_IN_LAUNCH / kernel.program.groupSize / batches) * kernel.tileLength,
    predicate.first === ACCEPT ? Infinity : Math.min(MAX_LISTED_ROWS, mostListed(maxBufferBytes)),
    method === 'sure' ? safeLength : Infinity,
  );
  return { lists, room, safeLength, growth, blockLength };
}

/** A level notes so many times k, which one group must then cut down. */
function growthFor(k: number): number {
  if (k <= 256) return 17;
  return k <= 2 ** 17 ? 5 : 2;
}

function mostListed(bytes: number): number {
  return Math.floor(bytes / u32.size) - 1;
}

/** The first level has no bar yet, so all its rows are noted. */
function levelsOf(rows: Rows, { safeLength, growth }: Layout): Level[] {
  const strides = [1];
  while (rows.most / strides[0] > safeLength) strides.unshift(strides[0] * growth);
  return strides.map((stride, n) => ({ stride, growth, isFirst: n === 0 }));
}
