// Ranges and batches. Each call is described once, and then run sync or async.
import { checkOptions, checkRange, checkSpan, type Span } from '../../checks';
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
import { reportBatch } from '../diagnostics';
import type { ElementSet } from '../schedule/queued-writes';
import { AWAKE_MILLIS, type Start } from '../schedule/submission';
import { IndexList } from './indices';
import type { Range } from '../options';
import { isShared } from '../shared-memory';

/** Gives the engine a call whose turn has come. Without `done`, it waits for the end. */
type Send = (bytes: Uint8Array, done?: Done) => Ticket | undefined;

type Place = Span | IndexList;

export interface Download<T, P extends Place = Place> {
  place: P;
  count: number;
  into: Records<T> | undefined;
  send: Send;
}

export interface Upload<P extends Place = Place> {
  place: P;
  source: PackedSource;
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
    place: { start, count },
    count,
    into: targetOf(core, into, count),
    send: (bytes, done) => core.addon.read(core.handle, start, bytes, done),
  };
}

export function batchRead<T>(
  core: ArrayCore<T>,
  list: unknown,
  into: unknown,
): Download<T, IndexList> {
  core.schedule.checkOpen();
  const indices = new IndexList(list, core);
  return {
    count: indices.length,
    into: targetOf(core, into, indices.length),
    place: indices,
    send: (bytes, done) =>
      indices.submit((values) =>
        core.addon.gather(core.handle, values, indices.limit, bytes, done),
      ),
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
  return { place: { start, count: source.length }, source, send };
}

export function batchWrite<T>(
  core: ArrayCore<T>,
  list: unknown,
  elements: unknown,
): Upload<IndexList> {
  core.schedule.checkOpen();
  // The values come first, since their getters may shrink the array.
  const source = packSource('source', core.codec, elements);
  const indices = new IndexList(list, core);
  if (source.length !== indices.length) {
    throw outOfRange('source.length', `${indices.length}, one for each index,`, source.length);
  }
  const send: Send = (bytes, done) =>
    indices.submit((values) => {
      core.schedule.guards.admitWrites(values);
      return core.addon.scatter(core.handle, values, indices.limit, bytes, done);
    });
  return { place: indices, source, send };
}

export function fill<T>(core: ArrayCore<T>, value: T, range: Range | undefined): void {
  core.schedule.checkOpen();
  const { start, count } = checkOptions('range', range, ['start', 'count']);
  const element = allocateBytes(core.elementBytes);
  storerOf(core.codec)(viewOf(element), atOffset, 0, value);
  const span = checkRange({ start, count }, core.length); // The arguments' getters have run.
  core.schedule.admit(true);
  core.schedule.guards.admitWrite(span);
  core.addon.fill(core.handle, span.start, span.count, element);
}

export function download<T>(core: ArrayCore<T>, what: Download<T>): Records<T> {
  return reported(core, 'getMany', what.place, () => readNow(core, what));
}

export function upload<T>(core: ArrayCore<T>, what: Upload): void {
  reported(core, 'setMany', what.place, () => writeNow(core, what));
}

export function downloadAsync<T>(core: ArrayCore<T>, what: Download<T>): Promise<Records<T>> {
  return reported(core, 'getManyAsync', what.place, () => readLater(core, what));
}

export function uploadAsync<T>(core: ArrayCore<T>, what: Upload): Promise<void> {
  return reported(core, 'setManyAsync', what.place, () => writeLater(core, what));
}

function reported<T, R>(core: ArrayCore<T>, operation: string, place: Place, run: () => R): R {
  return place instanceof IndexList ? reportBatch(core, operation, place.length, run) : run();
}

// A sync call may have to run the callbacks of async calls before it. Those could change the
// caller's arguments, so the next two copy them first.

function readNow<T>(core: ArrayCore<T>, { place, count, into, send }: Download<T>): Records<T> {
  if (!core.schedule.isClear(false)) detach(place);
  core.schedule.admit(false, elementsOf(place));
  const records = into ?? new Records(core.codec, count);
  send(records.bytes);
  return records;
}

function writeNow<T>(core: ArrayCore<T>, { place, source, send }: Upload): void {
  let bytes = intactBytes(core, source);
  if (!core.schedule.isClear(true)) {
    detach(place);
    if (source.borrowed) bytes = copyOf(bytes);
  }
  core.schedule.admit(true);
  send(bytes);
}

/** The engine fills the caller's memory only if that is shared: any other could be taken away. */
async function readLater<T>(
  core: ArrayCore<T>,
  { place, count, into, send }: Download<T>,
): Promise<Records<T>> {
  const { codec, pool, schedule } = core;
  const records = into ?? new Records(codec, count);
  const isDirect = !into || isShared(into.bytes);
  const loan = isDirect ? plainLoan(records.bytes) : pool.take(records.bytes.length);
  const lentView = into && SharedLoan.behind(into.bytes);
  const overtakes = !lentView && schedule.mayOvertake(elementsOf(place));
  const call = new Call({
    array: schedule,
    effect: 'reads',
    kind: overtakes ? 'overtaking' : undefined,
    awakeMillis: awakeMillisFor(core, place),
  });
  lentView?.hold();
  lentView?.fillingCalls.add(call);
  try {
    if (!overtakes && schedule.wouldWait) detach(place);
    await call.run(submitting(startOf(send, loan)));
    if (!isDirect) records.bytes.set(loan.bytes);
    return records;
  } finally {
    loan.release();
    lentView?.fillingCalls.delete(call);
    lentView?.release();
  }
}

async function writeLater<T>(core: ArrayCore<T>, { place, source, send }: Upload): Promise<void> {
  const { schedule } = core;
  const loan = steadyBytes(core, source);
  try {
    if (schedule.wouldWait) detach(place);
    const writesOnly = elementsOf(place);
    const awakeMillis = awakeMillisFor(core, place);
    const options = { array: schedule, effect: 'writes', writesOnly, awakeMillis } as const;
    await runCall(options, submitting(startOf(send, loan)));
  } finally {
    loan.release();
  }
}

function startOf(send: Send, { bytes }: Loan): Start<void> {
  return (done) => send(bytes, done) as Ticket;
}

function awakeMillisFor<T>({ isOnGpus }: ArrayCore<T>, place: Place): number | undefined {
  return isOnGpus && place instanceof IndexList ? AWAKE_MILLIS.batch : undefined;
}

function elementsOf(place: Place): ElementSet {
  return place instanceof IndexList ? place.values : place;
}

function detach(place: Place): void {
  if (place instanceof IndexList) place.detach();
}

/**
 * A source in memory that the engine may use after the call has returned. A user's shared memory is
 * theirs to leave alone until then. A lent view is copied like ordinary memory.
 */
export function steadyBytes<T>(core: ArrayCore<T>, source: PackedSource): Loan {
  const bytes = intactBytes(core, source);
  if (!source.borrowed || (isShared(bytes) && !SharedLoan.behind(bytes))) return plainLoan(bytes);
  const copy = core.pool.take(bytes.length);
  copy.bytes.set(bytes);
  return copy;
}

/** A user's code may have run since the source was checked. */
export function intactBytes<T>(core: ArrayCore<T>, { bytes, length }: PackedSource): Uint8Array {
  if (bytes.length !== length * core.elementBytes) throw detached('source');
  return bytes;
}

export function targetOf<T>(
  core: ArrayCore<T>,
  into: unknown,
  count: number,
): Records<T> | undefined {
  if (into === undefined) return undefined;
  const records = checkRecords('into', into, core.codec);
  if (records.length < count) throw outOfRange('into.length', `at least ${count}`, records.length);
  return records.length === count ? records : records.subarray(0, count);
}
