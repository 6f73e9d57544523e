import type { Span } from '../../checks';

/**
 * A set of spans that finds those which overlap another, without looking at all.
 *
 * Spans are grouped by their length, rounded up to a power of two. Each group divides the indices
 * into cells of that length, and files a span under the cell in which it starts.
 */
export class SpanIndex<S extends Span> {
  readonly #groups = new Map<number, Map<number, Set<S>>>();

  add(span: S): void {
    const width = cellWidthFor(span);
    const cells = this.#groups.get(width) ?? new Map<number, Set<S>>();
    const cell = Math.floor(span.start / width);
    cells.set(cell, (cells.get(cell) ?? new Set<S>()).add(span));
    this.#groups.set(width, cells);
  }

  delete(span: S): void {
    const width = cellWidthFor(span);
    const cells = this.#groups.get(width);
    const cell = Math.floor(span.start / width);
    const spans = cells?.get(cell);
    if (!cells || !spans?.delete(span)) return;
    if (spans.size === 0) cells.delete(cell);
    if (cells.size === 0) this.#groups.delete(width);
  }

  /** `visit` may delete the span that it is given. */
  forEachOverlapping(other: Span, visit: (span: S) => void): void {
    for (const [width, cells] of this.#groups) {
      const visitCell = (spans: Set<S> | undefined): void =>
        spans?.forEach((span) => overlap(span, other) && visit(span));
      const first = Math.floor(other.start / width) - 1;
      const last = Math.floor((other.start + other.count) / width);
      if (last - first > cells.size) cells.forEach(visitCell);
      else for (let cell = first; cell <= last; cell++) visitCell(cells.get(cell));
    }
  }
}

export function overlap(a: Span, b: Span): boolean {
  return Math.max(a.start, b.start) < Math.min(a.start + a.count, b.start + b.count);
}

function cellWidthFor({ count }: Span): number {
  return 2 ** Math.ceil(Math.log2(Math.max(count, 1)));
}
