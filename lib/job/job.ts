// Builds a job: work on the cards as plain data, which the engine runs to its end.
//
// A job has stages, which run one after another. A stage has lists of commands, which run side by
// side, each in order on one card. All scratch memory is taken before the first command runs.
import type { ArrayCore } from '../array/core';
import type { Start } from '../array/schedule/submission';
import type { Card } from '../cards/card';
import type { Span } from '../checks';
import { allocateBytes } from '../codec/memory';
import { u64 } from '../codec/scalars';
import { loadAddon } from '../native';
import type {
  Access,
  Command,
  CountedSize,
  DeviceBuffer,
  JobDescription,
  JobHandle,
  KernelArgument,
  Launch,
  ProgramHandle,
  ArrayRange,
} from '../native-job';
import { roundUp } from '../util/round-up';
import { cutsLoops, loopsCutShort } from './programs/loop-guard';
import { policyOf } from './policy';

/** Kernels that are built for one card, and the work-items in each of their groups. */
export interface Kernels {
  readonly handle: ProgramHandle;
  readonly groupSize: number;
  /** Whether each takes a flag as its last argument: see programs/loop-guard.ts. */
  readonly guardsLoops: boolean;
}

/** Bytes that a job downloads, and whose number only the card knows. */
export interface Output {
  readonly number: number;
  /** Valid once the job has ended. */
  bytes: Uint8Array;
}

/** The zero kernel writes vectors of this size. */
const VECTOR_BYTES = 16;
const NO_BYTES = allocateBytes(0);

export class Job {
  readonly description: JobDescription;
  readonly #outputs: Output[] = [];
  readonly #checks: (() => Error | undefined)[] = [];
  /** For each card that may cut loops short, a u64 that says if it has. */
  readonly #cutShort = new Map<Card, Uint8Array>();
  #hasRun = false;
  #prepared: JobHandle | undefined;

  /** `name` is the operation's, for messages. */
  constructor(name: string, { isSelfTest = false } = {}) {
    this.description = { name, isSelfTest, uses: [], scratch: [], stages: [[]] };
  }

  /** Claims elements of an array. Commands can reach only the arrays that the job uses. */
  use<T>({ handle }: ArrayCore<T>, { start, count }: Span, access: Access): ArrayRange {
    const use = { array: handle, start, count, access };
    this.description.uses.push(use);
    return use;
  }

