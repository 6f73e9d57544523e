// Lists the rows that meet a search's condition, so that only their vectors are read.
import { u32 } from '../../../codec/scalars';
import { uint, ulong } from '../../../job/kernel-types';
import { Query } from '../../../job/query';
import type { Sweep } from '../../../job/sweep';
import kernels from './matches.cl';

/** A search takes only its programs. The answer, ascending local indices, is for the self-test. */
export const listing = new Query<void, number[]>({
  name: "nearest's condition",
  source: [kernels],
  examples: [undefined],

  onCard(sweep) {
    const size = listBytesFor(sweep.selection.range.count);
    const list = sweep.commands.scratch(size);
    listMatches(sweep, list, 0);
    const words = new Uint32Array(sweep.commands.download(list, size).buffer);
    return () => [...words.slice(1, 1 + words[0]).sort()];
  },

  onHost() {
    const indices: number[] = [];
    return { visit: (_view, _offset, index) => indices.push(index), answer: () => indices };
  },
});

export function listBytesFor(rows: number): number {
  return (rows + 1) * u32.size;
}

/** The rows count from the local index `origin`. */
export function listMatches(sweep: Sweep, list: number, origin: number): void {
  sweep.commands.upload(uint(0), list);
  sweep.launch('list_rows', ulong(origin), list);
}
