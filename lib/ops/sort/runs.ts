// Sorts a range that lies on several OpenCL cards, or is too long for one sort, with no work on the host.
//
// 1. Each card takes a stretch of the indices, as long as its own share, and sorts it in runs.
// 2. The runs are cut, so that each part of the result has a known piece of each run: see splits.ts.
// 3. A part's pieces go to one card in the runs' order, are sorted again, and go to their pages.
import type { ArrayCore } from '../../array/core';
import { resultOf, resultsOf, type Routine } from '../../array/schedule/task';
import type { Span } from '../../checks';
import { Hub } from '../../job/exchange/hub';
import { deliver, fetchExtents, type Move } from '../../job/exchange/moves';
import type { CommandList, Job } from '../../job/job';
import { cutInto, rangesOf, type Shard, type ShardRange } from '../../job/shards';
import { elementPrograms, ElementSorter } from './elements';
import { type PlacedOrder, placeOrder, type SortOrder } from './order';
import { scalarPrograms, ScalarSorter } from './scalars';
import { planSplits, splitPrograms, type Splits } from './splits';

export interface RunSort<T> {
  core: ArrayCore<T>;
  span: Span;
  orders: readonly SortOrder[];
  /** Whether a `ScalarSorter` is to do it. */
  asScalars: boolean;
}

/** What one card sorts. */
interface Stretch {
  readonly site: Shard;
  /** Of the array: what each run is made from, and where the part with its number goes. */
  readonly spans: readonly Span[];
}

interface Worker extends Stretch {
  readonly hub: Hub;
  readonly sorter: ElementSorter | ScalarSorter;
  readonly orders: readonly PlacedOrder[];
  readonly unsorted: ShardRange;
  readonly runs: readonly ShardRange[];
}

/** A card needs room to work on a run besides the runs themselves, so it has several. */
const RUNS_PER_CARD = 8;
/** Shorter runs would keep neither a card nor its link busy. */
const LEAST_RUN_BYTES = 64 * 2 ** 20;
const MAX_RUN_LENGTH = 2 ** 28;

export function* sortInRuns<T>(job: Job, sort: RunSort<T>): Routine<void> {
  const { core, orders } = sort;
  const stretches = stretchesOf(sort);
  const workers = yield* workersFor(job, sort, stretches);
  if (workers.length === 1 && workers[0].runs.length === 1) {
    const [{ hub, sorter, unsorted, runs, spans, orders: placed }] = workers;
    const commands = job.on(hub.site.card);
    yield* hub.collect(commands, { core, span: spans[0] }, unsorted);
    sorter.sortInto(commands, unsorted, runs[0], placed);
    return deliver(job, yield* hub.distribute(commands, runs[0], { core, span: spans[0] }));
  }

  const programs = yield* resultsOf(
    workers.map(({ site }) => splitPrograms.prepare(site.card, null)),
  );
  const rooms = workers.map(({ hub }) => hub.newBlock());
  for (const key of orders.keys()) {
    for (const worker of workers) yield* makeRuns(job.on(worker.site.card), core, worker, key);
    const cards = workers.map(({ runs, orders }, n) => {
      return { program: programs[n], order: orders[key], runs };
    });
    yield* writeParts(job, core, { workers, rooms, key, splits: planSplits(job, cards) });
  }
}

function stretchesOf<T>({ core, span }: RunSort<T>): Stretch[] {
  const ranges = rangesOf(core, span);
  const leastLength = Math.ceil(LEAST_RUN_BYTES / core.elementBytes);
  const runLengthOn = ({ shard, count }: ShardRange): number =>
    Math.min(
      Math.max(Math.ceil(count / RUNS_PER_CARD), leastLength),
      Hub.longestBlockOn(shard),
      ElementSorter.mostElementsOn(shard.card),
      MAX_RUN_LENGTH,
    );

  const largest = ranges.reduce((a, b) => (b.count > a.count ? b : a));
  if (span.count <= runLengthOn(largest)) return [{ site: largest.shard, spans: [span] }];
  let end = span.start;
  return ranges.map((range) => {
    const { count } = range;
    end += count;
    const runs = Math.ceil(count / runLengthOn(range));
    return {
      site: range.shard,
      spans: cutInto({ start: end - count, count }, Math.ceil(count / runs)),
    };
  });
}

function* workersFor<T>(
  job: Job,
  { core, orders, asScalars }: RunSort<T>,
  stretches: readonly Stretch[],
): Routine<Worker[]> {
  const { name } = orders[0].field;
  // All cards compile at once.
  for (const { site } of stretches) {
    if (asScalars) scalarPrograms.prepare(site.card, name);
    else elementPrograms.prepare(site.card, { slabs: 1 });
  }

  const workers: Worker[] = [];
  for (const { site, spans } of stretches) {
    const { card } = site;
    const commands = job.on(card);
    const longest = spans[0].count;
    const sorter = asScalars
      ? new ScalarSorter(commands, yield* resultOf(scalarPrograms.prepare(card, name)), longest)
      : new ElementSorter(
          commands,
          yield* resultOf(elementPrograms.prepare(card, { slabs: 1 })),
          longest,
        );
    const hub = new Hub(job, site, longest);
    workers.push({
      site,
      spans,
      hub,
      sorter,
      orders: orders.map((order) => placeOrder(commands, order, core.elementBytes)),
      unsorted: hub.newBlock(),
      runs: spans.map(({ count }) => hub.newBlock(count)),
    });
  }
  job.nextStage();
  return workers;
}

function* makeRuns<T>(
  commands: CommandList,
  core: ArrayCore<T>,
  { hub, sorter, orders, spans, runs, unsorted }: Worker,
  key: number,
): Routine<void> {
  for (const [n, span] of spans.entries()) {
    const block = { ...unsorted, count: span.count };
    yield* hub.collect(commands, { core, span }, block);
    sorter.sortInto(commands, block, runs[n], [orders[key]]);
  }
}

interface Merge {
  workers: readonly Worker[];
  /** For each worker's sorted part. */
  rooms: readonly ShardRange[];
  /** The number of the order. */
  key: number;
  splits: Splits;
}

/** In each round, every card makes one of its parts. */
function* writeParts<T>(job: Job, core: ArrayCore<T>, merge: Merge): Routine<void> {
  const { workers, rooms, key, splits } = merge;
  const firstRuns = workers.map((_, n) => workers.slice(0, n).flatMap((it) => it.runs).length);
  const rounds = Math.max(...workers.map(({ runs }) => runs.length));
  for (let round = 0; round < rounds; round++) {
    const moves: Move[] = [];
    for (const [n, { site, hub, sorter, orders, spans, unsorted }] of workers.entries()) {
      if (round >= spans.length) continue;
      const commands = job.on(site.card);
      for (const [other, { runs }] of workers.entries()) {
        const pieces = runs.map((run, own) => ({
          source: run.shard.slab(0),
          target: unsorted.shard.slab(0),
          extent: splits(firstRuns[n] + round, firstRuns[other] + own),
        }));
        fetchExtents(commands, runs[0].shard, site, pieces);
      }
      const span = spans[round];
      const [block, sorted] = [unsorted, rooms[n]].map((it) => ({ ...it, count: span.count }));
      sorter.sortInto(commands, block, sorted, [orders[key]]);
      moves.push(...(yield* hub.distribute(commands, sorted, { core, span })));
    }
    deliver(job, moves);
  }
}
