// Gives one launch all of a card's slabs. OpenCL 1.2 has no pointers to buffers, so each slab is an
// argument of its own. A window is as many slabs as a program takes: see kernels/window.cl.
import { u32, u64 } from '../codec/scalars';
import type { KernelArgument } from '../native-job';
import { kernelStruct } from './kernel-types';
import windowKernels from './kernels/window.cl';
import { policyOf } from './policy';
import type { ShardRange } from './shards';

/** Each size is a program of its own, so there are few. */
const MEDIUM_WINDOW = 16;

/** Its first three members are local indices. */
export const Window = kernelStruct('Window', {
  /** Of the first slab's first element. */
  origin: u64,
  /** Of the elements to work on. */
  begin: u64,
  end: u64,
  slab_length: u32,
  element_bytes: u32,
});

export interface SlabWindow {
  /** The elements of the range that lie in these slabs. */
  readonly range: ShardRange;
  readonly firstSlab: number;
  /** What a kernel's WINDOW_PARAMETERS take. */
  readonly args: KernelArgument[];
}

/** The number of slabs for which to build a program that will work on this range. */
export function windowSizeFor({ shard, start, count }: ShardRange): number {
  const { slabsPerLaunch } = policyOf(shard.card);
  const slabs =
    Math.ceil((start + count) / shard.slabLength) - Math.floor(start / shard.slabLength);
  if (slabs <= 1) return 1;
  return slabs <= MEDIUM_WINDOW ? Math.min(MEDIUM_WINDOW, slabsPerLaunch) : slabsPerLaunch;
}

/** The text that a program needs for windows of this size. */
export function windowSource(size: number): string {
  const names = Array.from({ length: size }, (_, n) => `slab${n}`);
  return [
    Window.declaration,
    `#define SLABS ${size}`,
    `#define SLAB_PARAMETERS ${names.map((name) => `global uchar* ${name}`).join(', ')}`,
    `#define SLAB_ARGUMENTS ${names.join(', ')}`,
    `#define SLAB(n) ${choiceAmong(0, size)}`,
    windowKernels,
  ].join('\n');
}

/** Mostly there is just one. */
export function windowsOf({ shard, start, count }: ShardRange, size: number): SlabWindow[] {
  const { slabLength, elementBytes } = shard;
  const windows: SlabWindow[] = [];
  for (let begin = start; begin < start + count;) {
    const firstSlab = Math.floor(begin / slabLength);
    const end = Math.min((firstSlab + size) * slabLength, start + count);
    const args: KernelArgument[] = [];
    for (let slab = firstSlab; slab < firstSlab + size; slab++) {
      args.push(slab * slabLength < end ? shard.slab(slab) : null);
    }
    args.push(
      Window.pack({
        origin: BigInt(firstSlab * slabLength),
        begin: BigInt(begin),
        end: BigInt(end),
        slab_length: slabLength,
        element_bytes: elementBytes,
      }),
    );
    windows.push({ range: { shard, start: begin, count: end - begin }, firstSlab, args });
    begin = end;
  }
  return windows;
}

/** A C expression for slab `n`, by binary search among those from `first` up to `end`. */
function choiceAmong(first: number, end: number): string {
  if (end - first === 1) return `slab${first}`;
  const middle = (first + end) >> 1;
  return `((n) < ${middle} ? ${choiceAmong(first, middle)} : ${choiceAmong(middle, end)})`;
}
