// The ranges of which this thread holds a private copy: mapped views, and chunks fetched ahead.
import type { Span } from '../checks';
import { codedError } from '../errors';

export interface Window extends Span {
  /** The copy will be written back, so any other write to the range would be lost. */
  readonly isGuarded: boolean;
  /** The range has been written since the copy was asked for. */
  isStale: boolean;
}

export class Windows {
  readonly #open = new Set<Window>();
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** A write below this index can't concern any window. */
  get lowestIndex(): number {
    let lowest = Infinity;
    for (const { start } of this.#open) lowest = Math.min(lowest, start);
    return lowest;
  }

  watch(span: Span): Window {
    return this.#add(span, false);
  }

  /** Two copies that are both written back would undo each other, so this may throw. */
  guard(span: Span): Window {
    this.admitWrite(span);
    return this.#add(span, true);
  }

  close(window: Window): void {
    if (this.#open.delete(window)) this.#onChange();
  }

  /** Call it at the moment when a write takes its place in the order. */
  admitWrite({ start, count }: Span): void {
    for (const window of this.#open) {
      const end = Math.min(start + count, window.start + window.count);
      if (Math.max(start, window.start) < end) touch(window);
    }
  }

  admitWrites(indices: Iterable<number | bigint>): void {
    for (const window of this.#open) {
      const end = window.start + window.count;
      for (const index of indices) {
        if (index >= window.start && index < end) touch(window);
      }
    }
  }

  #add({ start, count }: Span, isGuarded: boolean): Window {
    const window = { start, count, isGuarded, isStale: false };
    this.#open.add(window);
    this.#onChange();
    return window;
  }
}

function touch(window: Window): void {
  if (window.isGuarded) {
    const range = `${window.start} to ${window.start + window.count - 1}`;
    const message = `Elements ${range} are mapped or being updated: this write would be lost`;
    throw codedError('ERR_VMA_BUSY', message);
  }
  window.isStale = true;
}
