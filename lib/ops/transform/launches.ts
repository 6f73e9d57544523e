// Plans a transform's job. Inputs that lie alongside the target are read where they are. The others
// are staged: every card collects each block of them, whole.
import type { ArrayCore } from '../../array/core';
import { resultsOf, type Routine } from '../../array/schedule/task';
import type { Span } from '../../checks';
import { u32 } from '../../codec/scalars';
import { codedError } from '../../errors';
import { Hub } from '../../job/exchange/hub';
import { uploadChannels } from '../../job/exchange/interleave';
import type { CommandList, Job, Kernels } from '../../job/job';
import { uint } from '../../job/kernel-types';
import { policyOf } from '../../job/policy';
import {
  type ArrayShard,
  blockLengthFor,
  cutInto,
  lieAlongside,
  pairPieces,
  rangesOf,
  scratchBeside,
  type ShardRange,
} from '../../job/shards';
import { LONG_RANGE } from '../../job/sweep';
import type { KernelArgument } from '../../native-job';
import { roundUp } from '../../util/round-up';
import type { Input, Param, Table } from './operands';
import { prepareTransform } from './program';
import { KernelSpan, type TransformSource } from './source';
import { placeTable, slabCountOf, tableArguments } from './tables';

export interface Transform {
  core: ArrayCore<unknown>;
  span: Span;
  source: TransformSource;
  groupSize: number | undefined;
  inputs: Input[];
  tables: Table[];
  params: Param[];
}

/** An input as the cards get it. */
interface Feed {
  /** Where it lies alongside the target: its shards, in the order of the target's. */
  shards: ArrayShard[];
  isStaged: boolean;
}

/** A staged input on one card. */
interface Staging {
  core: ArrayCore<unknown>;
  hub: Hub;
  room: ShardRange;
}

const SMALL_ELEMENTS_PER_ITEM = 4;
/** The status buffer holds a flag, and from here on the zeros that a stray lookup reads. */
const ZEROS_OFFSET = 16;
const POINTER_BYTES = 8;

/**
 * Adds to `flags` one for each card. Once the job has ended, it is 0, or one more than the number of a
 * table that the code has read outside of.
 */
export function* planTransform(job: Job, transform: Transform, flags: Uint8Array[]): Routine<void> {
  const { core, span, source, inputs } = transform;
  const ranges = rangesOf(core, span);
  const inputRanges = inputs.map((input) =>
    rangesOf(input.core, job.use(input.core, span, 'read')),
  );
  const staged = inputs.map((input, n) => {
    const changesUnderfoot = source.worksInPlace && input.core.id === core.id;
    return changesUnderfoot || !lieAlongside(ranges, inputRanges[n]);
  });
  const stagedBytes = inputs.reduce(
    (size, input, n) => size + (staged[n] ? input.layout.size : 0),
    0,
  );
  const sites = ranges.map((range) => range.shard);
  const limits = sites.map(({ card }) => Hub.longestBlockOn({ card, elementBytes: stagedBytes }));
  const blockLength = Math.min(span.count, blockLengthFor(stagedBytes), ...limits);
  const feeds = inputRanges.map((own, n): Feed => {
    return { shards: own.map((range) => range.shard), isStaged: staged[n] };
  });

  const placedTables: ShardRange[][] = [];
  for (const table of transform.tables) placedTables.push(yield* placeTable(job, table, sites));
  if (placedTables.length > 0) job.nextStage();
  const tablesOn = (position: number): ShardRange[] => placedTables.map((it) => it[position]);
  const variants = ranges.map((range, n) => ({
    groupSize: transform.groupSize,
    elementsPerItem:
      source.hasSmallElements && range.count >= LONG_RANGE ? SMALL_ELEMENTS_PER_ITEM : 1,
    staged,
    tableSlabs: tablesOn(n).map(slabCountOf),
  }));
  const programs = yield* resultsOf(
    ranges.map(({ shard }, n) => prepareTransform(shard.card, source, variants[n])),
  );
  const workers = ranges.map((range, n) => {
    const program = { ...programs[n], elementsPerItem: variants[n].elementsPerItem };
    return new ShardWorker(job, transform, {
      position: n,
      shard: range.shard,
      program,
      feeds,
      blockLength,
      tables: tablesOn(n),
    });
  });

  // Where the target is staged too, no card may write while another collects from it.
  const readsTarget = inputs.some((input, n) => staged[n] && input.core.id === core.id);
  function keepInStep(): void {
    if (!readsTarget) return;
    job.nextStage();
    for (const worker of workers) worker.beginList();
  }
  for (const block of cutInto(span, blockLength)) {
    for (const worker of workers) yield* worker.collectInputs(block);
    keepInStep();
    for (const worker of workers) worker.run(block);
    keepInStep();
  }
  for (const worker of workers) worker.downloadFlagInto(flags);
}