  /** Begins a list in the current stage. One that gets no commands costs nothing. */
  on(card: Card): CommandList {
    if (cutsLoops(card) && !this.#cutShort.has(card)) this.#watchLoopsOn(card);
    const stage = this.description.stages[this.description.stages.length - 1];
    const flags = [...this.#cutShort.values()];
    const commands = flags.map((counter): Command => ({
      kind: 'continueIf',
      counter,
      least: 0,
      most: 0,
    }));
    function add(command: Command): void {
      if (commands.length === flags.length) stage.push({ card: card.id, commands });
      commands.push(command);
    }
    return new CommandList(this, card, add, this.#cutShort.get(card));
  }

  /** The lists begun from now on run when all earlier ones have ended. */
  nextStage(): void {
    this.description.stages.push([]);
  }

  /** VRAM of any content, for as long as the job runs. */
  scratch(card: Card, bytes: number): number {
    return this.description.scratch.push({ card: card.id, bytes }) - 1;
  }

  /** `check` looks at what a run has downloaded. If it returns an error, the run fails with that. */
  checkAtEnd(check: () => Error | undefined): void {
    this.#checks.push(check);
  }

  addOutput(): Output {
    const output = { number: this.#outputs.length, bytes: NO_BYTES };
    this.#outputs.push(output);
    return output;
  }

  /**
   * Hands the job to the engine, as in `call.submit(job.start)`. Once it has ended it may be started
   * again, with nothing changed but the contents of its typed arrays.
   */
  readonly start: Start<void> = (done) => {
    const addon = loadAddon();
    if (this.#hasRun) this.#prepared ??= addon.prepareJob(this.description);
    this.#hasRun = true;
    return addon.runJob(this.description, this.#prepared, (error, results) => {
      done(error ?? this.#end(results));
    });
  };

  /** Blocks until the job has ended. */
  runSync(): void {
    const error = this.#end(loadAddon().runJob(this.description));
    if (error) throw error;
  }

  /** For a job that is kept to be run again. */
  dropOutputs(): void {
    for (const output of this.#outputs) output.bytes = NO_BYTES;
  }

  #watchLoopsOn(card: Card): void {
    const flag = allocateBytes(u64.size);
    this.#cutShort.set(card, flag);
    this.checkAtEnd(() => {
      const hasWritten = this.description.uses.some(({ access }) => access === 'write');
      return flag[0] === 0 ? undefined : loopsCutShort(card, { hasWritten });
    });
  }

  #end(results: Uint8Array[]): Error | undefined {
    for (const output of this.#outputs) output.bytes = results[output.number];
    return this.#checks.reduce<Error | undefined>((error, check) => error ?? check(), undefined);
  }
}

/** Commands that run in order on one card. */
export class CommandList {
  readonly job: Job;
  readonly card: Card;
  readonly add: (command: Command) => void;
  /** Where the flag of guarded kernels is downloaded to, and its buffer. */
  readonly #cutShort: Uint8Array | undefined;
  #guardBuffer: number | undefined;

  constructor(job: Job, card: Card, add: CommandList['add'], cutShort: Uint8Array | undefined) {
    this.job = job;
    this.card = card;
    this.add = add;
    this.#cutShort = cutShort;
  }

  scratch(bytes: number): number {
    return this.job.scratch(this.card, Math.max(bytes, 1));
  }

  zeroedScratch(bytes: number): number {
    const target = this.scratch(bytes);
    this.zero(target, bytes);
    return target;
  }

  scratchWith(source: Uint8Array): number {
    const target = this.scratch(source.length);
    this.upload(source, target);
    return target;
  }

  /** Scratch memory that is taken only here, once a download has told how much is needed. */
  countedScratch(size: CountedSize): number {
    const target = this.job.scratch(this.card, 0);
    this.add({ kind: 'allocate', target, size });
    return target;
  }

  /** Zeroes the first `bytes` of a scratch buffer, and up to 15 more. */
  zero(target: number, bytes: number): void {
    this.add({ kind: 'zero', target, bytes: roundUp(bytes, VECTOR_BYTES) });
  }

  upload(source: Uint8Array, target: DeviceBuffer, offset = 0): void {
    this.add({ kind: 'upload', source, target, offset });
  }

  /** Returns the memory that the bytes will be in once the job has ended. */
  download(source: DeviceBuffer, bytes: number, offset = 0): Uint8Array {
    const target = allocateBytes(bytes);
    this.add({ kind: 'download', source, offset, target });
    return target;
  }

  /**
   * Like `download`, for a few bytes that the kernels of `write` store once and never read. Where it
   * can, the card stores them straight into host memory, which spares the copy's microseconds.
   */
  report(bytes: number, write: (buffer: number) => void): Uint8Array {
    const target = this.scratch(bytes);
    // Any download ends a report, and one follows each guarded launch.
    if (!this.#cutShort) this.add({ kind: 'beginReport', target, bytes });
    write(target);
    return this.download(target, bytes);
  }

  downloadCounted(source: DeviceBuffer, size: CountedSize): Output {
    this.add({ kind: 'downloadCounted', source, size });
    return this.job.addOutput();
  }

  /** Skips the rest of the list unless the u64 that a download left in `counter` is within bounds. */
  continueIf(counter: Uint8Array, least: number, most = Number.MAX_SAFE_INTEGER): void {
    this.add({ kind: 'continueIf', counter, least, most });
  }

  /**
   * With `bytesPerGroup`, the memory that a group moves, a long launch may be cut into slices. Its
   * kernel must then go by GROUP_NUMBER or its global id, and not by its group's id or their count.
   */
  launch(
    kernels: Kernels,
    kernel: string,
    groups: number,
    args: readonly KernelArgument[],
    bytesPerGroup?: number,
  ): void {
    const launch = launchOf(kernels, kernel, groups, args);
    if (bytesPerGroup !== undefined) {
      const { groupsBesideLookups, bytesPerSlice } = policyOf(this.card);
      const byBytes = Math.floor(bytesPerSlice / bytesPerGroup);
      launch.groupsInSlice = Math.max(groupsBesideLookups, byBytes);
    }
    if (kernels.guardsLoops) this.#addGuarded(launch);
    else this.add(launch);
  }

  /** Launches enough groups for `items` work-items. */
  launchItems(
    kernels: Kernels,
    kernel: string,
    items: number,
    args: readonly KernelArgument[],
    bytesPerItem?: number,
  ): void {
    const { groupSize } = kernels;
    const groups = Math.ceil(items / groupSize);
    this.launch(kernels, kernel, groups, args, bytesPerItem && bytesPerItem * groupSize);
  }

  /** What a kernel that was cut short has left is not safe to go on with. */
  #addGuarded(launch: Launch): void {
    const target = this.#cutShort as Uint8Array;
    const source = (this.#guardBuffer ??= this.zeroedScratch(target.length));
    this.add({ ...launch, args: [...launch.args, source] });
    this.add({ kind: 'download', source, offset: 0, target });
    this.continueIf(target, 0, 0);
  }
}

export function launchOf(
  { handle, groupSize }: Kernels,
  kernel: string,
  groups: number,
  args: readonly KernelArgument[],
): Launch {
  return { kind: 'launch', program: handle, kernel, groups, groupSize, groupsInSlice: 0, args };
}
