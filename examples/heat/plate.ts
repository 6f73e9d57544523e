// Some rows of a square plate on one card, and Jacobi's step on them. The plate's top edge is hot in
// the middle, and the rest of its edge is cold.
import { type Card, f32, VirtualMultiArray } from 'virtual-multi-array';

export interface Problem {
  size: number;
  /** It is solved when no point changes by more than this in a step. */
  tolerance: number;
}

/** Finding the residual costs more than a step, so only some steps do it. */
export const STEPS_PER_CHECK = 20;

export function topEdge(size: number): Float32Array {
  return new Float32Array(size).fill(1, Math.floor(size / 4), Math.floor((3 * size) / 4));
}

/** The first and last rows are the plate's edge or a neighbour's ghost rows: no step changes them. */
export class Strip implements Disposable {
  now: VirtualMultiArray<number>;
  next: VirtualMultiArray<number>;
  readonly #change: VirtualMultiArray<number>;
  readonly #size: number;
  readonly rows: number;

  constructor(size: number, rows: number, hasTopEdge: boolean, card: Card) {
    const make = (): VirtualMultiArray<number> =>
      new VirtualMultiArray(f32, size * rows, { cards: [card] });
    [this.now, this.next, this.#change] = [make(), make(), make()];
    this.#size = size;
    this.rows = rows;
    if (hasTopEdge) for (const field of [this.now, this.next]) field.write(0, topEdge(size));
  }

  /** Works out `count` rows of `next`, from row `first` on. */
  relax(first: number, count: number): Promise<void> {
    const code = `
      const uint column = (uint)i % SIZE;
      const float around = (u(i - 1) + u(i + 1)) + (u(i - SIZE) + u(i + SIZE));
      x = column == 0 || column == SIZE - 1 ? 0 : 0.25f * around;`;
    return this.next.transform(code, {
      prelude: `#define SIZE ${this.#size}`,
      tables: { u: this.now },
      start: first * this.#size,
      count: count * this.#size,
    });
  }

  swap(): void {
    [this.now, this.next] = [this.next, this.now];
  }

  /** The largest change in the last step. */
  async residual(): Promise<number> {
    const inner = { start: this.#size, count: (this.rows - 2) * this.#size };
    const inputs = { a: this.now, b: this.next };
    await this.#change.transform('x = fabs(a - b);', { inputs, ...inner });
    return (await this.#change.max(inner))?.value ?? 0;
  }

  [Symbol.dispose](): void {
    for (const array of [this.now, this.next, this.#change]) array.close();
  }
}

/** Solves a strip that is the whole plate, and returns the number of steps. */
export async function solve(plate: Strip, tolerance: number): Promise<number> {
  for (let steps = STEPS_PER_CHECK; ; steps += STEPS_PER_CHECK) {
    // Calls take effect in the order made, so the card needn't wait for us between steps.
    const pending = Array.from({ length: STEPS_PER_CHECK }, () => {
      const relaxed = plate.relax(1, plate.rows - 2);
      plate.swap();
      return relaxed;
    });
    await Promise.all(pending);
    if ((await plate.residual()) <= tolerance) return steps;
  }
}
