// The host's side of splits.cl. Each card searches its own runs, and the first card decides.
import { u32, u64 } from '../../codec/scalars';
import { Extent, fetchRange } from '../../job/exchange/moves';
import { fieldOfKey } from '../../job/fields';
import type { CommandList, Job } from '../../job/job';
import { uint } from '../../job/kernel-types';
import { type Program, ProgramFamily, type Verdict } from '../../job/programs/program';
import { Sample } from '../../job/programs/samples';
import { narrow, scratchBeside, type ShardRange } from '../../job/shards';
import type { KernelArgument } from '../../native-job';
import { ORDER_SOURCE, type PlacedOrder, placeOrder } from './order';
import kernels from './splits.cl';

/** One card's sorted runs, each from the start of a buffer of its own. */
export interface CardRuns {
  readonly program: Program<null>;
  readonly order: PlacedOrder;
  readonly runs: readonly ShardRange[];
}

/** The bytes of an `Extent`: the piece of a run that belongs to a part of the result. */
export type Splits = (part: number, run: number) => Uint8Array;

const CANDIDATES = 256;

export const splitPrograms = new ProgramFamily<null>({
  name: 'sort splits',
  source: () => [Extent.declaration, ...ORDER_SOURCE, kernels],
  examples: [null],
  selfTest: (program, newList) => [trySplitting(newList(), program)],
});

/**
 * Runs are numbered through all the cards, and there are as many parts, of the same lengths. It takes
 * stages of its own, and the extents are filled when those have ended.
 */
export function planSplits(job: Job, cards: readonly CardRuns[]): Splits {
  const edges = [0];
  for (const { count } of cards.flatMap(({ runs }) => runs))
    edges.push(edges[edges.length - 1] + count);
  const search = new Search(job, cards, edges);
  const { bytes } = cards[0].order.field.native;
  for (let shift = 8 * (bytes - 1); shift >= 0; shift -= 8) search.findByte(shift);

  const extents = search.cutRuns();
  const { size } = Extent.codec;
  return (part, run) => {
    const at = (part * (edges.length - 1) + run) * size;
    return extents.subarray(at, at + size);
  };
}

/** One card's share of a table that the first card gets whole. */
interface Table {
  shares: ShardRange[];
  whole: ShardRange;
}

class Search {
  readonly #job: Job;
  readonly #cards: readonly CardRuns[];
  readonly #edgeCount: number;
  readonly #edges: number;
  /** Each card's copy. */
  readonly #thresholds: ShardRange[];
  readonly #counts: Table;

