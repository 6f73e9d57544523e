// The only door to C++: loads the addon, and types it. native/addon/ has the other side.
import { requireAddon } from './addon-file';
import { codedError, type ErrorCode } from './errors';
import type {
  ArrayHandle,
  Handle,
  JobDescription,
  JobHandle,
  NativeIndices,
  ProgramHandle,
} from './native-job';
import type { TableCalls } from './native-table';

/** Names a pending async call, to cancel or finish it. */
export type Ticket = Handle<'ticket'>;
export type PinHandle = Handle<'pin'>;
export type RecordingHandle = Handle<'recording'>;
export type Done<R = void> = (error: Error | undefined, result: R) => void;
export type { ArrayHandle, NativeIndices };

export interface NativeCard {
  id: string;
  name: string;
  vendor: string;
  kind: 'gpu' | 'cpu' | 'host';
  memoryBytes: number;
  sharesRam: boolean;
  /** Its name and version. */
  driver: string;
  /** OpenCL's list, separated by spaces. */
  extensions: string;
  computeUnits: number;
  maxGroupSize: number;
  localMemoryBytes: number;
  /** Of one kernel's arguments together. */
  maxParameterBytes: number;
  maxBufferBytes: number;
}

export interface NativeLink {
  readBytesPerSecond: number;
  writeBytesPerSecond: number;
  /** Of one small blocking read. */
  latencyMicros: number;
}

/** What a driver tells about a compiled program; see native/device/trace.h. */
export interface CodeReport {
  architecture: string;
  ptx: string;
  resources: string;
}

export interface NativeCardLog {
  id: string;
  computeUnits: number;
  /** Seven numbers a command: engine, start and end in µs, bytes, kernel, groups, group size. */
  commands: Float64Array;
}

export interface NativeLog {
  wallMicros: number;
  /** The log filled up, and ended then. */
  full: boolean;
  cards: NativeCardLog[];
  kernels: { name: string; code: CodeReport }[];
}

export type ArrayArguments = [
  length: number,
  elementBytes: number,
  pageSize: number,
  cardIds: string[],
  channels: number[],
  frames: Uint8Array,
  table: Uint8Array,
  shared: boolean,
  zeroed: boolean,
  lowLatency: boolean,
  maxLength: number | undefined,
];

export interface ArrayDescription {
  id: number;
  /** This thread's number in the frames' lock words. */
  owner: number;
  length: number;
  pageSize: number;
  frameCount: number;
  hasWaitingKernels: boolean;
  /** `isUnoptimized` says that the card's driver has miscompiled the storage kernels. */
  shards: { cardId: string; slabLength: number; isUnoptimized: boolean }[];
  /** For each channel, the position of its shard. */
  cycle: number[];
}

export interface NativeCounters {
  hits: number;
  misses: number;
  evictions: number;
  shards: { residentBytes: number; bytesTo: number; bytesFrom: number }[];
}

export interface NativeProgram {
  handle: ProgramHandle;
  /** What all its kernels accept, and the most local memory that one of them takes. */
  maxGroupSize: number;
  localBytes: number;
}

/**
 * Returns when the work is done or, given a callback, at once. An async call's memory must be
 * shared or out of users' reach.
 */
interface Transfer<A extends unknown[]> {
  (array: ArrayHandle, ...args: A): void;
  (array: ArrayHandle, ...args: [...A, Done]): Ticket;
  (array: ArrayHandle, ...args: [...A, Done | undefined]): Ticket | undefined;
}

type ElementAccess = (
  array: ArrayHandle,
  index: number,
  offset: number,
  bytes: ArrayBufferView,
  cached: boolean,
) => void;

export interface Addon extends TableCalls {
  setErrorFactory(factory: (code: ErrorCode, message: string) => Error): void;
  /** Ends the work as soon as it can. The callback is still called. */
  cancel(ticket: Ticket): void;
  /** Waits for the call, and calls its callback now. */
  finish(ticket: Ticket): void;
  /** Waits some 20 µs for any call to end, and if one does, calls its callback. */
  poll(): void;
  /**
   * For the thread's exit. Waits for its work, and calls no callback. Unless a later listener may still
   * use the arrays, it first cancels all but the writes to shared ones.
   */
  drain(mayArraysStillBeUsed: boolean): void;

  listCards(): NativeCard[];
  freeBytes(cardId: string): number;
  /** The first call for a card builds and tests one. */
  hasWaitingKernel(cardId: string): boolean;
  /** Why there is no OpenCL device, if there is none. */
  openClProblem(): string | undefined;
  /** A sentence for each OpenCL platform or device that can't be used, with the reason. */
  leftOutDevices(): string[];
  measureLink(cardId: string, bytes: number): NativeLink;

  startRecording(mostCommands: number): RecordingHandle;
  stopRecording(recording: RecordingHandle): NativeLog;
  dropRecording(recording: RecordingHandle): void;

  /** Never waits. The lock ends when the file is closed, which its thread's end does too. */
  tryLockFile(descriptor: number, exclusive: boolean): 'locked' | 'busy' | 'unsupported';

  alignmentGap(bytes: Uint8Array): number;
  pin(array: ArrayHandle, sharedBytes: Uint8Array): PinHandle;
  /** With `discard`, the RAM goes back to the system at once, and its content is lost. */
  unpin(pin: PinHandle, discard: boolean): void;

