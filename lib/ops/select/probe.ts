// One look at a shard for select: see select.cl.
import { allocateBytes, bytesAt, joinBytes, viewOf } from '../../codec/memory';
import { u32, u64 } from '../../codec/scalars';
import { keyOf } from '../../job/conditions/keys';
import { keyOfField } from '../../job/fields';
import type { HostLoop } from '../../job/host-loop';
import { kernelStruct, Ranking, rankingOf, ulongAt } from '../../job/kernel-types';
import notesKernels from '../../job/kernels/notes.cl';
import { Query } from '../../job/query';
import type { ShardRange } from '../../job/shards';
import type { Selection, Sweep } from '../../job/sweep';
import { type Bound, orderOfPieces, piecesOf, placeOf } from './extract';
import { comparatorOf, type Order, type Place, placeReaderOf, reversesTies } from './order';
import kernels from './select.cl';

export interface Probe {
  /** Its value is the selection's field. */
  order: Order;
  /** The elements of interest come after the floor, and not after the ceiling. */
  floor?: Bound | undefined;
  ceiling?: Bound | undefined;
  /** One element is drawn from each 2^shift. The salt decides which. */
  shift: number;
  salt: number;
  /** The most notes. */
  room: number;
  takesWhole: boolean;
}

export interface Note extends Place {
  index: number;
  extract: Uint8Array;
}

export interface Findings {
  upToFloor: number;
  /** In order. Undefined if there are more than there is room for. */
  notes: Note[] | undefined;
}

const NOTE_BYTES = 3 * u64.size;
const LAST_RANK = BigInt.asUintN(64, -1n);
const NULL_BIT = 1n << 63n;

const Piece = kernelStruct('Piece', { offset: u32, bytes: u32 });
/** Among equal ranks, lower indices than `index` lie on one side of the bound. */
const KernelBound = kernelStruct('Bound', { rank: u64, index: u64 });
const KernelProbe = kernelStruct('Probe', {
  ranking: Ranking,
  floor: KernelBound,
  ceiling: KernelBound,
  value: Piece,
  validity: Piece,
  tie: Piece,
  has_floor: u32,
  has_ceiling: u32,
  is_tie_integer: u32,
  is_tie_signed: u32,
  reverses_ties: u32,
  shift: u32,
  salt: u32,
  room: u32,
  takes_whole: u32,
  extract_bytes: u32,
});

const ZEROS: Bound = { index: 100, extract: new Array(9).fill(0) };
const EXAMPLE = { shift: 0, salt: 0, room: 2 ** 16, takesWhole: false };

export const probing = new Query<Probe, Findings>({
  name: 'select',
  source: [...[Piece, KernelBound, KernelProbe].map((it) => it.declaration), notesKernels, kernels],
  examples: [
    { ...EXAMPLE, order: { descending: false }, floor: ZEROS, takesWhole: true },
    { ...EXAMPLE, order: { descending: true, validity: 0 }, ceiling: ZEROS, shift: 2 },
  ],
  onCard: probeOnCard,
  onHost: probeOnHost,
});

function probeOnCard(sweep: Sweep, probe: Probe): () => Findings {
  const { commands, selection } = sweep;
  const { shard } = selection.range;
  const order = orderFor(selection, probe);
  const room = Math.min(probe.room, selection.range.count);
  const size = extractBytesOf(selection, probe);
  const tieOf = (bound: Bound | undefined): Uint8Array => {
    const { offset, size } = orderOfPieces(order).tie ?? { offset: 0, size: 0 };
    return bound
      ? Uint8Array.from(bound.extract).subarray(offset, offset + size)
      : allocateBytes(size);
  };
  const ties = order.tie
    ? commands.scratchWith(joinBytes([probe.floor, probe.ceiling].map(tieOf)))
    : null;
  const counters = commands.scratchWith(allocateBytes(2 * u64.size));
  const notes = commands.scratch(room * NOTE_BYTES);
  const extracts = commands.scratch(room * size);
  const kernel = probe.shift > 0 && !probe.floor ? 'probe_drawn' : 'probe_all';
  sweep.launch(kernel, packProbe(selection, { ...probe, room }), ties, counters, notes, extracts);

  const counter = commands.download(counters, 2 * u64.size);
  const noted = commands.downloadCounted(notes, { counter, most: room, unitBytes: NOTE_BYTES });
  commands.add({ kind: 'sortRanked', output: noted.number, recordBytes: NOTE_BYTES });
  const copied = commands.downloadCounted(extracts, { counter, most: room, unitBytes: size });

  return () => {
    const [count, upToFloor] = [0, u64.size].map((at) => ulongAt(viewOf(counter), at));
    if (count > room) return { upToFloor, notes: undefined };
    const [view, extractView] = [viewOf(noted.bytes), viewOf(copied.bytes)];
    const placeAt = placeReaderOf(probe.takesWhole ? order : orderOfPieces(order));
    const found: Note[] = [];
    for (let at = 0; at < count * NOTE_BYTES; at += NOTE_BYTES) {
      const high = view.getUint32(at + 12, true) & 0x7fffffff; // Without the null bit.
      const index = shard.arrayIndexOf(view.getUint32(at + 8, true) + high * 2 ** 32);
      const start = view.getUint32(at + 16, true) * size;
      const { value, tie } = placeAt(extractView, start, index);
      found.push({ value, tie, index, extract: copied.bytes.subarray(start, start + size) });
    }
    const isInOrder = !order.tie && !reversesTies(order);
    return { upToFloor, notes: isInOrder ? found : found.sort(comparatorOf(order)) };
  };
}

