// The best matches of each query, as a card keeps them while it searches: see shortlists.cl.
import { isDeepStrictEqual } from 'node:util';
import { allocateBytes, bytesOf, viewOf } from '../../../codec/memory';
import { u32, u64 } from '../../../codec/scalars';
import type { Ranked } from '../../../job/conditions/types';
import type { CommandList } from '../../../job/job';
import { kernelStruct, uint, ulongAt } from '../../../job/kernel-types';
import beginNote from '../../../job/kernels/notes.cl';
import { type Program, ProgramFamily, type Verdict } from '../../../job/programs/program';
import { randomWords } from '../../../job/programs/samples';
import notesKernels from './notes.cl';
import kernels from './shortlists.cl';

/** Only what comes before the bar can still be among the best. */
const Shortlist = kernelStruct('Shortlist', {
  bar_rank: u64,
  bar_index: u64,
  notes: u32,
  /** Rows that have yet to be scored. */
  candidates: u32,
});

export const NOTES_SOURCE = [Shortlist.declaration, beginNote, notesKernels];
export const NOTE_BYTES = 2 * u64.size;
export const SHORTLIST_BYTES = Shortlist.codec.size;

/** As the command 'sortRanked' takes them. */
const RESULT_BYTES = 3 * u64.size;
const NO_BAR = BigInt.asUintN(64, -1n);
const RANK_OF_ZERO = 2 ** 31;
const EMPTY_LIST = Shortlist.pack({ bar_rank: NO_BAR, bar_index: NO_BAR, notes: 0, candidates: 0 });
const scratch = viewOf(allocateBytes(4));

export interface ShortlistsShape {
  /** The queries that are searched for at once. */
  lists: number;
  /** The notes that each list can hold. */
  room: number;
  k: number;
  /** Of all queries together. */
  mostResults: number;
}

export const shortlistPrograms = new ProgramFamily<null>({
  name: "nearest's ranking",
  source: () => [...NOTES_SOURCE, kernels],
  examples: [null],
  selfTest: (program, newList) => [tryKeeping(newList(), program)],
});

export class Shortlists {
  readonly lists: number;
  readonly notes: number;
  readonly room: number;
  readonly #commands: CommandList;
  readonly #program: Program<null>;
  readonly #shape: ShortlistsShape;
  readonly #results: number;
  /** Two u64: the number of results, and whether a list has run out of room. */
  readonly #totals: number;

  constructor(commands: CommandList, program: Program<null>, shape: ShortlistsShape) {
    this.#commands = commands;
    this.#program = program;
    this.#shape = shape;
    this.room = shape.room;
    this.lists = commands.scratch(shape.lists * SHORTLIST_BYTES);
    this.notes = commands.scratch(shape.lists * shape.room * NOTE_BYTES);
    this.#results = commands.scratch(shape.mostResults * RESULT_BYTES);
    this.#totals = commands.scratchWith(allocateBytes(2 * u64.size));
  }

  clear(count: number): void {
    this.#commands.upload(Buffer.alloc(count * SHORTLIST_BYTES, EMPTY_LIST), this.lists);
  }

  keepBest(count: number): void {
    const args = [this.lists, this.notes, uint(this.room), uint(this.#shape.k), this.#totals];
    this.#commands.launch(this.#program, 'keep_best', count, args);
  }

  /** Makes the lists the results of the queries from `firstQuery` on. */
  collect(count: number, firstQuery: number): void {
    const { lists, notes, room } = this;
    const args = [lists, notes, uint(room), uint(firstQuery), this.#totals, this.#results];
    this.#commands.launch(this.#program, 'collect_notes', count, args);
  }

  /**
   * Once the job has ended, the returned function gives each query's results, best first and with
   * local indices. It gives undefined if a list has run out of room.
   */
  download(queries: number, largerWins: boolean): () => Ranked<number>[][] | undefined {
    const commands = this.#commands;
    const counter = commands.download(this.#totals, 2 * u64.size);
    const size = { counter, most: this.#shape.mostResults, unitBytes: RESULT_BYTES };
    const output = commands.downloadCounted(this.#results, size);
    commands.add({ kind: 'sortRanked', output: output.number, recordBytes: RESULT_BYTES });
    return () => {
      if (counter[u64.size] !== 0) return undefined;
      const results = Array.from({ length: queries }, (): Ranked<number>[] => []);
      const view = viewOf(output.bytes);
      for (let at = 0; at < view.byteLength; at += RESULT_BYTES) {
        const value = scoreOfRank(view.getUint32(at, true), largerWins);
        const query = view.getUint32(at + u32.size, true);
        results[query].push({ index: ulongAt(view, at + u64.size), value });
      }
      return results;
    };
  }
}

/** A list without notes that has this score for its bar. */
export function listWithBar(score: number, largerWins: boolean): Uint8Array {
  scratch.setFloat32(0, Math.abs(score));
  const rank = RANK_OF_ZERO + (score < 0 === largerWins ? 1 : -1) * scratch.getUint32(0);
  return Shortlist.pack({ bar_rank: BigInt(rank), bar_index: 0n, notes: 0, candidates: 0 });
}

/** Reads downloaded lists. */
export function listAt(lists: Uint8Array, query: number): { notes: number; candidates: number } {
  return Shortlist.codec.decode(viewOf(lists), query * SHORTLIST_BYTES);
}

/** As in notes.cl. */
export function scoreOfRank(rank: number, largerWins: boolean): number {
  scratch.setUint32(0, Math.abs(rank - RANK_OF_ZERO));
  const size = scratch.getFloat32(0);
  return rank > RANK_OF_ZERO === largerWins ? 0 - size : size;
}

/** One list has fewer than k notes, and one has many, with ties. */
function tryKeeping(commands: CommandList, program: Program<null>): Verdict {
  const [room, k] = [program.groupSize + 40, 9];
  const counts = [4, room];
  const shortlists = new Shortlists(commands, program, { lists: 2, room, k, mostResults: 2 * k });
  const ranks = randomWords(room).map((word) => RANK_OF_ZERO - 5 + (word % 50));
  const notes = BigUint64Array.from(
    [...ranks].flatMap((rank, index) => [rank, index]),
    BigInt,
  );
  counts.forEach((count, n) => {
    const list = { bar_rank: NO_BAR, bar_index: NO_BAR, notes: count, candidates: 0 };
    commands.upload(Shortlist.pack(list), shortlists.lists, n * SHORTLIST_BYTES);
    commands.upload(bytesOf('notes', notes), shortlists.notes, n * room * NOTE_BYTES);
  });
  shortlists.keepBest(2);
  shortlists.collect(2, 0);
  const read = shortlists.download(2, false);
  const expected = counts.map((count) =>
    Array.from(ranks.subarray(0, count), (rank, index) => ({
      index,
      value: scoreOfRank(rank, false),
    }))
      .sort((a, b) => a.value - b.value)
      .slice(0, k),
  );
  return () => isDeepStrictEqual(read(), expected);
}
