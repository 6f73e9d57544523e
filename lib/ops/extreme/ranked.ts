// Elements by their rank, as kernels report them and as users get them.
import { u64 } from '../../codec/scalars';
import type { Ranked } from '../../job/conditions/types';
import type { ScalarField, ScalarValue } from '../../job/fields';
import { kernelStruct, ulongAt } from '../../job/kernel-types';
import groupReduce from '../../job/kernels/group_reduce.cl';
import type { Selection } from '../../job/sweep';
import bestKernel from './best.cl';

export type RankedScalar = Ranked<ScalarValue>;

/** `index` is local, and `bits` are the value's. */
export const KernelRanked = kernelStruct('Ranked', { rank: u64, index: u64, bits: u64 });
export const RANKED_BYTES = KernelRanked.codec.size;
export const BEST_MATCH_SOURCE = [KernelRanked.declaration, groupReduce, bestKernel];

export const INDEX_OFFSET = KernelRanked.codec.offsetOf('index');
const BITS_OFFSET = KernelRanked.codec.offsetOf('bits');

/** Reads one `KernelRanked`. */
export function rankedAt(
  { range, field }: Selection,
  view: DataView,
  offset: number,
): RankedScalar {
  return {
    index: range.shard.arrayIndexOf(ulongAt(view, offset + INDEX_OFFSET)),
    value: (field as ScalarField).codec.decode(view, offset + BITS_OFFSET),
  };
}

/** Whether a value is strictly better than another. NaN is better than any number. */
export function beats(value: ScalarValue, other: ScalarValue, largest: boolean): boolean {
  if (Number.isNaN(value)) return !Number.isNaN(other);
  return largest ? value > other : value < other;
}

/** The better value first, and among equals the lower index. */
export function orderOf(largest: boolean): (a: RankedScalar, b: RankedScalar) => boolean {
  return (a, b) =>
    beats(a.value, b.value, largest) || (!beats(b.value, a.value, largest) && a.index < b.index);
}
