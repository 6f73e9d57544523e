// CUB's times, from the CUDA program in this folder.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Card } from 'virtual-multi-array';
import { type Reference, referenceProgram } from '../harness/reference';

export type CubWork = 'reduce' | 'scan' | 'select' | 'sort' | 'naive';
export type CubJob = `${CubWork}:${number}`;

/** In milliseconds: the kernels alone, and from the call to the end of the wait. */
type Times = Record<'device' | 'wall', number>;

export class Cub {
  readonly #times: Record<CubJob, Times> = {};
  readonly #missing: string | undefined;

  /** Runs all the jobs now, in one process. */
  constructor(card: Card, jobs: readonly CubJob[]) {
    const program = referenceProgram('vma-cub');
    if (!card.vendor.includes('NVIDIA')) {
      this.#missing = "CUB runs only on NVIDIA's cards";
    } else if (!existsSync(program)) {
      this.#missing = 'the CUB program is missing; in a checkout, `npm run build:cub` builds it';
    } else {
      const json = execFileSync(program, [card.name, ...jobs], { encoding: 'utf8', stdio: 'pipe' });
      this.#times = JSON.parse(json) as Record<CubJob, Times>;
    }
  }

  millis(work: CubWork, length: number, clock: keyof Times = 'device'): Reference {
    const name = `CUB's ${work}`;
    if (this.#missing) return { name, missing: this.#missing };
    return { name, value: this.#times[`${work}:${length}`][clock] };
  }

  /** In GB/s of input. */
  rate(work: CubWork, length: number): Reference {
    const time = this.millis(work, length);
    return 'value' in time ? { ...time, value: (4 * length) / time.value / 1e6 } : time;
  }
}