  constructor(job: Job, cards: readonly CardRuns[], edges: readonly number[]) {
    this.#job = job;
    this.#cards = cards;
    this.#edgeCount = edges.length;
    this.#thresholds = cards.map((card) => this.#newWords(card, edges.length));
    this.#counts = this.#newTable(() => edges.length * CANDIDATES);
    const commands = job.on(cards[0].runs[0].shard.card);
    this.#edges = commands.scratchWith(new Uint8Array(BigUint64Array.from(edges, BigInt).buffer));
    commands.zero(bufferOf(this.#thresholds[0]), edges.length * u64.size);
  }

  findByte(shift: number): void {
    const edgeCount = this.#edgeCount;
    const commands = this.#fill(this.#counts, (list, { program }, counts, runs) => {
      list.zero(counts, edgeCount * CANDIDATES * u64.size);
      for (const run of runs) {
        const args = [...run, uint(shift), counts];
        list.launchItems(program, 'count_below_candidates', edgeCount * CANDIDATES, args);
      }
    });
    commands.launchItems(this.#cards[0].program, 'choose_candidates', edgeCount, [
      bufferOf(this.#counts.whole),
      uint(this.#cards.length),
      this.#edges,
      uint(edgeCount),
      uint(shift),
      bufferOf(this.#thresholds[0]),
    ]);
  }

  cutRuns(): Uint8Array {
    const edgeCount = this.#edgeCount;
    const ties = this.#newTable(({ runs }) => runs.length * edgeCount);
    const commands = this.#fill(ties, (list, { program }, share, runs) => {
      runs.forEach((run, row) => {
        list.launchItems(program, 'find_ties', edgeCount, [...run, uint(row), share]);
      });
    });
    const parts = edgeCount - 1;
    const bytes = parts * parts * Extent.codec.size;
    const extents = commands.scratch(bytes);
    const args = [bufferOf(ties.whole), this.#edges, uint(parts), extents];
    commands.launchItems(this.#cards[0].program, 'cut_runs', parts, args);
    const downloaded = commands.download(extents, bytes);
    this.#job.nextStage();
    return downloaded;
  }

  /**
   * Lets each card fill its share, given the first arguments for a search of each of its runs. Returns
   * a list on the first card, which then has the whole table.
   */
  #fill(
    { shares, whole }: Table,
    search: (list: CommandList, card: CardRuns, share: number, runs: KernelArgument[][]) => void,
  ): CommandList {
    const [job, thresholds] = [this.#job, this.#thresholds];
    job.nextStage();
    this.#cards.forEach((card, n) => {
      const list = job.on(thresholds[n].shard.card);
      if (n > 0) fetchRange(list, thresholds[0], thresholds[n]);
      const common = [...card.order.args, bufferOf(thresholds[n]), uint(this.#edgeCount)];
      const runs = card.runs.map((run) => {
        return [bufferOf(run), uint(run.count), uint(run.shard.elementBytes), ...common];
      });
      search(list, card, bufferOf(shares[n]), runs);
    });

    job.nextStage();
    const commands = job.on(whole.shard.card);
    let start = 0;
    for (const share of shares) {
      fetchRange(commands, share, narrow(whole, { start, count: share.count }));
      start += share.count;
    }
    return commands;
  }

  #newTable(wordsOf: (card: CardRuns) => number): Table {
    const shares = this.#cards.map((card) => this.#newWords(card, wordsOf(card)));
    const words = shares.reduce((sum, { count }) => sum + count, 0);
    return { shares, whole: this.#newWords(this.#cards[0], words) };
  }

  /** Of 64 bits each. */
  #newWords({ runs }: CardRuns, count: number): ShardRange {
    return scratchBeside(this.#job, runs[0].shard, count, u64.size);
  }
}

function bufferOf({ shard }: ShardRange): number {
  return shard.slab(0) as number;
}

/** Run `n` holds `300 * floor(i / (n + 2))` at `i`, so there are ties within runs and between them. */
function trySplitting(commands: CommandList, program: Program<null>): Verdict {
  const field = fieldOfKey(['u16', 2]);
  const lengths = [50, 31, 44];
  const elements = lengths.map((length, run) =>
    Array.from({ length }, (_, index) => ({ run, key: 300 * Math.floor(index / (run + 2)) })),
  );
  const runs = elements.map((own) => {
    const sample = new Sample(own.length, u32.size, []);
    own.forEach(({ key }, index) => sample.view.setUint16(index * u32.size + 2, key, true));
    return sample.upload(commands, 1);
  });
  const order = placeOrder(commands, { field, descending: false }, u32.size);
  const splits = planSplits(commands.job, [{ program, order, runs }]);

  const rest = elements.flat().sort((a, b) => a.key - b.key);
  const taken = lengths.map(() => 0n);
  const expected = lengths.flatMap((length) => {
    const part = rest.splice(0, length);
    return lengths.map((_, run) => {
      const count = BigInt(part.filter((it) => it.run === run).length);
      const before = BigInt(part.filter((it) => it.run < run).length);
      taken[run] += count;
      return Extent.pack({ source_start: taken[run] - count, target_start: before, count });
    });
  });
  const foundAt = (n: number): Uint8Array => splits(Math.floor(n / runs.length), n % runs.length);
  return () => expected.every((extent, n) => Buffer.compare(extent, foundAt(n)) === 0);
}
