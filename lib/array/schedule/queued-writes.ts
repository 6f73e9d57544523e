// The writes that are waiting in one queue, and so which reads may go ahead of them.
import type { Span } from '../../checks';
import { overlap } from './span-index';

export type ElementSet = Span | ArrayLike<number | bigint>;

/** Looking up more indices than this would take longer than most waits. */
const MAX_INDICES = 2 ** 14;

/** What one call may write. It is anything, until the call says otherwise. */
export class Footprint {
  isKnown = false;
  readonly indices: number[] = [];
  readonly spans: Span[] = [];
}

export class QueuedWrites {
  #size = 0;
  #known = 0;
  /** How often each index comes up in the known footprints. */
  readonly #indices = new Map<number, number>();
  readonly #spans = new Set<Span>();

  get isEmpty(): boolean {
    return this.#size === 0;
  }

  add(): Footprint {
    this.#size++;
    return new Footprint();
  }

  delete(footprint: Footprint): void {
    this.#size--;
    this.forget(footprint);
  }

  /** From now on the call writes nothing but these, and those noted before. */
  note(footprint: Footprint, elements: number | ElementSet): void {
    if (!footprint.isKnown) this.#known++;
    footprint.isKnown = true;
    if (typeof elements === 'number') return this.#noteIndex(footprint, elements);
    if ('length' in elements && elements.length <= MAX_INDICES) {
      for (let n = 0; n < elements.length; n++) this.#noteIndex(footprint, Number(elements[n]));
      return;
    }
    const { start, count } = 'length' in elements ? { start: 0, count: Infinity } : elements;
    const span = { start, count };
    footprint.spans.push(span);
    this.#spans.add(span);
  }

  /** From now on the call may write anything. */
  forget(footprint: Footprint): void {
    if (!footprint.isKnown) return;
    footprint.isKnown = false;
    for (const span of footprint.spans.splice(0)) this.#spans.delete(span);
    const indices = footprint.indices.splice(0);
    if (--this.#known === 0) return this.#indices.clear();
    for (const index of indices) {
      const times = this.#indices.get(index) as number;
      if (times === 1) this.#indices.delete(index);
      else this.#indices.set(index, times - 1);
    }
  }

  /** Whether it is certain that none of the writes touches these elements. */
  leavesAlone(elements: number | ElementSet): boolean {
    if (this.#size === 0) return true;
    if (this.#known < this.#size) return false;
    if (typeof elements === 'number') return !this.#touchesIndex(elements);
    if (!('length' in elements)) return !this.#touchesSpan(elements);
    if (elements.length > MAX_INDICES) return false;
    for (let n = 0; n < elements.length; n++) {
      if (this.#touchesIndex(Number(elements[n]))) return false;
    }
    return true;
  }

  #noteIndex(footprint: Footprint, index: number): void {
    footprint.indices.push(index);
    this.#indices.set(index, (this.#indices.get(index) ?? 0) + 1);
  }

  #touchesIndex(index: number): boolean {
    if (this.#indices.has(index)) return true;
    return this.#spans.size > 0 && this.#meetsSpans({ start: index, count: 1 });
  }

  #touchesSpan(span: Span): boolean {
    const { start, count } = span;
    if (Math.min(count, this.#indices.size) > MAX_INDICES || this.#meetsSpans(span)) return true;
    if (count <= this.#indices.size) {
      for (let index = start; index < start + count; index++) {
        if (this.#indices.has(index)) return true;
      }
      return false;
    }
    for (const index of this.#indices.keys()) {
      if (index >= start && index < start + count) return true;
    }
    return false;
  }

  #meetsSpans(span: Span): boolean {
    for (const written of this.#spans) if (overlap(written, span)) return true;
    return false;
  }
}