function probeOnHost(selection: Selection, probe: Probe): HostLoop<Findings> {
  const { shard } = selection.range;
  const order = orderFor(selection, probe);
  const [placeAt, compare] = [placeReaderOf(order), comparatorOf(order)];
  const [floor, ceiling] = [probe.floor, probe.ceiling].map((it) => it && placeOf(order, it));
  const pieces = probe.takesWhole ? [{ offset: 0, bytes: shard.elementBytes }] : piecesOf(order);
  const isDrawn = drawingOf(probe);
  const notes: Note[] = [];
  let upToFloor = 0;
  return {
    visit(view, offset, local) {
      if (!floor && !isDrawn(local)) return;
      const index = shard.arrayIndexOf(local);
      const place = placeAt(view, offset, index);
      if (floor && compare(place, floor) <= 0) return void upToFloor++;
      if (notes.length > probe.room || (ceiling && compare(place, ceiling) > 0)) return;
      if (!isDrawn(local)) return;
      const extract = joinBytes(pieces.map((it) => bytesAt(view, offset + it.offset, it.bytes)));
      notes.push({ ...place, index, extract });
    },
    answer: () => ({
      upToFloor,
      notes: notes.length > probe.room ? undefined : notes.sort(compare),
    }),
  };
}

/** As `drawn_in` in select.cl. The returned function is quickest for ascending local indices. */
function drawingOf({ shift, salt }: Probe): (local: number) => boolean {
  if (shift === 0) return () => true;
  const cellLength = 2 ** shift;
  let [cell, drawn] = [-1, -1];
  return (local) => {
    if (Math.floor(local / cellLength) !== cell) {
      cell = Math.floor(local / cellLength);
      drawn = cell * cellLength + (scramble(cell + salt) % cellLength);
    }
    return local === drawn;
  };
}

function scramble(number: number): number {
  let bits = Math.imul(number, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

function orderFor({ field }: Selection, { order }: Probe): Order {
  return { ...order, value: field && keyOfField(field) };
}

function extractBytesOf(selection: Selection, probe: Probe): number {
  if (probe.takesWhole) return selection.range.shard.elementBytes;
  return piecesOf(orderFor(selection, probe)).reduce((size, { bytes }) => size + bytes, 0);
}

function packProbe(selection: Selection, probe: Probe): Uint8Array {
  const { range, field } = selection;
  const order = orderFor(selection, probe);
  const [value, validity, tie] = piecesOf(order);
  const ranking = field ? rankingOf(field, order.descending, 'last') : { flip: 0n, nan_rank: 0n };

  function boundOf(bound: Bound): { rank: bigint; index: bigint } {
    const { value } = placeOf(order, bound);
    const index = BigInt(
      localIndexFrom(range, reversesTies(order) ? bound.index : bound.index + 1),
    );
    if (value === null) return { rank: LAST_RANK, index: index | NULL_BIT };
    if (Number.isNaN(value)) return { rank: ranking.nan_rank, index };
    return { rank: field ? (keyOf(field, value) as bigint) ^ ranking.flip : 0n, index };
  }

  return KernelProbe.pack({
    ranking,
    floor: probe.floor ? boundOf(probe.floor) : { rank: 0n, index: 0n },
    ceiling: probe.ceiling ? boundOf(probe.ceiling) : { rank: LAST_RANK, index: 0n },
    value,
    validity,
    tie,
    has_floor: Number(probe.floor !== undefined),
    has_ceiling: Number(probe.ceiling !== undefined),
    is_tie_integer: Number(order.tie?.integer !== undefined),
    is_tie_signed: Number(order.tie?.integer?.[0] === 'i'),
    reverses_ties: Number(reversesTies(order)),
    shift: probe.shift,
    salt: probe.salt,
    room: probe.room,
    takes_whole: Number(probe.takesWhole),
    extract_bytes: extractBytesOf(selection, probe),
  });
}

/** The range's first local index that stands for `index` or a later one of the array. */
function localIndexFrom({ shard, start, count }: ShardRange, index: number): number {
  let [low, high] = [start, start + count];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (shard.arrayIndexOf(middle) < index) low = middle + 1;
    else high = middle;
  }
  return low;
}
