// A private copy of a range, lent to a user's code: what `mappedReadWrite` and `chunks` hand out.
import { checkChoice, checkRange, type Span } from '../../checks';
import { type Records, revocableRecords } from '../../codec/records';
import type { Done, Ticket } from '../../native';
import type { SharedLoan } from './buffer-pool';
import { type Call, runCall } from '../schedule/call';
import { Task } from '../schedule/task';
import type { ArrayCore } from '../core';
import type { CopiedRange } from '../schedule/range-guards';

export interface MapOptions {
  /**
   * 'read' skips the write-back. 'overwrite' skips the fetch: the view starts zeroed and replaces
   * the whole range.
   */
  mode?: 'readwrite' | 'read' | 'overwrite';
}

export type Mode = Required<MapOptions>['mode'];

export function checkMode(mode: unknown, fallback: Mode): Mode {
  if (mode === undefined) return fallback;
  return checkChoice('mode', mode, ['readwrite', 'read', 'overwrite']);
}

export class View<T> {
  readonly span: Span;
  readonly #core: ArrayCore<T>;
  readonly #mode: Mode;
  #loan: SharedLoan | undefined;
  #range: CopiedRange | undefined;
  #revoke: (() => void) | undefined;

  constructor(core: ArrayCore<T>, span: Span, mode: Mode) {
    this.span = span;
    this.#core = core;
    this.#mode = mode;
  }

  /** Whether it has the range's bytes, or will have when its fetch ends. */
  get isFresh(): boolean {
    return this.#mode === 'overwrite' || this.#range?.isStale === false;
  }

  fetch(): void;
  fetch(done: Done): Ticket;
  fetch(done?: Done): Ticket | undefined {
    const { addon, handle, schedule } = this.#core;
    this.#releaseRange();
    this.#checkSpan();
    this.#range = schedule.guards.watch(this.span);
    return addon.read(handle, this.span.start, this.#bytes(), done);
  }

  /** From now until the write-back, other writes to the range are refused. */
  open(): Records<T> {
    const { codec, schedule } = this.#core;
    this.#releaseRange();
    this.#checkSpan();
    if (this.#mode !== 'read') this.#range = schedule.guards.guard(this.span);
    if (this.#mode === 'overwrite') this.#bytes().fill(0);
    const why = 'This view has ended: it lives only for its visit, or until the next chunk';
    const { records, revoke } = revocableRecords(codec, this.#bytes(), why);
    this.#revoke = revoke;
    this.#core.lentViews.begin();
    return records;
  }

  writeBack(): void {
    this.#takeBack();
    if (this.#mode === 'read') return;
    for (const call of this.#fillingCalls()) Task.start(call.untilDone()).finish();
    this.#core.schedule.admit(true);
    this.#send();
  }

  async writeBackAsync(): Promise<void> {
    this.#takeBack();
    if (this.#mode === 'read') return;
    const fillingCalls = this.#fillingCalls();
    const send = (done: Done): Ticket => this.#send(done) as Ticket;
    const options = { array: this.#core.schedule, effect: 'writes', isPart: true } as const;
    await runCall({ ...options, writesOnly: this.span }, function* (call) {
      for (const filling of fillingCalls) yield* filling.untilDone();
      return call.submit(send).toPromise();
    });
  }

  /** Call it when no transfer uses the view any more. */
  release(): void {
    this.#takeBack();
    this.#releaseRange();
    this.#loan?.release();
    this.#loan = undefined;
  }

  /** The array may have shrunk since the view was asked for. */
  #checkSpan(): void {
    checkRange(this.span, this.#core.length);
  }

  #takeBack(): void {
    if (!this.#revoke) return;
    this.#revoke();
    this.#revoke = undefined;
    this.#core.lentViews.end();
  }

  /** The async reads into the view that were not awaited. The write-back must have their bytes. */
  #fillingCalls(): Call[] {
    return [...(this.#loan?.fillingCalls ?? [])].filter((call) => call.isEarlier);
  }

  #send(done?: Done): Ticket | undefined {
    const { addon, handle, schedule } = this.#core;
    this.#releaseRange();
    schedule.guards.admitWrite(this.span);
    return addon.write(handle, this.span.start, this.#bytes(), done);
  }

  #bytes(): Uint8Array {
    const { pool, elementBytes } = this.#core;
    return (this.#loan ??= pool.takeShared(this.span.count * elementBytes)).bytes;
  }

  #releaseRange(): void {
    if (this.#range) this.#core.schedule.guards.release(this.#range);
    this.#range = undefined;
  }
}
