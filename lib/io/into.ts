// The loaders' option `into`: an array to append to, or a table to set rows in.
import { coreOf, isArray } from '../array/core';
import { ARRAY_OPTION_KEYS, type ArrayOptions } from '../array/options';
import type { Schedule } from '../array/schedule/schedule';
import type { Records } from '../codec/records';
import { codedError, describe, invalidArgument, isCodedError, outOfRange } from '../errors';
import { tableCoreOf } from '../table/core';
import type { VirtualMultiArray } from '../virtual-multi-array';
import { VirtualTable } from '../virtual-table';
import type { Defaults } from './convert/defaults';

/** A resizable array, or a table. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Both are invariant in T.
export type Destination = VirtualMultiArray<any> | VirtualTable<any, any>;

/** A loader's options `O`, with `into` in place of those that describe a new array. */
export type Into<D extends Destination, O> = Omit<O, keyof ArrayOptions | 'codec' | 'length'> & {
  into: D;
};

export interface Sink<T> {
  allocate(count: number): Records<T> & Disposable;
  /** `start` is the first record's row in the data. The calls come in the order of the rows. */
  writeAsync(start: number, records: Records<T>): Promise<void>;
}

const KEYS_OF_NEW_ARRAYS = [...ARRAY_OPTION_KEYS, 'codec', 'length'];

export function checkInto(into: unknown, options: Record<string, unknown>): Destination {
  const table = tableCoreOf(into);
  table?.checkOpen();
  if (!table && !isArray(into)) {
    throw invalidArgument('into', 'a resizable VirtualMultiArray or a VirtualTable', into);
  }
  if (!table && !coreOf('into', into).isResizable) {
    const message = 'Expected a resizable array for into: make it with `maxLength`';
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  const needless = KEYS_OF_NEW_ARRAYS.find((key) => options[key] !== undefined);
  if (needless) {
    const message = `The option ${needless} is for a new array: \`into\` has its own`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }
  return into as Destination;
}

/** All of a file's rows would get the same key, and so become one. */
export function refuseDefaultKey(into: unknown, defaults: Defaults): void {
  const path = tableCoreOf(into)?.key.path;
  if (path === undefined || !defaults.fillerFor(path)) return;
  throw codedError('ERR_VMA_INVALID_ARG', `The table's key ${describe(path)} can't have a default`);
}

/** Lets `fill` add the rows. The rows that have landed stay, and a failure says how many they are. */
export async function fillInto<T>(
  into: Destination,
  { rows, signal }: { rows: number | undefined; signal: AbortSignal | undefined },
  fill: (sink: Sink<T>) => Promise<void>,
): Promise<Destination> {
  const isTable = into instanceof VirtualTable;
  const schedule = scheduleOf(into);
  if (!isTable && rows !== undefined && into.length + rows > into.maxLength) {
    const room = `at most ${into.maxLength - into.length}, which is the room in into,`;
    throw outOfRange("the data's rows", room, rows);
  }

  let landed = 0;
  let previous: Promise<void> = Promise.resolve();
  async function add(earlier: Promise<void>, records: Records<T>): Promise<void> {
    await earlier; // After a failure nothing more lands.
    await schedule.withoutLimit<Promise<unknown>>(() =>
      isTable ? into.setManyAsync(records) : into.appendAsync(records),
    );
    landed += records.length;
  }

  try {
    await fill({
      allocate: (count) => into.allocate(count),
      writeAsync: (_start, records) => (previous = add(previous, records)),
    });
    return into;
  } catch (error) {
    throw error === signal?.reason ? error : withLandedRows(error, landed);
  }
}

/** Other calls may have got the same error, so this makes a new one. The caller's own stay theirs. */
function withLandedRows(error: unknown, landed: number): unknown {
  const isFromSystem = (error as NodeJS.ErrnoException | undefined)?.syscall !== undefined;
  if (!isCodedError(error) && !isFromSystem) return error;
  const cause = error as Error;
  const message = `${cause.message} (the first ${landed} rows had landed in into)`;
  if (isCodedError(cause)) return codedError(cause.code, message, { cause });
  return Object.assign(new Error(message, { cause }), cause);
}

function scheduleOf(into: Destination): Schedule {
  return (tableCoreOf(into) ?? coreOf('into', into)).schedule;
}
