// Reads the range once. Its scratch memory is 4 bytes for each segment.
import type { ArrayCore } from '../../array/core';
import type { Cancel, Range } from '../../array/options';
import { checkOptions } from '../../checks';
import { u32 } from '../../codec/scalars';
import { ACCEPT } from '../../job/conditions/predicate';
import groupReduce from '../../job/kernels/group_reduce.cl';
import { predicateOf, Query, QUERY_KEYS } from '../../job/query';
import kernels from './count.cl';

export const COUNT_SOURCE = [groupReduce, kernels];

export const counting = new Query<void, number>({
  name: 'count',
  source: COUNT_SOURCE,
  isLight: true,
  examples: [undefined],

  onCard(sweep) {
    const { predicate, range } = sweep.selection;
    if (predicate.first === ACCEPT) return () => range.count;
    const size = sweep.segments * u32.size;
    const bytes = sweep.commands.report(size, (counts) => sweep.launch('count_matches', counts));
    const counts = new Uint32Array(bytes.buffer);
    return () => totalOf(counts);
  },

  onHost({ predicate, range }) {
    if (predicate.first === ACCEPT) {
      return { visit() {}, isSatisfied: () => true, answer: () => range.count };
    }
    let count = 0;
    return { visit: () => count++, answer: () => count };
  },
});

export async function count<T>(
  core: ArrayCore<T>,
  where: unknown,
  given: (Range & Cancel) | undefined,
): Promise<number> {
  const options = checkOptions('options', given, QUERY_KEYS);
  const predicate = predicateOf(core, { where });
  return totalOf(await counting.ask(core, options, { predicate }));
}

export function totalOf(counts: ArrayLike<number>): number {
  let total = 0;
  for (let n = 0; n < counts.length; n++) total += counts[n];
  return total;
}