  createArray(...args: ArrayArguments): ArrayHandle;
  createArray(...args: [...ArrayArguments, Done<ArrayHandle>]): Ticket;
  attachArray(id: number, elementBytes: number, frames: Uint8Array, table: Uint8Array): ArrayHandle;
  describeArray(array: ArrayHandle): ArrayDescription;
  closeArray(array: ArrayHandle): void;

  /**
   * Takes VRAM for a resizable array's first `length` elements, or throws if there is no room. Work
   * on them may follow at once, even without `waits`. Returns how many elements have VRAM by now.
   */
  reserve(array: ArrayHandle, length: number, waits: boolean): number;
  /** The reverse. The elements from `length` on must be zeros. */
  trim(array: ArrayHandle, length: number, waits: boolean): number;
  sharedLength(array: ArrayHandle): number;
  /** One thread at a time runs `append`. Others see the length that it sets once it has ended. */
  whileAppending(array: ArrayHandle, append: () => void): void;
  /** `withNextWrite` puts it off until a `write`, a `store` or a job's, and drops it without one. */
  setSharedLength(array: ArrayHandle, length: number, withNextWrite: boolean): void;

  /** The caller chooses a snapshot's number. `ramBytes` and `path` are for its old values. */
  takeSnapshot(
    array: ArrayHandle,
    number: number,
    start: number,
    count: number,
    ramBytes: number,
    path: string,
    done: Done,
  ): Ticket;
  /** Reads its next elements, when the read before has ended. */
  readSnapshot(array: ArrayHandle, number: number, target: Uint8Array, done: Done): Ticket;
  /** The array may be closed. */
  endSnapshot(array: ArrayHandle, number: number): void;

  /** Brings a private array's page in, and returns the bytes' offset among the frames. */
  fault(array: ArrayHandle, index: number, offset: number, size: number, writes: boolean): number;
  load: ElementAccess;
  store: ElementAccess;
  compareExchange(array: ArrayHandle, index: number, old: Uint8Array, next: Uint8Array): boolean;
  /** Reads an element, if a waiting kernel or the cache can do so within microseconds. */
  tryToLoad(array: ArrayHandle, index: number, target: Uint8Array): boolean;
  /** For `counters`, of lookups that went past the cache. */
  countLookups(array: ArrayHandle, hits: number, misses: number): void;
  prefetch(array: ArrayHandle, start: number, count: number): void;
  counters(array: ArrayHandle): NativeCounters;
  /** This thread's accesses that the hit paths passed on, on all arrays. */
  threadLookups(): { hits: number; misses: number };

  read: Transfer<[start: number, target: Uint8Array]>;
  write: Transfer<[start: number, source: Uint8Array]>;
  /** An index from `limit` on is ERR_VMA_OUT_OF_RANGE. */
  gather: Transfer<[indices: NativeIndices, limit: number, target: Uint8Array]>;
  /** Wakes the threads that will run a gather, while it is still being put together. */
  expectGather(array: ArrayHandle): void;
  scatter: Transfer<[indices: NativeIndices, limit: number, source: Uint8Array]>;
  /** If all elements are still `old`, sets `matched[0]` and stores `next`. No index repeats. */
  exchange: Transfer<
    [indices: NativeIndices, old: Uint8Array, next: Uint8Array, matched: Uint8Array]
  >;
  fill(array: ArrayHandle, start: number, count: number, element: Uint8Array): void;
  /** Brings the elements' pages into the cache, as far as there is room. */
  warm: Transfer<[indices: NativeIndices]>;
  flush(array: ArrayHandle): void;

  /** Wakes the threads that will run a job, while it is still being planned. */
  expectJob(array: ArrayHandle): void;
  compile(cardId: string, source: string, optimizes: boolean, done: Done<NativeProgram>): Ticket;
  /** Reads a job once, for any number of runs, one at a time. */
  prepareJob(job: JobDescription): JobHandle;
  /** Its result has the bytes of each `downloadCounted`. */
  runJob(job: JobDescription): Uint8Array[];
  runJob(job: JobDescription, prepared: JobHandle | undefined, done: Done<Uint8Array[]>): Ticket;
}

let addon: Addon | undefined;
const exitTasks: (() => void)[] = [];

/** Runs `task` when this thread exits, before the engine's work is waited for. */
export function beforeExit(task: () => void): void {
  exitTasks.push(task);
}

export function loadAddon(): Addon {
  return (addon ??= prepare(requireAddon() as Addon));
}

/** Lets tests and simulations load their own build, which has made-up cards, in its place. */
export function substituteAddon(substitute: Addon): void {
  if (addon === substitute) return;
  if (addon) throw codedError('ERR_VMA_BUSY', 'The addon is loaded already');
  addon = prepare(substitute);
}

function prepare(loaded: Addon): Addon {
  loaded.setErrorFactory(codedError);
  // process.exit() runs no cleanup hook, and a driver that is torn down in mid-copy crashes.
  function onExit(): void {
    for (const task of exitTasks) task();
    loaded.drain(process.listeners('exit').at(-1) !== onExit);
  }
  process.on('exit', onExit);
  return loaded;
}
