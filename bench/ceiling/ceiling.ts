// The driver's own limits, from the raw-OpenCL program in this folder.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Card } from 'virtual-multi-array';
import { type Reference, referenceProgram } from '../harness/reference';
import { formatBytes, KiB } from '../internals';

const RATE_NAMES = {
  pinnedRead: 'raw pinned read',
  pinnedWrite: 'raw pinned write',
  pinnedBothWays: 'raw two-way rate',
  pageableRead: 'raw pageable read',
  pageableWrite: 'raw pageable write',
  readThenWrite: 'raw read, then write',
  deviceCopy: 'raw device copy',
};

/** These page sizes are all timed in the program's first run, because starting it is slow. */
const USUAL_PAGE_BYTES = [8, 64, 512, 4 * KiB, 16 * KiB, 32 * KiB, 128 * KiB, 512 * KiB];

type Rate = keyof typeof RATE_NAMES;
type Figures = Record<Rate, number> & { pageReadMicros: Record<number, number | undefined> };
type BatchFigures = Record<number, { gather: number; scatter: number }>;

interface Sizes {
  bulkBytes: number;
  stepBytes: number;
  copyBytes: number;
  tableBytes: number;
}

export class Ceiling {
  /** The sizes of the program's transfers. The rows beside them use the same. */
  readonly sizes: Sizes;
  readonly #card: Card;
  readonly #program = referenceProgram('vma-ceiling');
  #figures: Figures | undefined;
  #batches: BatchFigures | undefined;

  constructor(card: Card, sizes: Sizes) {
    this.sizes = sizes;
    this.#card = card;
  }

  /** In GB/s. The two-way rate counts both directions, the device copy bytes read plus written. */
  rate(rate: Rate): Reference {
    return this.#reference(RATE_NAMES[rate], () => this.#usualFigures()[rate] / 1e9);
  }

  /** One blocking read into pinned memory, in µs. */
  pageRead(bytes: number): Reference {
    return this.#reference(`raw read of ${formatBytes(bytes)}`, () => {
      const { pageReadMicros } = this.#usualFigures();
      return (pageReadMicros[bytes] ??= this.#measure([bytes]).pageReadMicros[bytes] ?? NaN);
    });
  }

  /** One batch of random 64 B rows, in µs. The first call times all of `sizes`. */
  batch(direction: 'gather' | 'scatter', rows: number, sizes: readonly number[]): Reference {
    return this.#reference(`raw ${direction}`, () => {
      const args = [['--table-bytes', this.sizes.tableBytes], ...sizes.map((it) => ['--rows', it])];
      this.#batches ??= this.#run(args) as BatchFigures;
      return this.#batches[rows][direction];
    });
  }

  #reference(name: string, measure: () => number): Reference {
    if (this.#card.kind === 'host') return { name, missing: 'the host card has no OpenCL ceiling' };
    if (!existsSync(this.#program)) {
      const missing =
        'the ceiling program is missing; in a checkout, `npm run build:ceiling` builds it';
      return { name, missing };
    }
    return { name, value: measure() };
  }

  #usualFigures(): Figures {
    return (this.#figures ??= this.#measure(USUAL_PAGE_BYTES));
  }

  #measure(pageBytes: readonly number[]): Figures {
    const { bulkBytes, stepBytes, copyBytes } = this.sizes;
    return this.#run([
      ['--bytes', bulkBytes],
      ['--step-bytes', stepBytes],
      ['--copy-bytes', copyBytes],
      ...pageBytes.map((bytes) => ['--page-bytes', bytes]),
    ]) as Figures;
  }

  #run(options: (string | number)[][]): unknown {
    const args = ['--device', this.#card.name.trim(), ...options.flat().map(String)];
    return JSON.parse(execFileSync(this.#program, args, { encoding: 'utf8', stdio: 'pipe' }));
  }
}
