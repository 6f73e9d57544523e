// The ranges of which this thread holds a private copy: mapped views, chunks that are fetched ahead,
// and elements that are being updated.
import type { Span } from '../../checks';
import { codedError } from '../../errors';
import { overlap, SpanIndex } from './span-index';

export interface CopiedRange extends Span {
  /** The copy will be written back, so any other write to the range would be lost. */
  readonly isGuarded: boolean;
  /** The range has been written since the copy was asked for. */
  isStale: boolean;
}

/** With more ranges than this, the lowest is not searched for again when one ends. */
const FEW_RANGES = 16;

export class RangeGuards {
  readonly #all = new Set<CopiedRange>();
  /** Mostly there is just one range, which then costs no indexing. The index has the others. */
  #newest: CopiedRange | undefined;
  readonly #index = new SpanIndex<CopiedRange>();
  readonly #onChange: () => void;
  #lowestIndex = Infinity;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** A write below this index can't concern any range. */
  get lowestIndex(): number {
    return this.#lowestIndex;
  }

  /** A write to the range will mark it as stale. */
  watch(span: Span): CopiedRange {
    return this.#add(span, false);
  }

  /** A write to the range will be refused. A second guard counts as a write, so this may throw. */
  guard(span: Span): CopiedRange {
    this.admitWrite(span);
    return this.#add(span, true);
  }

  release(range: CopiedRange): void {
    if (!this.#all.delete(range)) return;
    if (range === this.#newest) this.#newest = undefined;
    else this.#index.delete(range);
    if (this.#all.size > FEW_RANGES) return;
    this.#lowestIndex = Infinity;
    for (const { start } of this.#all) this.#lowestIndex = Math.min(this.#lowestIndex, start);
    this.#onChange();
  }

  /** Call it at the moment when a write takes its place in the order. */
  admitWrite(span: Span): void {
    if (span.start + span.count <= this.#lowestIndex) return;
    if (this.#newest && overlap(this.#newest, span)) this.#noteWrite(this.#newest);
    this.#index.forEachOverlapping(span, this.#noteWrite);
  }

  admitWrites(indices: Iterable<number | bigint>): void {
    if (this.#all.size === 0) return;
    for (const index of indices) this.admitWrite({ start: Number(index), count: 1 });
  }

  #add({ start, count }: Span, isGuarded: boolean): CopiedRange {
    const range = { start, count, isGuarded, isStale: false };
    if (this.#newest) this.#index.add(this.#newest);
    this.#newest = range;
    this.#all.add(range);
    this.#lowestIndex = Math.min(this.#lowestIndex, start);
    this.#onChange();
    return range;
  }

  readonly #noteWrite = (range: CopiedRange): void => {
    if (range.isGuarded) {
      const indices = `${range.start} to ${range.start + range.count - 1}`;
      const message = `Elements ${indices} are mapped or being updated: this write would be lost`;
      throw codedError('ERR_VMA_BUSY', message);
    }
    range.isStale = true;
    this.release(range);
  };
}
