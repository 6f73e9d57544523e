// The calls that change a resizable array's length. Whatever lies past the length is zeros, so an
// array grows by counting, and by taking VRAM now and then.
//
// A private array's length is this thread's to count. A shared one's is the engine's: a thread takes
// a range and submits its write under one lock, so another's read of it comes after that write.
import { checkInteger, type Span } from '../checks';
import { atOffset } from '../codec/definition';
import { allocateBytes, copyOf, viewOf } from '../codec/memory';
import { packSource } from '../codec/source';
import { storerOf } from '../codec/store';
import { type CodedError, codedError, outOfRange } from '../errors';
import { pushAccess } from './cache/elements';
import type { Push } from './cache/hit-paths';
import type { ArrayCore } from './core';
import { longestOf } from './options';
import { type CallOptions, runCall, submitting } from './schedule/call';
import { intactBytes, steadyBytes } from './transfer/transfers';

export class Growth<T> {
  readonly push: Push<T>;
  readonly #core: ArrayCore<T>;

  constructor(core: ArrayCore<T>) {
    this.#core = core;
    const hasHitPath = core.isResizable && !core.shared;
    this.push = hasHitPath
      ? pushAccess(core, (bringPage) => this.#pushWithMiss(bringPage), refuseSeveral)
      : (value, ...more) => (more.length > 0 ? refuseSeveral() : this.#pushNatively(value));
  }

  append(elements: unknown): number {
    const core = this.#core;
    const { addon, handle, schedule } = core;
    this.checkResizable();
    const source = packSource('source', core.codec, elements);
    let bytes = intactBytes(core, source);
    // Earlier calls' callbacks are about to run, and could change the source.
    if (source.borrowed && !schedule.isClear(true)) bytes = copyOf(bytes);
    schedule.admit(true);
    this.#reserve(core.length + source.length, true);

    let failure: Error | undefined;
    const { span, result: ticket } = this.#extend(source.length, ({ start }) =>
      addon.write(handle, start, bytes, (error) => (failure = error)),
    );
    addon.finish(ticket);
    if (failure) throw notWritten(span, failure);
    return span.start;
  }

  async appendAsync(elements: unknown): Promise<number> {
    const core = this.#core;
    const { addon, handle } = core;
    this.checkResizable();
    const source = packSource('source', core.codec, elements);
    const loan = steadyBytes(core, source);
    try {
      return await this.extendAsync(source.length, (span, options) =>
        runCall(
          options,
          submitting((done) => addon.write(handle, span.start, loan.bytes, done)),
        ),
      );
    } finally {
      loan.release();
    }
  }

  resize(given: unknown): void {
    const core = this.#core;
    this.checkResizable();
    const length = checkInteger(
      'length',
      given,
      0,
      Math.min(core.maxLength, Number.MAX_SAFE_INTEGER),
    );
    core.schedule.admit(true);
    if (length < core.length) return this.#shrink(length);
    this.#reserve(length, true);
    this.#exclusively(() => this.#setLength(Math.max(length, core.length), false));
  }

  checkResizable(): void {
    this.#core.schedule.checkOpen();
    if (this.#core.isResizable) return;
    const message = 'This array has a fixed length. One that is made with `maxLength` can grow';
    throw codedError('ERR_VMA_UNSUPPORTED', message);
  }

  /**
   * Adds elements now, and resolves to the first one's index when `write` has filled them. Other
   * threads see them at once, and so do the callbacks of earlier calls. Where there are any, `write`
   * must make a call with the given options that submits its work at once.
   */
  async extendAsync(
    count: number,
    write: (span: Span, options: CallOptions) => Promise<void>,
  ): Promise<number> {
    const { schedule } = this.#core;
    schedule.makeRoomForAppend();
    schedule.sendReads(); // It may run a user's decoder, which must not happen under the lock.
    schedule.checkOpen();
    schedule.checkRoomForCall();
    const { span, result: writing } = this.#extend(count, (writesOnly) =>
      write(writesOnly, { array: schedule, effect: 'writes', kind: 'overtaking', writesOnly }),
    );
    try {
      await writing;
      return span.start;
    } catch (error) {
      this.#retryVram();
      throw notWritten(span, error as Error);
    }
  }

  /** The card may have failed while it took VRAM, and be well again. */
  #retryVram(): void {
    try {
      this.#reserve(this.#core.length, false);
    } catch {
      // The append's own error is the one to report, and the next growth tries again.
    }
  }

