// The calls that each make one piece of work for the engine: all sync ones, and long async ones.
import { reportBatch } from '../array/diagnostics';
import { type CallOptions, runCall, submitting } from '../array/schedule/call';
import type { ElementSet } from '../array/schedule/queued-writes';
import { AWAKE_MILLIS, type Start } from '../array/schedule/submission';
import { isShared } from '../array/shared-memory';
import { type Loan, plainLoan, SharedLoan } from '../array/transfer/buffer-pool';
import { targetOf } from '../array/transfer/transfers';
import { checkOptions } from '../checks';
import type { Codec } from '../codec/codec';
import { allocateUnfilled, copyOf, detached } from '../codec/memory';
import { Records } from '../codec/records';
import { type PackedSource, packSource } from '../codec/source';
import { codedError, describe } from '../errors';
import { checkDeltas, chooseCounter } from '../ops/add-many/add-many';
import type { TableCore } from './core';

/** `found[i]` is 1 or 0. The record of a missing key is zero bytes. */
export interface Found<T> {
  found: Uint8Array;
  records: Records<T>;
}

export interface Lookup<T> {
  keys: PackedSource;
  into: Records<T> | undefined;
}

export function checkLookup<T>(core: TableCore<T>, given: unknown, into: unknown): Lookup<T> {
  core.checkOpen();
  const keys = packSource('keys', core.key.codec, given);
  return { keys, into: targetOf(core.rows, into, keys.length) };
}

export function checkKeysToWrite<T>(core: TableCore<T>, keys: unknown): PackedSource {
  core.checkWritable();
  return packSource('keys', core.key.codec, keys);
}

export function checkRows<T>(core: TableCore<T>, rows: unknown): PackedSource {
  core.checkWritable();
  return packSource('rows', core.codec, rows);
}

export function getMany<T>(core: TableCore<T>, { keys, into }: Lookup<T>): Found<T> {
  return reportBatch(core.rows, 'getMany', keys.length, () => {
    const bytes = keptFromCallbacks(core, keys, false);
    core.schedule.admit(false, core.tagsToRead(bytes));
    const records = into ?? new Records(core.codec, keys.length);
    const found = allocateUnfilled(Uint8Array, keys.length);
    core.lookUpNow(apartFrom(records.bytes, bytes), found, records.bytes);
    return { found, records };
  });
}

export function setMany<T>(core: TableCore<T>, rows: PackedSource): void {
  reportBatch(core.rows, 'setMany', rows.length, () => {
    const bytes = keptFromCallbacks(core, rows, true);
    core.schedule.admit(true);
    core.addon.putRows(core.handle, bytes);
  });
}

export function deleteMany<T>(core: TableCore<T>, keys: PackedSource): number {
  return reportBatch(core.rows, 'deleteMany', keys.length, () => {
    const bytes = keptFromCallbacks(core, keys, true);
    core.schedule.admit(true);
    return core.addon.removeKeys(core.handle, bytes);
  });
}

/** The engine fills the caller's memory only if that is shared: any other could be taken away. */
export function getManyLater<T>(core: TableCore<T>, { keys, into }: Lookup<T>): Promise<Found<T>> {
  return reportBatch(core.rows, 'getManyAsync', keys.length, async () => {
    const { addon, handle, schedule } = core;
    const records = into ?? new Records(core.codec, keys.length);
    const found = allocateUnfilled(Uint8Array, keys.length);
    const source = copyIfBorrowed(core, 'keys', core.key.codec, keys);
    const isDirect = !into || isSteady(into.bytes);
    const target = isDirect ? plainLoan(records.bytes) : core.rows.pool.take(records.bytes.length);
    try {
      const kind = schedule.mayOvertake(core.tagsToRead(source.bytes)) ? 'overtaking' : undefined;
      await runCall(
        { ...optionsFor(core), effect: 'reads', kind },
        submitting((done) => addon.lookUpKeys(handle, source.bytes, found, target.bytes, done)),
      );
      if (!isDirect) records.bytes.set(target.bytes);
      return { found, records };
    } finally {
      source.release();
      target.release();
    }
  });
}

