// Ranges and batches. Each call is described once, and then run sync or async.
import { checkOptions, checkRange, checkSpan } from '../../checks';
import { atOffset } from '../../codec/definition';
import { allocateBytes, copyOf, detached, viewOf } from '../../codec/memory';
import { checkRecords, Records } from '../../codec/records';
import { type PackedSource, packSource } from '../../codec/source';
import { storerOf } from '../../codec/store';
import { outOfRange } from '../../errors';
import type { Done, Ticket } from '../../native';
import { type Loan, plainLoan, SharedLoan } from './buffer-pool';
import { Call, runCall, submitting } from '../schedule/call';
import type { ArrayCore } from '../core';
import { IndexList } from './indices';
import type { Range } from '../options';
import { isShared } from '../shared-memory';

/** Gives the engine a call whose turn has come. Without `done`, it waits for the end. */
type Send = (bytes: Uint8Array, done?: Done) => Ticket | undefined;

export interface Download<T> {
  count: number;
  into: Records<T> | undefined;
  indices?: IndexList;
  send: Send;
}

export interface Upload {
  source: PackedSource;
  indices?: IndexList;
  send: Send;
}

export function rangeRead<T>(
  core: ArrayCore<T>,
  first: unknown,
  wanted: unknown,
  into: unknown,
): Download<T> {
  core.schedule.checkOpen();
  const { start, count } = checkSpan(first, wanted, core.length);
  return {
    count,
    into: targetOf(core, into, count),
    send: (bytes, done) => core.addon.read(core.handle, start, bytes, done),
  };
}

export function batchRead<T>(core: ArrayCore<T>, list: unknown, into: unknown): Download<T> {
  core.schedule.checkOpen();
  const indices = new IndexList(list, core.length);
  return {
    count: indices.length,
    into: targetOf(core, into, indices.length),
    indices,
    send: (bytes, done) =>
      indices.submit((values) => core.addon.gather(core.handle, values, bytes, done)),
  };
}

export function rangeWrite<T>(core: ArrayCore<T>, first: unknown, elements: unknown): Upload {
  core.schedule.checkOpen();
  const { start } = checkSpan(first, 0, core.length);
  const source = packSource('source', core.codec, elements);
  if (source.length > core.length - start) {
    const expected = `at most ${core.length - start} elements, the room from index ${start} on,`;
    throw outOfRange('source.length', expected, source.length);
  }
  const send: Send = (bytes, done) => {
    core.schedule.guards.admitWrite({ start, count: source.length });
    return core.addon.write(core.handle, start, bytes, done);
  };
  return { source, send };
}

export function batchWrite<T>(core: ArrayCore<T>, list: unknown, elements: unknown): Upload {
  core.schedule.checkOpen();
  const indices = new IndexList(list, core.length);
  const source = packSource('source', core.codec, elements);
  if (source.length !== indices.length) {
    throw outOfRange('source.length', `${indices.length}, one for each index,`, source.length);
  }
  const send: Send = (bytes, done) =>
    indices.submit((values) => {
      core.schedule.guards.admitWrites(values);
      return core.addon.scatter(core.handle, values, bytes, done);
    });
  return { source, indices, send };
}

export function fill<T>(core: ArrayCore<T>, value: T, range: Range | undefined): void {
  core.schedule.checkOpen();
  const span = checkRange(checkOptions('range', range, ['start', 'count']), core.length);
  const element = allocateBytes(core.elementBytes);
  storerOf(core.codec)(viewOf(element), atOffset, 0, value);
  core.schedule.admit(true);
  core.schedule.guards.admitWrite(span);
  core.addon.fill(core.handle, span.start, span.count, element);
}

// A sync call may have to run the callbacks of async calls before it. Those could change the
// caller's arguments, so the next two copy them first.

export function download<T>(
  core: ArrayCore<T>,
  { count, into, indices, send }: Download<T>,
): Records<T> {
  if (!core.schedule.isClear(false)) indices?.detach();
  core.schedule.admit(false);
  const records = into ?? new Records(core.codec, count);
  send(records.bytes);
  return records;
}

export function upload<T>(core: ArrayCore<T>, { source, indices, send }: Upload): void {
  let bytes = intactBytes(core, source);
  if (!core.schedule.isClear(true)) {
    indices?.detach();
    if (source.borrowed) bytes = copyOf(bytes);
  }
  core.schedule.admit(true);
  send(bytes);
}

/** The engine fills the caller's memory only if that is shared: any other could be taken away. */
export async function downloadAsync<T>(
  { codec, pool, schedule }: ArrayCore<T>,
  { count, into, indices, send }: Download<T>,
): Promise<Records<T>> {
  const records = into ?? new Records(codec, count);
  const isDirect = !into || isShared(into.bytes);
  const loan = isDirect ? plainLoan(records.bytes) : pool.take(records.bytes.length);
  const call = new Call({ array: schedule, effect: 'reads' });
  const lentView = into && SharedLoan.behind(into.bytes);
  lentView?.hold();
  lentView?.fillingCalls.add(call);
  try {
    if (schedule.wouldWait) indices?.detach();
    await call.run(submitting((done) => send(loan.bytes, done)));
    if (!isDirect) records.bytes.set(loan.bytes);
    return records;
  } finally {
    loan.release();
    lentView?.fillingCalls.delete(call);
    lentView?.release();
  }
}

export async function uploadAsync<T>(
  core: ArrayCore<T>,
  { source, indices, send }: Upload,
): Promise<void> {
  const { schedule } = core;
  const loan = steadyBytes(core, source);
  try {
    if (schedule.wouldWait) indices?.detach();
    const routine = submitting((done) => send(loan.bytes, done));
    await runCall({ array: schedule, effect: 'writes' }, routine);
  } finally {
    loan.release();
  }
}

/**
 * A source in memory that the engine may use after the call has returned. A user's shared memory is
 * theirs to leave alone until then. A lent view is copied like ordinary memory.
 */
function steadyBytes<T>(core: ArrayCore<T>, source: PackedSource): Loan {
  const bytes = intactBytes(core, source);
  if (!source.borrowed || (isShared(bytes) && !SharedLoan.behind(bytes))) return plainLoan(bytes);
  const copy = core.pool.take(bytes.length);
  copy.bytes.set(bytes);
  return copy;
}

/** A user's code may have run since the source was checked. */
function intactBytes<T>(core: ArrayCore<T>, { bytes, length }: PackedSource): Uint8Array {
  if (bytes.length !== length * core.elementBytes) throw detached('source');
  return bytes;
}

function targetOf<T>(core: ArrayCore<T>, into: unknown, count: number): Records<T> | undefined {
  if (into === undefined) return undefined;
  const records = checkRecords('into', into, core.codec);
  if (records.length < count) throw outOfRange('into.length', `at least ${count}`, records.length);
  return records.length === count ? records : records.subarray(0, count);
}
