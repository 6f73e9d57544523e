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

interface Sizes {
  bulkBytes: number;
  stepBytes: number;
  copyBytes: number;
}

export class Ceiling {
  /** The sizes of the program's transfers. The rows beside them use the same. */
  readonly sizes: Sizes;
  readonly #card: Card;
  readonly #program = referenceProgram('vma-ceiling');
  #figures: Figures | undefined;

  constructor(card: Card, sizes: Sizes) {
    this.sizes = sizes;
    this.#card = card;
  }

  /** In GB/s. The two-way rate counts both directions, the device copy bytes read plus written. */
  rate(rate: Rate): Reference {
    return this.#reference(RATE_NAMES[rate], (figures) => figures[rate] / 1e9);
  }

  /** One blocking read into pinned memory, in µs. */
  pageRead(bytes: number): Reference {
    return this.#reference(`raw read of ${formatBytes(bytes)}`, ({ pageReadMicros }) => {
      return (pageReadMicros[bytes] ??= this.#measure([bytes]).pageReadMicros[bytes] ?? NaN);
    });
  }

  #reference(name: string, pick: (figures: Figures) => number): Reference {
    if (this.#card.kind === 'host') return { name, missing: 'the host card has no OpenCL ceiling' };
    if (!existsSync(this.#program)) {
      const missing =
        'the ceiling program is missing; in a checkout, `npm run build:ceiling` builds it';
      return { name, missing };
    }
    this.#figures ??= this.#measure(USUAL_PAGE_BYTES);
    return { name, value: pick(this.#figures) };
  }

  #measure(pageBytes: readonly number[]): Figures {
    const { bulkBytes, stepBytes, copyBytes } = this.sizes;
    const args = [
      ['--device', this.#card.name.trim()],
      ['--bytes', bulkBytes],
      ['--step-bytes', stepBytes],
      ['--copy-bytes', copyBytes],
      ...pageBytes.map((bytes) => ['--page-bytes', bytes]),
    ];
    const json = execFileSync(this.#program, args.flat().map(String), {
      encoding: 'utf8',
      stdio: 'pipe',
    });
    return JSON.parse(json) as Figures;
  }
}
