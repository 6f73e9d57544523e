// One pass finds each segment's best. Mostly that gives a bar which few elements clear, and a second
// pass over the segments that can hold them is all it takes. For a large k, or where the best lie
// close together, a radix selection finds the bar: see top_k.cl. Scratch memory is 24 bytes for each
// element that may clear it.
import type { ArrayCore } from '../../array/core';
import { checkBoolean, checkInteger, checkOptions } from '../../checks';
import { viewOf } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import { Heap } from '../../util/heap';
import { withoutNulls } from '../../job/conditions/predicate';
import type { Ranked } from '../../job/conditions/types';
import { ANY_SCALAR, chooseNullableField, type ScalarField, valueAt } from '../../job/fields';
import type { HostLoop } from '../../job/host-loop';
import type { Output } from '../../job/job';
import {
  kernelStruct,
  lastRankOf,
  Ranking,
  rankingOf,
  uint,
  ulong,
  ulongAt,
} from '../../job/kernel-types';
import notesKernels from '../../job/kernels/notes.cl';
import {
  AGGREGATE_KEYS,
  type AnyAggregate,
  MAX_RESULTS,
  mergeSorted,
  predicateOf,
  Query,
} from '../../job/query';
import type { Selection, Sweep } from '../../job/sweep';
import {
  beats,
  BEST_MATCH_SOURCE,
  orderOf,
  RANKED_BYTES,
  rankedAt,
  type RankedScalar,
} from '../extreme/ranked';
import kernels from './top_k.cl';

export interface Wanted {
  k: number;
  largest: boolean;
  /** The elements that may clear the bar, at least k. */
  room: number;
}

const HISTOGRAM_BYTES = 256 * u64.size;

const Place = kernelStruct('Place', { rank: u64, index: u64 });
const Digit = kernelStruct('Digit', { of_index: u32, shift: u32 });
const Search = kernelStruct('Search', {
  /** Kernels count these in 32 bits. */
  notes: u64,
  floor: Place,
  /** The worst that is still wanted. */
  bar: Place,
  below_floor: u64,
  is_settled: u32,
});

/** Its answer has the best matches, in order. */
export const ranking = new Query<Wanted, RankedScalar[]>({
  name: 'topK',
  ranks: true,
  source: [
    ...BEST_MATCH_SOURCE,
    ...[Place, Digit, Search].map((it) => it.declaration),
    notesKernels,
    kernels,
  ],
  examples: [wanted(1, true), { k: 20, largest: false, room: 21 }],
  onCard: rankOnCard,
  onHost: rankOnHost,
});

export async function topK<T, V>(
  core: ArrayCore<T>,
  givenK: unknown,
  given: (AnyAggregate & { smallest?: boolean }) | undefined,
): Promise<Ranked<V>[]> {
  const k = checkInteger('k', givenK, 0, MAX_RESULTS);
  const options = checkOptions('options', given, [...AGGREGATE_KEYS, 'smallest']);
  const field = chooseNullableField(core.codec, 'field', options.field, ANY_SCALAR);
  const largest = !checkBoolean('smallest', options.smallest, false);
  const predicate = withoutNulls(predicateOf(core, options), field);
  const lists = await ranking.ask(core, options, { predicate, field }, wanted(k, largest));
  return mergeSorted(lists, orderOf(largest), k) as Ranked<V>[];
}

export function wanted(k: number, largest: boolean): Wanted {
  return { k, largest, room: k + Math.min(k, 2 ** 12) + (k >> 3) + 1024 };
}

export function rankOnHost(
  { range, field }: Selection,
  { k, largest }: Wanted,
): HostLoop<RankedScalar[]> {
  const comesBefore = orderOf(largest);
  const worstFirst = new Heap<RankedScalar>((a, b) => comesBefore(b, a));
  return {
    visit(view, offset, index) {
      const value = valueAt(field as ScalarField, view, offset);
      if (Number.isNaN(value)) return;
      if (worstFirst.size === k) {
        // Indices ascend, so a value that only equals the worst stays out.
        const worst = worstFirst.first;
        if (!worst || !beats(value, worst.value, largest)) return;
        worstFirst.delete(worst);
      }
      worstFirst.add({ index, value });
    },
    answer: () =>
      worstFirst
        .toArray()
        .sort((a, b) => (comesBefore(a, b) ? -1 : 1))
        .map(({ index, value }) => ({ index: range.shard.arrayIndexOf(index), value })),
  };
}

export function rankOnCard(sweep: Sweep, { k, largest, ...most }: Wanted): () => RankedScalar[] {
  if (k === 0) return () => [];
  const { commands, program, selection, segments } = sweep;
  const field = selection.field as ScalarField;
  const room = Math.min(most.room, selection.range.count);
  const worstRank = lastRankOf(field) - BigInt(field.kind === 'float'); // The last is NaN's.
  const bar = { rank: worstRank, index: BigInt.asUintN(64, -1n) };
  const start = { notes: 0n, floor: { rank: 0n, index: 0n }, bar, below_floor: 0n, is_settled: 0 };
  const order = Ranking.pack(rankingOf(field, largest, 'last'));

  const bests = commands.scratch(segments * RANKED_BYTES);
  const notes = commands.scratch(room * RANKED_BYTES);
  sweep.launch('best_match', order, bests);
  const search = commands.scratchWith(Search.pack(start));

  const attempts: { counter: Uint8Array; output: Output }[] = [];
  function noteContenders(): Uint8Array {
    sweep.launch('note_contenders', order, bests, search, notes, uint(room));
    const counter = commands.download(search, u64.size);
    const output = commands.downloadCounted(notes, {
      counter,
      most: room,
      unitBytes: RANKED_BYTES,
    });
    commands.add({ kind: 'sortRanked', output: output.number, recordBytes: RANKED_BYTES });
    attempts.push({ counter, output });
    return counter;
  }

  if (k <= segments) {
    const args = [bests, uint(segments), uint(k), ulong(worstRank), search];
    commands.launchItems(program, 'find_bar', Math.min(2 * k, segments), args);
    commands.continueIf(noteContenders(), room + 1);
    commands.upload(ulong(0), search);
  }
  if (room < selection.range.count) {
    const histogram = commands.scratch(HISTOGRAM_BYTES);
    for (const digit of digitsOf(sweep)) {
      commands.zero(histogram, HISTOGRAM_BYTES);
      sweep.launch('count_digits', order, bests, search, digit, histogram);
      commands.launch(program, 'narrow_search', 1, [histogram, digit, uint(k), uint(room), search]);
    }
  }
  noteContenders();

  return () => {
    const [first, second] = attempts;
    const { bytes } = (ulongAt(viewOf(first.counter), 0) > room && second ? second : first).output;
    const view = viewOf(bytes);
    const length = Math.min(k, bytes.length / RANKED_BYTES);
    const best = new Array<RankedScalar>(length);
    for (let n = 0; n < length; n++) best[n] = rankedAt(selection, view, n * RANKED_BYTES);
    return best;
  };
}

/** The bytes of the rank and then those of the index, each from the highest down. */
function digitsOf({ selection: { range, field } }: Sweep): Uint8Array[] {
  const indexBytes = Math.ceil((range.start + range.count).toString(16).length / 2);
  return [(field as ScalarField).native.bytes, indexBytes].flatMap((length, of_index) =>
    Array.from({ length }, (_, n) => Digit.pack({ of_index, shift: 8 * (length - 1 - n) })),
  );
}
