// Brings the matches of a short range to the host, each with its index.
import { allocateBytes, bytesAt, viewOf } from '../../codec/memory';
import { u64 } from '../../codec/scalars';
import { COMPACTION_SOURCE, Numbering } from '../../job/compaction';
import type { HostLoop } from '../../job/host-loop';
import { ulong, ulongAt } from '../../job/kernel-types';
import { Query } from '../../job/query';
import type { Selection, Sweep } from '../../job/sweep';
import { COUNT_SOURCE } from '../count/count';
import kernels from './filter.cl';
import staging from './staging.cl';

export interface Matches {
  /** The array's, ascending. */
  indices: Float64Array;
  elements: Uint8Array;
}

/** Its program also serves a filter that stays on one card. */
export const gathering = new Query<void, Matches>({
  name: 'filter',
  source: [...COUNT_SOURCE, ...COMPACTION_SOURCE, staging, kernels],
  hasFastPaths: true,
  examples: [undefined],

  onCard(sweep) {
    const { commands } = sweep;
    const { shard, count: most } = sweep.selection.range;
    const { starts, total } = numberMatches(sweep);
    const indices = commands.scratch(most * u64.size);
    const elements = commands.scratch(most * shard.elementBytes);
    sweep.launch('list_matches', starts, ulong(most), indices);
    sweep.launch('copy_matches', starts, ulong(0), ulong(most), elements);

    const counter = commands.download(total, u64.size);
    const listed = commands.downloadCounted(indices, { counter, most, unitBytes: u64.size });
    const copied = commands.downloadCounted(elements, {
      counter,
      most,
      unitBytes: shard.elementBytes,
    });
    return () => {
      const view = viewOf(listed.bytes);
      const found = new Float64Array(listed.bytes.length / u64.size);
      for (let n = 0; n < found.length; n++)
        found[n] = shard.arrayIndexOf(ulongAt(view, n * u64.size));
      return { indices: found, elements: copied.bytes };
    };
  },

  onHost: pickOnHost,
});

export function pickOnHost({ range: { shard, count } }: Selection): HostLoop<Matches> {
  const size = shard.elementBytes;
  const indices = new Float64Array(count);
  const elements = allocateBytes(count * size);
  let found = 0;
  return {
    visit(view, offset, index) {
      indices[found] = shard.arrayIndexOf(index);
      elements.set(bytesAt(view, offset, size), size * found++);
    },
    answer: () => ({
      indices: indices.subarray(0, found),
      elements: elements.subarray(0, found * size),
    }),
  };
}

/** Counts the matches and numbers them. The buffer `total` gets their number, as a u64. */
export function numberMatches(sweep: Sweep): {
  starts: number;
  startsBytes: number;
  total: number;
} {
  const numbering = new Numbering(sweep);
  const total = sweep.commands.scratch(u64.size);
  sweep.launch('count_matches', numbering.counts);
  numbering.addUp({ start: 0, count: sweep.segments }, total);
  return { starts: numbering.starts, startsBytes: numbering.startsBytes, total };
}

/** Several shards' matches, in the order of their indices. They come a page's worth at a time. */
export function interleave(lists: readonly Matches[], elementBytes: number): Uint8Array {
  if (lists.length === 1) return lists[0].elements;
  const merged = allocateBytes(lists.reduce((size, { elements }) => size + elements.length, 0));
  const positions = lists.map(() => 0);
  for (let filled = 0; filled < merged.length;) {
    const heads = lists.map(({ indices }, n) => indices[positions[n]] ?? Infinity);
    const first = heads.indexOf(Math.min(...heads));
    const nextOfOthers = Math.min(...heads.with(first, Infinity));
    const { indices, elements } = lists[first];
    const start = positions[first];
    let end = start;
    while (end < indices.length && indices[end] < nextOfOthers) end++;
    merged.set(elements.subarray(start * elementBytes, end * elementBytes), filled);
    filled += (end - start) * elementBytes;
    positions[first] = end;
  }
  return merged;
}
