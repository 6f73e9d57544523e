// The host's side of kernels/compact.cl.
import type { Span } from '../checks';
import { u32, u64 } from '../codec/scalars';
import type { DeviceBuffer } from '../native-job';
import { uint } from './kernel-types';
import compactKernels from './kernels/compact.cl';
import groupScan from './kernels/group_scan.cl';
import type { Sweep } from './sweep';

export const COMPACTION_SOURCE = ['#define Sum uint', groupScan, compactKernels];

/** The scratch buffers in which a sweep's matches get their numbers. */
export class Numbering {
  /** A u32 for each segment, which a counting kernel fills. */
  readonly counts: number;
  /** A u64 for each segment, and one more. */
  readonly starts: number;
  readonly startsBytes: number;
  readonly #sweep: Sweep;

  constructor(sweep: Sweep) {
    this.#sweep = sweep;
    this.startsBytes = (sweep.segments + 1) * u64.size;
    this.counts = sweep.commands.scratch(sweep.segments * u32.size);
    this.starts = sweep.commands.scratch(this.startsBytes);
  }

  addUp(segments: Span, total: number): void {
    addUpCounts(this.#sweep, { counts: this.counts, starts: this.starts, total }, segments);
  }
}

/** Segments are added up in order. The number of all matches so far goes to the start of `total`. */
export function addUpCounts(
  { commands, program }: Sweep,
  { counts, starts, total }: Record<'counts' | 'starts' | 'total', DeviceBuffer>,
  { start, count }: Span,
): void {
  const args = [counts, starts, uint(start), uint(start + count), total];
  commands.launch(program, 'add_up_counts', 1, args);
}
