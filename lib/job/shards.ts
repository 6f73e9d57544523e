// Where an array's elements lie: on which card, in which slab, and at which local index.
import type { ArrayCore } from '../array/core';
import type { Card } from '../cards/card';
import type { Span } from '../checks';
import { memoized } from '../util/memoized';
import type { DeviceBuffer, ShardName } from '../native-job';
import type { CommandList, Job } from './job';
import { policyOf } from './policy';

/** Elements that lie densely on one card, in slabs of which all but the last are full. */
export interface Shard {
  readonly card: Card;
  /** A card that an array lists twice counts as two. This is 0 for the first of them. */
  readonly listing: number;
  readonly elementBytes: number;
  /** The elements in a full slab. */
  readonly slabLength: number;
  slab(number: number): DeviceBuffer;
  /** The array's index of the element with this local index. */
  arrayIndexOf(local: number): number;
}

/** Consecutive elements of a shard, by their local indices. */
export interface ShardRange<S extends Shard = Shard> extends Span {
  readonly shard: S;
}

/** Elements that lie side by side in one slab. `start` counts from the slab's first element. */
export interface Piece extends Span {
  readonly slab: DeviceBuffer;
  /** The range's elements before these. */
  readonly before: number;
}

/** Kernels count a slab's bytes in 32 bits. */
const MAX_SLAB_BYTES = 2 ** 30;
/** Host memory takes this much of an array at a time. */
const BLOCK_BYTES = 16 * 2 ** 20;

/** One card's part of an array. native/paging/placement.h has the same arithmetic. */
export class ArrayShard implements Shard {
  readonly name: ShardName;
  readonly card: Card;
  readonly listing: number;
  readonly elementBytes: number;
  readonly slabLength: number;
  readonly pageSize: number;
  /** Its own channels, ascending, and the number of all the array's. */
  readonly channels: readonly number[];
  readonly channelCount: number;

  constructor(core: ArrayCore<unknown>, number: number) {
    this.name = { array: core.handle, shard: number };
    this.card = core.cards[number];
    this.listing = core.cards.slice(0, number).filter((card) => card === this.card).length;
    this.elementBytes = core.elementBytes;
    this.slabLength = core.slabLengths[number];
    this.pageSize = core.frameSize;
    this.channels = core.cycle.flatMap((shard, channel) => (shard === number ? channel : []));
    this.channelCount = core.cycle.length;
  }

  /** Whether it has every page, so that its local indices are the array's own. */
  get holdsAll(): boolean {
    return this.channels.length === this.channelCount;
  }

  slab(slab: number): DeviceBuffer {
    return { array: this.name.array, shard: this.name.shard, slab };
  }

  arrayIndexOf(local: number): number {
    if (this.holdsAll) return local;
    const { channels, pageSize } = this;
    const ownPage = Math.floor(local / pageSize);
    const cycles = Math.floor(ownPage / channels.length);
    const page = cycles * this.channelCount + channels[ownPage % channels.length];
    return page * pageSize + (local % pageSize);
  }

  /** Its part of the array's elements, which may be empty. */
  rangeOf({ start, count }: Span): ShardRange<ArrayShard> {
    const first = this.#countBefore(start);
    return { shard: this, start: first, count: this.#countBefore(start + count) - first };
  }

  #countBefore(index: number): number {
    if (this.holdsAll) return index;
    const { channels, pageSize } = this;
    const page = Math.floor(index / pageSize);
    const channel = page % this.channelCount;
    const inThisCycle = channels.findLastIndex((own) => own < channel) + 1;
    const inThisPage = channels[inThisCycle] === channel ? index % pageSize : 0;
    const pages = Math.floor(page / this.channelCount) * channels.length + inThisCycle;
    return pages * pageSize + inThisPage;
  }
}

const shardsByCore = memoized((core: ArrayCore<unknown>) =>
  core.cards.map((_, number) => new ArrayShard(core, number)),
);

/** One for each of the array's cards. */
export function shardsOf<T>(core: ArrayCore<T>): readonly ArrayShard[] {
  return shardsByCore(core as ArrayCore<unknown>);
}

/**
 * The parts of the elements that lie on each shard. None is empty. A table's length isn't known when
 * a call is made, so there `span` is passed over: it gives all the rows, or those in `window`.
 */
export function rangesOf<T>(
  core: ArrayCore<T>,
  span: Span,
  window?: Span,
): ShardRange<ArrayShard>[] {
  const lengths = core.asTable?.lengths;
  function rangeOn(shard: ArrayShard, n: number): ShardRange<ArrayShard> {
    if (!lengths) return shard.rangeOf(span);
    const { start, count } = window ? shard.rangeOf(window) : { start: 0, count: lengths[n] };
    return { shard, start, count: Math.min(count, lengths[n] - start) };
  }
  return shardsOf(core)
    .map(rangeOn)
    .filter((range) => range.count > 0);
}

/** If not, nothing may pass between them but through the host. */
export function areOnOneCard(a: Shard, b: Shard): boolean {
  return a.card === b.card && a.listing === b.listing;
}

