// The addon's compute calls. native/addon/compute.cpp has the other side.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ArrayHandle, type Done, loadAddon, type NativeIndices, type Ticket } from '../native';

export interface Region {
  array: ArrayHandle;
  start: number;
  count: number;
}

/** native/compute/field.h has the same order. */
export const KINDS = ['unsigned', 'signed', 'float', 'bool'] as const;

export interface NativeField {
  offset: number;
  bytes: number;
  /** A position in `KINDS`. */
  kind: number;
}

/** As in native/compute/predicate.h. */
export const MODES = { keyInRange: 0, keyInList: 1, bytesEqual: 2 } as const;
export const REJECT = 0xfffffffe;
export const ACCEPT = 0xffffffff;

export type Comparison =
  | { mode: typeof MODES.keyInRange; field: NativeField; low: bigint; high: bigint }
  | { mode: typeof MODES.keyInList; field: NativeField; keys: BigUint64Array }
  | { mode: typeof MODES.bytesEqual; offset: number; operand: Uint8Array };

/** Each test leads to an earlier one, or to a verdict. */
export interface Predicate {
  tests: (Comparison & { ifTrue: number; ifFalse: number })[];
  first: number;
}

export interface Tally {
  total: number;
  /** Saves `copyMatches` a pass, if the array hasn't changed. */
  segments: Uint32Array;
}

export interface NativeRanked {
  indices: Float64Array;
  bits: BigUint64Array;
}

export type NativeTable = { name: string } & (
  { array: ArrayHandle } | { records: Uint8Array; elementBytes: number }
);

export interface NativeTransform {
  source: string;
  worksInPlace: boolean;
  hasSmallElements: boolean;
  /** 0 leaves it to the library. */
  groupSize: number;
  inputs: ArrayHandle[];
  tables: NativeTable[];
  parameters: Uint8Array[];
}

type Query<A extends unknown[], R> = (
  region: Region,
  where: Predicate,
  ...args: [...A, Done<R>]
) => Ticket;

/** Gives undefined, and has done nothing, while the array is held. */
type Recomputation<A extends unknown[]> = (
  region: Region,
  ...args: [...A, Done]
) => Ticket | undefined;

export interface ComputeAddon {
  setKernelFiles(names: string[], texts: string[]): void;

  count: Query<[], Tally>;
  find: Query<[limit: number, refusesMore: boolean], Float64Array>;
  /** An integer of 128 bits, low word first, or a double's bits. */
  sum: Query<[field: NativeField], BigUint64Array>;
  extreme: Query<[field: NativeField, largest: boolean], NativeRanked>;
  topK: Query<[field: NativeField, largest: boolean, k: number], NativeRanked>;
  /** Gives the number of matches. If they don't fit, the target's content is unspecified. */
  copyMatches: Query<[target: Region, counted: Uint32Array], number>;

  scan: Recomputation<[field: NativeField, inclusive: boolean]>;
  sort: Recomputation<[field: NativeField, descending: boolean]>;
  transform: Recomputation<[transform: NativeTransform]>;

  addMany(
    array: ArrayHandle,
    field: NativeField,
    indices: NativeIndices,
    deltas: bigint | Uint8Array,
    done: Done,
  ): Ticket;
  copy(source: Region, target: Region, done: Done): Ticket;
  cellOffsets(sorted: Region, field: NativeField, offsets: Region, done: Done): Ticket;
}

let kernelFiles: Map<string, string> | undefined;
let addon: ComputeAddon | undefined;

function readKernelFiles(): Map<string, string> {
  const folder = join(__dirname, 'kernels');
  const read = (name: string): string => readFileSync(join(folder, name), 'utf8');
  return (kernelFiles ??= new Map(readdirSync(folder).map((name) => [name, read(name)])));
}

export function kernelFile(name: string): string {
  return readKernelFiles().get(name) as string;
}

export function computeAddon(): ComputeAddon {
  if (addon) return addon;
  const files = readKernelFiles();
  const loaded = loadAddon() as unknown as ComputeAddon;
  loaded.setKernelFiles([...files.keys()], [...files.values()]);
  return (addon = loaded);
}
