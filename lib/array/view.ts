// A private copy of a range, lent to a user's code: what `mappedReadWrite` and `chunks` hand out.
import { checkChoice, type Span } from '../checks';
import { type Records, revocableRecords } from '../codec/records';
import type { Done, Ticket } from '../native';
import type { Loan } from './buffer-pool';
import { runOperation } from './calls';
import type { ArrayCore } from './core';
import type { Window } from './windows';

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
  #loan: Loan | undefined;
  #window: Window | undefined;
  #revoke: (() => void) | undefined;

  constructor(core: ArrayCore<T>, span: Span, mode: Mode) {
    this.span = span;
    this.#core = core;
    this.#mode = mode;
  }

  /** Whether it has the range's bytes, or will have when its fetch ends. */
  get isFresh(): boolean {
    return this.#mode === 'overwrite' || this.#window?.isStale === false;
  }

  fetch(): void;
  fetch(done: Done): Ticket;
  fetch(done?: Done): Ticket | undefined {
    const { addon, handle, order } = this.#core;
    this.#closeWindow();
    this.#window = order.windows.watch(this.span);
    return addon.read(handle, this.span.start, this.#bytes(), done);
  }

  /** From now until the write-back, other writes to the range are refused. */
  open(): Records<T> {
    const { codec, order } = this.#core;
    this.#closeWindow();
    if (this.#mode !== 'read') this.#window = order.windows.guard(this.span);
    if (this.#mode === 'overwrite') this.#bytes().fill(0);
    const why = 'This view has ended: it lives only for its visit, or until the next chunk';
    const { records, revoke } = revocableRecords(codec, this.#bytes(), why);
    this.#revoke = revoke;
    return records;
  }

  writeBack(): void {
    this.#revoke?.();
    if (this.#mode === 'read') return;
    this.#core.order.admit(true);
    this.#send();
  }

  async writeBackAsync(): Promise<void> {
    this.#revoke?.();
    if (this.#mode === 'read') return;
    await runOperation({ writes: this.#core.order }, (done) => this.#send(done));
  }

  /** Call it when no transfer uses the view any more. */
  release(): void {
    this.#revoke?.();
    this.#closeWindow();
    this.#loan?.release();
    this.#loan = undefined;
  }

  #send(done?: Done): Ticket | undefined {
    const { addon, handle, order } = this.#core;
    this.#closeWindow();
    order.windows.admitWrite(this.span);
    return addon.write(handle, this.span.start, this.#bytes(), done);
  }

  #bytes(): Uint8Array {
    const { pool, elementBytes } = this.#core;
    return (this.#loan ??= pool.takeShared(this.span.count * elementBytes)).bytes;
  }

  #closeWindow(): void {
    if (this.#window) this.#core.order.windows.close(this.#window);
    this.#window = undefined;
  }
}