/** Whether two arrays' ranges of one length pair up, element by element, on the same cards. */
export function lieAlongside(
  a: readonly ShardRange<ArrayShard>[],
  b: readonly ShardRange<ArrayShard>[],
): boolean {
  if (a.length !== b.length || a.some(({ shard }, n) => !areOnOneCard(shard, b[n].shard)))
    return false;
  if (a.length <= 1) return true;
  const { pageSize, channelCount } = a[0].shard;
  const phaseOf = (ranges: readonly ShardRange[]): number =>
    Math.min(...ranges.map(({ shard, start }) => shard.arrayIndexOf(start))) %
    (pageSize * channelCount);
  const isPlacedAlike = (other: ArrayShard, n: number): boolean =>
    other.pageSize === pageSize &&
    other.channelCount === channelCount &&
    String(other.channels) === String(a[n].shard.channels);
  return phaseOf(a) === phaseOf(b) && b.every(({ shard }, n) => isPlacedAlike(shard, n));
}

interface ScratchShape {
  length: number;
  elementBytes: number;
  slabLength?: number;
  listing?: number;
}

/** Scratch memory for `length` elements, in slabs like an array's. */
export function scratchRange(
  job: Job,
  card: Card,
  { length, elementBytes, slabLength, listing = 0 }: ScratchShape,
): ShardRange {
  const slabBytes = Math.min(MAX_SLAB_BYTES, policyOf(card).maxBufferBytes);
  slabLength ??= Math.max(Math.floor(slabBytes / elementBytes), 1);
  const slabs = cutInto({ start: 0, count: Math.max(length, 1) }, slabLength).map(({ count }) =>
    job.scratch(card, count * elementBytes),
  );
  const shard: Shard = {
    card,
    listing,
    elementBytes,
    slabLength,
    slab: (number) => slabs[number],
    arrayIndexOf: (local) => local,
  };
  return { shard, start: 0, count: length };
}

/** Scratch memory in one buffer, on the card of `site`. By default its elements are of that size. */
export function scratchBeside(
  job: Job,
  site: Shard,
  length: number,
  elementBytes = site.elementBytes,
): ShardRange {
  const slabLength = Math.max(length, 1);
  return scratchRange(job, site.card, { length, elementBytes, slabLength, listing: site.listing });
}

/** The longest piece that begins `before` elements into the range. */
export function pieceAt({ shard, start, count }: ShardRange, before: number): Piece {
  const first = (start + before) % shard.slabLength;
  return {
    slab: shard.slab(Math.floor((start + before) / shard.slabLength)),
    start: first,
    count: Math.min(shard.slabLength - first, count - before),
    before,
  };
}

export function piecesOf(range: ShardRange): Piece[] {
  return pairPieces([range]).map(([piece]) => piece);
}

/** Cuts ranges of one length wherever any of them passes from one slab to the next. */
export function pairPieces(ranges: readonly ShardRange[]): Piece[][] {
  const stretches: Piece[][] = [];
  for (let before = 0; before < ranges[0].count;) {
    const pieces = ranges.map((range) => pieceAt(range, before));
    const count = Math.min(...pieces.map((piece) => piece.count));
    for (const piece of pieces) piece.count = count;
    stretches.push(pieces);
    before += count;
  }
  return stretches;
}

/** The range's elements that `part` chooses, counted from the range's first. */
export function narrow<S extends Span>(range: S, part: Span): S {
  return { ...range, start: range.start + part.start, count: part.count };
}

/** Cuts a span into consecutive ones of at most `length`. */
export function cutInto<S extends Span>(span: S, length: number): S[] {
  const cuts: S[] = [];
  for (let start = 0; start < span.count; start += length) {
    cuts.push(narrow(span, { start, count: Math.min(length, span.count - start) }));
  }
  return cuts;
}

/** How many elements make a block that is worth a trip through host memory. */
export function blockLengthFor(elementBytes: number): number {
  return Math.max(Math.floor(BLOCK_BYTES / elementBytes), 1);
}

/** Between ranges of one length on the list's card, which must not overlap. */
export function copyRange(commands: CommandList, source: ShardRange, target: ShardRange): void {
  const size = source.shard.elementBytes;
  for (const [from, to] of pairPieces([source, target])) {
    const bytes = { start: from.start * size, count: from.count * size };
    commands.add({
      kind: 'copy',
      source: from.slab,
      ...bytes,
      target: to.slab,
      offset: to.start * size,
    });
  }
}

export function uploadRange(commands: CommandList, source: Uint8Array, target: ShardRange): void {
  const size = target.shard.elementBytes;
  for (const { slab, start, count, before } of piecesOf(target)) {
    commands.upload(source.subarray(before * size, (before + count) * size), slab, start * size);
  }
}

/** Fills the start of `target`. */
export function downloadRange(commands: CommandList, source: ShardRange, target: Uint8Array): void {
  const size = source.shard.elementBytes;
  for (const { slab, start, count, before } of piecesOf(source)) {
    const bytes = target.subarray(before * size, (before + count) * size);
    commands.add({ kind: 'download', source: slab, offset: start * size, target: bytes });
  }
}