  /** `write` runs no user's code. */
  #extend<R>(count: number, write: (span: Span) => R): { span: Span; result: R } {
    return this.#exclusively(() => {
      const span = { start: this.#core.length, count };
      this.#reserve(span.start + count, false);
      this.#setLength(span.start + count, true);
      return { span, result: write(span) };
    });
  }

  #pushWithMiss(bringPage: (index: number) => number): number {
    const { schedule } = this.#core;
    schedule.admit(true);
    const index = schedule.length;
    this.#reserve(index + 1, true);
    const offset = bringPage(index);
    schedule.setLength(index + 1);
    return offset;
  }

  #pushNatively(value: T): number {
    const core = this.#core;
    this.checkResizable();
    const bytes = allocateBytes(core.elementBytes);
    storerOf(core.codec)(viewOf(bytes), atOffset, 0, value);
    core.schedule.admit(true);
    this.#reserve(core.length + 1, true);
    const { span } = this.#extend(1, (added) => {
      try {
        core.addon.store(core.handle, added.start, 0, bytes, true);
      } catch (error) {
        throw notWritten(added, error as Error);
      }
    });
    return span.start + 1;
  }

  #shrink(length: number): void {
    const core = this.#core;
    const { addon, handle, schedule } = core;
    if (core.shared) {
      const message = `A shared array only grows, and this one has ${core.length} elements`;
      throw codedError('ERR_VMA_UNSUPPORTED', message);
    }
    if (core.lentViews.isInUse) {
      throw codedError('ERR_VMA_BUSY', "The array can't shrink while a view of it is lent");
    }
    if (!schedule.queue.isEmpty) {
      throw codedError('ERR_VMA_BUSY', "The array can't shrink from an async call's callback");
    }
    const removed = { start: length, count: schedule.length - length };
    schedule.guards.admitWrite(removed);
    this.#reserve(schedule.length, true);
    addon.fill(handle, removed.start, removed.count, allocateBytes(core.elementBytes));
    schedule.setLength(length);
    // A save may have yet to read the removed range.
    if (core.snapshots.isInUse) core.snapshots.whenUnused(() => this.#trim(false));
    else this.#trim(true);
  }

  #trim(waits: boolean): void {
    const { addon, handle, schedule } = this.#core;
    if (schedule.isClosed) return;
    schedule.setLength(schedule.length, 0);
    addon.trim(handle, schedule.length, waits);
  }

  #reserve(length: number, waits: boolean): void {
    const { addon, handle, schedule, maxLength, elementBytes } = this.#core;
    if (length <= schedule.capacity) return;
    if (length > maxLength) {
      throw outOfRange('the new length', `at most ${maxLength}, the array's maxLength,`, length);
    }
    if (length > longestOf(maxLength, elementBytes)) {
      throw codedError('ERR_VMA_OUT_OF_MEMORY', `No cards have room for ${length} elements`);
    }
    schedule.setLength(schedule.length, addon.reserve(handle, length, waits));
  }

  #setLength(length: number, withNextWrite: boolean): void {
    const { addon, handle, schedule, shared } = this.#core;
    if (shared) addon.setSharedLength(handle, length, withNextWrite);
    else schedule.setLength(length);
  }

  #exclusively<R>(work: () => R): R {
    const { addon, handle, shared } = this.#core;
    if (!shared) return work();
    let result: R | undefined;
    addon.whileAppending(handle, () => (result = work()));
    return result as R;
  }
}

function refuseSeveral(): never {
  throw codedError('ERR_VMA_INVALID_ARG', 'push takes one element: give several to append');
}

function notWritten({ start, count }: Span, cause: Error): Error {
  const { code } = cause as CodedError;
  if (code !== 'ERR_VMA_DEVICE' && code !== 'ERR_VMA_OUT_OF_MEMORY') return cause;
  const range = `Elements ${start} to ${start + count - 1}`;
  return codedError(code, `${range} were added, but may be zeros: ${cause.message}`, { cause });
}