interface WorkerParts {
  /** Among the shards that have some of the target's range. */
  position: number;
  shard: ArrayShard;
  program: Kernels & { elementsPerItem: number };
  feeds: Feed[];
  blockLength: number;
  tables: ShardRange[];
}

/** One shard's launches. */
class ShardWorker {
  readonly #job: Job;
  readonly #parts: WorkerParts;
  readonly #stagings: (Staging | undefined)[];
  readonly #channels: number | null;
  readonly #status: number | null;
  readonly #lastArguments: KernelArgument[];
  readonly #bytesPerItem: number;
  #commands: CommandList;

  constructor(job: Job, { params, inputs }: Transform, parts: WorkerParts) {
    const { shard, feeds, blockLength, tables } = parts;
    const commands = job.on(shard.card);
    const largest = Math.max(0, ...tables.map((table) => table.shard.elementBytes));
    const inputBytes = inputs.reduce((size, input) => size + input.layout.size, 0);
    this.#bytesPerItem = (2 * shard.elementBytes + inputBytes) * parts.program.elementsPerItem;
    this.#job = job;
    this.#parts = parts;
    this.#commands = commands;
    this.#stagings = inputs.map(({ core }, n) => {
      if (!feeds[n].isStaged) return undefined;
      const room = scratchBeside(job, shard, blockLength, core.elementBytes);
      return { core, room, hub: new Hub(job, room.shard, blockLength) };
    });
    this.#channels = shard.holdsAll ? null : uploadChannels(commands, shard.channels);
    this.#status = tables.length > 0 ? commands.zeroedScratch(ZEROS_OFFSET + largest) : null;
    this.#lastArguments = [
      ...tables.flatMap(tableArguments),
      ...params.map((param) => param.bytes),
    ];
  }

  /** Goes on in the job's current stage. */
  beginList(): void {
    this.#commands = this.#job.on(this.#parts.shard.card);
  }

  *collectInputs(span: Span): Routine<void> {
    const { shard } = this.#parts;
    if (shard.rangeOf(span).count === 0) return;
    for (const { core, hub, room } of this.#stagings.filter((it) => it !== undefined)) {
      yield* hub.collect(this.#commands, { core, span }, { ...room, count: span.count });
    }
  }

  /** A launch for each stretch of the block in which no array passes from one slab to the next. */
  run(block: Span): void {
    const { position, shard, program, feeds } = this.#parts;
    const target = shard.rangeOf(block);
    if (target.count === 0) return;

    const alongside = feeds.map((feed) =>
      feed.isStaged ? target : feed.shards[position].rangeOf(block),
    );
    for (const [own, ...pieces] of pairPieces([target, ...alongside])) {
      const span = KernelSpan.pack({
        local_start: BigInt(target.start + own.before),
        page_size: BigInt(shard.pageSize),
        first: own.start,
        count: own.count,
        own_channels: shard.holdsAll ? 0 : shard.channels.length,
        all_channels: shard.channelCount,
      });
      const inputs = pieces.flatMap(({ slab, start }, n) => {
        const room = this.#stagings[n]?.room;
        return room ? [room.shard.slab(0), uint(block.start % 2 ** 32)] : [slab, uint(start)];
      });
      const args = [
        own.slab,
        span,
        this.#channels,
        this.#status,
        ...inputs,
        ...this.#lastArguments,
      ];
      this.#checkSize(args);
      const items = own.count / program.elementsPerItem;
      this.#commands.launchItems(program, 'vma_transform', items, args, this.#bytesPerItem);
    }
  }

  downloadFlagInto(flags: Uint8Array[]): void {
    if (this.#status !== null) flags.push(this.#commands.download(this.#status, u32.size));
  }

  #checkSize(args: KernelArgument[]): void {
    const { card } = this.#parts.shard;
    const { maxParameterBytes } = policyOf(card);
    const size = args.reduce<number>((end, argument) => {
      const bytes = ArrayBuffer.isView(argument) ? argument.length : POINTER_BYTES;
      return roundUp(end, Math.min(bytes, POINTER_BYTES)) + bytes;
    }, 0);
    if (size <= maxParameterBytes) return;
    const message =
      `The inputs, the tables' slabs and the params take ${size} bytes of kernel arguments, and ` +
      `${card.name} has room for ${maxParameterBytes}: split the transform`;
    throw codedError('ERR_VMA_UNSUPPORTED', message);
  }
}
