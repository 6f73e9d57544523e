// A job as the addon takes it. job/job.ts builds these, and native/addon/job_reader.cpp reads them.
// The typed arrays in a job are used where they lie, so no user's code may be able to reach them.
import type { Span } from './checks';

declare const kind: unique symbol;
/** Something native, which JavaScript only passes around. */
export type Handle<Kind extends string> = { readonly [kind]: Kind };
export type ArrayHandle = Handle<'array'>;
export type JobHandle = Handle<'job'>;
export type ProgramHandle = Handle<'program'>;

export type NativeIndices =
  Int32Array | Uint32Array | Float64Array | BigInt64Array | BigUint64Array;

export interface NativeField {
  offset: number;
  bytes: number;
  /** 0 to 3: unsigned, signed, float or bool. */
  kind: number;
}

/** Consecutive elements of an array. */
export interface ArrayRange extends Span {
  array: ArrayHandle;
}

export type Access = 'read' | 'write';

export interface ShardName {
  array: ArrayHandle;
  shard: number;
}

/** One of an array's slabs, or the job's scratch buffer with this number. */
export type DeviceBuffer = (ShardName & { slab: number }) | number;

/** A buffer, a null pointer, or the bytes of a value. */
export type KernelArgument = DeviceBuffer | null | Uint8Array;

export interface Launch {
  kind: 'launch';
  program: ProgramHandle;
  kernel: string;
  groups: number;
  groupSize: number;
  /** While the card also serves lookups, so many groups are launched at a time. 0 stands for all. */
  groupsInSlice: number;
  args: readonly KernelArgument[];
}

/** `unitBytes` for each thing counted, up to `most` of them. */
export interface CountedSize {
  /** Begins with a u64 that an earlier download has filled. */
  counter: Uint8Array;
  most: number;
  unitBytes: number;
}

/** native/job/relay.h says what `extent` holds. */
export interface BufferMove {
  source: DeviceBuffer;
  target: DeviceBuffer;
  extent: Uint8Array;
}

/** A sorted copy of consecutive elements of a shard, and the u32 position that each had among them. */
export interface Run extends ShardName, Span {
  elements: DeviceBuffer;
  origins: DeviceBuffer;
}

export interface NativeOrder {
  field: NativeField;
  descending: boolean;
  /** Empty unless the field is an enum's position. */
  textRanks: Uint32Array;
}

/** native/job/commands.h and relay.h say what each does. */
type BasicCommand =
  | Launch
  | { kind: 'upload'; source: Uint8Array; target: DeviceBuffer; offset: number }
  | { kind: 'download'; source: DeviceBuffer; offset: number; target: Uint8Array }
  | ({ kind: 'copy'; source: DeviceBuffer; target: DeviceBuffer; offset: number } & Span)
  | { kind: 'copyExtents'; moves: readonly BufferMove[]; elementBytes: number }
  | { kind: 'relay'; card: string; moves: readonly BufferMove[]; elementBytes: number }
  | { kind: 'zero'; target: DeviceBuffer; bytes: number }
  | { kind: 'beginReport'; target: number; bytes: number }
  | { kind: 'wait' }
  | { kind: 'touch'; target: Uint8Array }
  | { kind: 'continueIf'; counter: Uint8Array; least: number; most: number }
  | { kind: 'allocate'; target: number; size: CountedSize }
  | { kind: 'downloadCounted'; source: DeviceBuffer; size: CountedSize }
  | { kind: 'readElements'; source: ArrayRange; target: Uint8Array }
  | { kind: 'writeElements'; source: Uint8Array; target: ArrayRange };

/** Work that the host does under the job's claims: see native/algorithms/. */
type HostCommand =
  | ({ kind: 'continueIfAdding' } & ShardName)
  | ({ kind: 'addMany'; launches: Launch[] } & ShardName)
  | {
      kind: 'cellOffsetsOnHost';
      sorted: ArrayRange;
      field: NativeField;
      isNullable: boolean;
      offsets: ArrayRange;
      unsorted: Uint8Array;
    }
  | { kind: 'scanOnHost'; target: ArrayRange; field: NativeField; inclusive: boolean }
  | ({ kind: 'sortRunOnHost'; run: Run; workspace: DeviceBuffer } & NativeOrder)
  | ({ kind: 'mergeRuns'; runs: Run[]; target: ArrayRange } & NativeOrder)
  | { kind: 'sortRanked'; output: number; recordBytes: number };

export type Command = BasicCommand | HostCommand;

export interface JobDescription {
  /** For messages. */
  name: string;
  /** The profiler then leaves it out. */
  isSelfTest: boolean;
  uses: (ArrayRange & { access: Access })[];
  /** For 'addMany'. These alone are copied at once, so they may be a user's. */
  additions?: { indices: NativeIndices; limit: number; field: NativeField; deltas: Uint8Array };
  /** A buffer of 0 bytes is left for an 'allocate'. */
  scratch: { card: string; bytes: number }[];
  stages: { card: string; commands: Command[] }[][];
}