/** A user's shared memory is theirs to leave alone until the call has ended. */
export function setManyLater<T>(core: TableCore<T>, rows: PackedSource): Promise<void> {
  return reportBatch(core.rows, 'setManyAsync', rows.length, async () => {
    const { addon, handle, codec, key } = core;
    const loan = copyIfBorrowed(core, 'rows', codec, rows, isSteady(rows.bytes));
    const tags = (): ElementSet => core.tagsOf(loan.bytes, codec.size, key.offset);
    return writeLater(core, loan, tags, (done) => addon.putRows(handle, loan.bytes, done));
  });
}

export function deleteManyLater<T>(core: TableCore<T>, keys: PackedSource): Promise<number> {
  return reportBatch(core.rows, 'deleteManyAsync', keys.length, async () => {
    const { addon, handle, key } = core;
    const loan = copyIfBorrowed(core, 'keys', key.codec, keys);
    const tags = (): ElementSet => core.tagsOf(loan.bytes, key.size);
    return writeLater<T, number>(core, loan, tags, (done) =>
      addon.removeKeys(handle, loan.bytes, done),
    );
  });
}

export async function addMany<T>(
  core: TableCore<T>,
  givenKeys: unknown,
  givenDeltas: unknown,
  given: { field?: unknown } | undefined,
): Promise<void> {
  const { addon, handle, key } = core;
  const options = checkOptions('options', given, ['field']);
  const field = chooseCounter(core.codec, options.field);
  const { offset, bytes } = field.native;
  if (offset === key.offset) {
    throw codedError('ERR_VMA_INVALID_ARG', `addMany can't change the key, ${describe(key.path)}`);
  }
  const keys = checkKeysToWrite(core, givenKeys);
  const deltas = copyOf(checkDeltas(field, givenDeltas, keys.length));
  const loan = copyIfBorrowed(core, 'keys', key.codec, keys);
  const tags = (): ElementSet => core.tagsOf(loan.bytes, key.size);
  return reportBatch(core.rows, 'addMany', keys.length, () =>
    writeLater(core, loan, tags, (done) =>
      addon.addToKeys(handle, loan.bytes, offset, bytes, deltas, done),
    ),
  );
}

async function writeLater<T, R = void>(
  core: TableCore<T>,
  loan: Loan,
  tags: () => ElementSet,
  start: Start<R>,
): Promise<R> {
  try {
    const writesOnly = core.schedule.wouldWait ? tags() : undefined;
    return await runCall({ ...optionsFor(core), effect: 'writes', writesOnly }, submitting(start));
  } finally {
    loan.release();
  }
}

function optionsFor<T>(core: TableCore<T>): Pick<CallOptions, 'array' | 'awakeMillis'> {
  core.checkOpen(); // The arguments' getters have run.
  return { array: core.schedule, awakeMillis: core.rows.isOnGpus ? AWAKE_MILLIS.batch : undefined };
}

/** A sync call may have to run the callbacks of async calls before it, which could change it. */
function keptFromCallbacks<T>(
  core: TableCore<T>,
  source: PackedSource,
  writes: boolean,
): Uint8Array {
  return source.borrowed && !core.schedule.isClear(writes) ? copyOf(source.bytes) : source.bytes;
}

/** The first rows of a lookup arrive before its last keys have left. */
function apartFrom(target: Uint8Array, keys: Uint8Array): Uint8Array {
  return keys.buffer === target.buffer ? copyOf(keys) : keys;
}

/** Nobody can take it away, and the library won't use it again for another view. */
function isSteady(bytes: Uint8Array): boolean {
  return isShared(bytes) && !SharedLoan.behind(bytes);
}

function copyIfBorrowed<T>(
  core: TableCore<T>,
  name: string,
  codec: Codec<unknown>,
  { bytes, length, borrowed }: PackedSource,
  mayStay = false,
): Loan {
  if (bytes.length !== length * codec.size) throw detached(name);
  if (!borrowed || mayStay) return plainLoan(bytes);
  const copy = core.rows.pool.take(bytes.length);
  copy.bytes.set(bytes);
  return copy;
}
