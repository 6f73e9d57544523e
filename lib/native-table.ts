// The addon's calls about tables: see native/addon/tables.cpp. Each takes first the array that holds
// the table's rows. Keys and rows lie side by side in their memory.
import type { ArrayHandle, Handle, ProgramHandle } from './native-job';

type Ticket = Handle<'ticket'>;
type Done<R> = (error: Error | undefined, result: R) => void;

/** Returns when the work is done or, given a callback, at once. */
interface Work<A extends unknown[], R = void> {
  (rows: ArrayHandle, ...args: A): R;
  (rows: ArrayHandle, ...args: [...A, Done<R>]): Ticket;
}

/** A launch takes the build with the fewest slabs that will do. The host card needs none. */
export type TableKernels = [program: ProgramHandle, groupSize: number, slabs: number][];

/** The rows of one instant. */
export interface TableInstant {
  /** For each shard. */
  lengths: number[];
  hold: number;
}

export interface TableCounters {
  capacity: number;
  residentBytes: number;
  found: number;
  notFound: number;
}

/** Without a target, a lookup only says which keys have rows. */
type Lookup = [keys: Uint8Array, found: Uint8Array, target: Uint8Array | undefined];

/** `Exchange` in native/table/contents.h explains these. */
export type ExchangeArguments = [
  steps: Uint8Array,
  expected: Uint8Array,
  desired: Uint8Array,
  parts: [start: number, count: number][],
  isWhole: boolean,
  taken: Uint8Array,
];

export interface TableCalls {
  /** Both say whether the table has waiting kernels. It ends with the last of the rows' handles. */
  createTable(
    rows: ArrayHandle,
    keyOffset: number,
    keyBytes: number,
    seedAndProbeMask: BigUint64Array,
    kernels: TableKernels[],
    lowLatency: boolean,
  ): boolean;
  attachTable(rows: ArrayHandle): boolean;
  tableSize(rows: ArrayHandle): number;
  tableCounters(rows: ArrayHandle): TableCounters;

  lookUpKeys: Work<Lookup>;
  /** False, with nothing done, if it would wait for a write. */
  lookUpUnlessWritten(rows: ArrayHandle, ...args: Lookup): boolean;
  /** For one key. False unless a waiting kernel has answered. */
  tryToLookUpKey(rows: ArrayHandle, ...lookup: Lookup): boolean;
  putRows: Work<[source: Uint8Array]>;
  removeKeys: Work<[keys: Uint8Array], number>;
  /** One delta may stand for all. */
  addToKeys: Work<[keys: Uint8Array, fieldOffset: number, fieldBytes: number, deltas: Uint8Array]>;
  exchangeRows: Work<ExchangeArguments>;
  reserveRows: Work<[count: number]>;

  /** Keeps writes off for `patienceMillis` at most. Without a callback it never waits for one. */
  holdTable: Work<[patienceMillis: number], TableInstant | undefined>;
  /** False if a write has broken the hold. */
  releaseTable(rows: ArrayHandle, hold: number): boolean;
  /** Of the rows' array, as far as any shard has rows. It is read and ended as any other. */
  takeTableSnapshot: Work<[number: number, ramBytes: number, path: string], TableInstant>;
}
