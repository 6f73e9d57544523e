// A few matches take one pass over the range. More take a second pass over the segments that have
// them, and 8 bytes of scratch memory each. With a limit, the first pass ends soon after it is met.
import type { ArrayCore } from '../../array/core';
import type { Cancel, Range } from '../../array/options';
import { checkInteger, checkOptions, type Span } from '../../checks';
import { viewOf } from '../../codec/memory';
import { u64 } from '../../codec/scalars';
import { codedError } from '../../errors';
import { COMPACTION_SOURCE, Numbering } from '../../job/compaction';
import { compileWhere } from '../../job/conditions/compile';
import { kernelStruct, uint, ulong, ulongAt } from '../../job/kernel-types';
import groupReduce from '../../job/kernels/group_reduce.cl';
import notesKernels from '../../job/kernels/notes.cl';
import { MAX_RESULTS, mergeSorted, Query, QUERY_KEYS } from '../../job/query';
import type { Shard } from '../../job/shards';
import type { Sweep } from '../../job/sweep';
import kernels from './find.cl';

interface Wanted {
  limit: number;
  /** More matches than the limit are then an error. */
  refusesMore: boolean;
}

/** Up to this many matches are noted while they are counted. */
const FEW_MATCHES = 256;
/** A search with a limit reads this much first, and then four times as much at each step. */
const FIRST_STEP_BYTES = 64 * 2 ** 20;

/** `total` has the matches of the steps that have been added up. Kernels count `notes` in 32 bits. */
const Found = kernelStruct('Found', { total: u64, notes: u64 });
const NOTES_OFFSET = Found.codec.offsetOf('notes');

/** Its answer has ascending indices, or is undefined where it refuses. */
export const finding = new Query<Wanted, number[] | undefined>({
  name: 'find',
  source: [Found.declaration, groupReduce, notesKernels, ...COMPACTION_SOURCE, kernels],
  examples: [{ limit: 2000, refusesMore: false }],

  onCard(sweep, { limit, refusesMore }) {
    const { commands } = sweep;
    const numbering = new Numbering(sweep);
    const foundBytes = Found.codec.size + FEW_MATCHES * u64.size;
    const found = commands.scratch(foundBytes);
    commands.zero(found, Found.codec.size);
    const steps = stepsOf(sweep, refusesMore);
    const enough = ulong(limit + Number(refusesMore));
    steps.forEach((step, n) => {
      if (n > 0) numbering.addUp(steps[n - 1], found);
      sweep.launchSome(step, 'count_and_note', numbering.counts, found, uint(FEW_MATCHES), enough);
    });
    const noted = commands.download(found, foundBytes);

    commands.continueIf(noted.subarray(NOTES_OFFSET), FEW_MATCHES + 1);
    numbering.addUp(steps[steps.length - 1], found);
    const counter = commands.download(found, u64.size);
    if (refusesMore) commands.continueIf(counter, 0, limit);
    const size = { counter, most: limit, unitBytes: u64.size };
    const list = commands.countedScratch(size);
    sweep.launch('list_matches', numbering.starts, ulong(limit), list);
    const listed = commands.downloadCounted(list, size);

    return () => {
      const { shard } = sweep.selection.range;
      const notes = ulongAt(viewOf(noted), NOTES_OFFSET);
      if (notes > FEW_MATCHES) {
        const isRefused = refusesMore && ulongAt(viewOf(counter), 0) > limit;
        return isRefused ? undefined : indicesIn(listed.bytes, shard);
      }
      const few = noted.subarray(Found.codec.size, Found.codec.size + notes * u64.size);
      return indicesIn(few, shard)
        .sort((a, b) => a - b)
        .slice(0, limit);
    };
  },

  onHost({ range }, { limit, refusesMore }) {
    const indices: number[] = [];
    const isSatisfied = (): boolean => indices.length >= limit + Number(refusesMore);
    return {
      visit: (_view, _offset, index) =>
        isSatisfied() || indices.push(range.shard.arrayIndexOf(index)),
      isSatisfied,
      answer: () => (indices.length > limit ? undefined : indices),
    };
  },
});

export async function find<T>(
  core: ArrayCore<T>,
  where: unknown,
  given: (Range & Cancel & { limit?: number }) | undefined,
): Promise<number[]> {
  const options = checkOptions('options', given, [...QUERY_KEYS, 'limit']);
  const { limit = Infinity } = options;
  if (limit !== Infinity) checkInteger('limit', limit, 0, Number.MAX_SAFE_INTEGER);
  const predicate = compileWhere(core.codec, where);
  const wanted = { limit: Math.min(limit, MAX_RESULTS), refusesMore: limit > MAX_RESULTS };
  const lists = await finding.ask(core, options, { predicate }, wanted);

  const total = lists.reduce((sum, list) => sum + (list?.length ?? Infinity), 0);
  if (wanted.refusesMore && total > MAX_RESULTS) {
    const message = `More than ${MAX_RESULTS} elements match: give find a limit, or use filter`;
    throw codedError('ERR_VMA_OUT_OF_RANGE', message);
  }
  return mergeSorted(lists as number[][], (a, b) => a < b, wanted.limit);
}

/** Runs of segments. Each is read only if those before it have too few matches. */
function stepsOf({ segments, segmentLength, selection }: Sweep, readsAll: boolean): Span[] {
  const segmentBytes = segmentLength * selection.range.shard.elementBytes;
  const steps: Span[] = [];
  let length = readsAll ? segments : Math.ceil(FIRST_STEP_BYTES / segmentBytes);
  for (let start = 0; start < segments; start += length, length *= 4) {
    steps.push({ start, count: Math.min(length, segments - start) });
  }
  return steps;
}

function indicesIn(bytes: Uint8Array, shard: Shard): number[] {
  const view = viewOf(bytes);
  const indices = new Array<number>(bytes.length / u64.size);
  for (let n = 0; n < indices.length; n++) {
    indices[n] = shard.arrayIndexOf(ulongAt(view, n * u64.size));
  }
  return indices;
}
