// The host's side of kernels/sweep.cl: cuts a range into segments, one for each work-group.
import type { Span } from '../checks';
import { u32, u64 } from '../codec/scalars';
import type { KernelArgument } from '../native-job';
import { roundUp } from '../util/round-up';
import {
  ACCEPT,
  KernelTest,
  packPredicate,
  type Predicate,
  REJECT,
  soleRangeOf,
} from './conditions/predicate';
import { type FieldKey, fieldOfKey, keyOfField, type ScalarField, unsignedTypeOf } from './fields';
import type { CommandList } from './job';
import { Field, fieldIn, fieldLiteral, kernelStruct } from './kernel-types';
import sweepKernels from './kernels/sweep.cl';
import { mostElementsPerItem } from './programs/loop-guard';
import { policyOf } from './policy';
import type { Program } from './programs/program';
import { cutInto, type ShardRange } from './shards';
import { type SlabWindow, windowSizeFor, windowSource, windowsOf } from './windows';

/** The elements of a range that match a condition, and the field of theirs that matters, if any. */
export interface Selection {
  readonly range: ShardRange;
  readonly predicate: Predicate;
  readonly field?: ScalarField | undefined;
  /** Where the work on an element takes as long as reading more than its own bytes: how many. */
  readonly costInBytes?: number;
}

/** kernels/sweep.cl has the same order. */
export const FILTERS = ['everyElement', 'oneRange', 'listOfTests'] as const;

/** What a sweep reads of each element. A long sweep gets a program that is built for just this. */
export interface Shape {
  value: FieldKey;
  /** By 'oneRange'. */
  tested: FieldKey;
  elementBytes: number;
  filter: (typeof FILTERS)[number];
}

export interface SweepVariant {
  slabs: number;
  /** Without it, the program serves every shape. */
  shape?: Shape;
}

/** From this many elements on a card, work is worth a program that is built for its types alone. */
export const LONG_RANGE = 2 ** 22;

/** The loads that a work-item has under way at once. */
export const ROUNDS = 4;
const VECTOR_BYTES = 16;
/** A long range has more segments, since the card idles while the last of them are being read. */
const MAX_SEGMENT_BYTES = 2 * 2 ** 20;
/** Elements so large that a tile of them exceeds this are shared out in less than tiles. */
const MAX_GRANULE_BYTES = 256 * 1024;
const FIRST_BYTE = fieldOfKey(['u8', 0]);

const KernelShape = kernelStruct('Shape', {
  value: Field,
  tested: Field,
  element_bytes: u32,
  filter: u32,
});

const KernelSelection = kernelStruct('Selection', {
  shape: KernelShape,
  /** For 'oneRange': its lowest key, how far the highest is above that, and if it is the outside. */
  low: u64,
  width: u64,
  negated: u32,
  first_test: u32,
});

/** Segments end at the multiples of their length within a slab, and at the slab's end. */
const Cut = kernelStruct('Cut', {
  segment_length: u32,
  segments_per_slab: u32,
  /** The launch's first segment: counted from the window's first slab, and from the range's start. */
  first_in_window: u32,
  first_number: u32,
});

export function variantFor(selection: Selection): SweepVariant {
  const { range } = selection;
  const slabs = windowSizeFor(range);
  if (range.count < LONG_RANGE) return { slabs };
  const { value, tested, filter } = partsOf(selection);
  const { elementBytes } = range.shard;
  return {
    slabs,
    shape: { value: keyOfField(value), tested: keyOfField(tested), elementBytes, filter },
  };
}

/** Equal for conditions that differ only in their bounds. Undefined for a list of tests. */
export function shapeKeyOf(
  predicate: Predicate,
  field: ScalarField | undefined,
): string | undefined {
  const { value, tested, filter } = partsOf({ predicate, field });
  if (filter === 'listOfTests') return undefined;
  return `${filter} ${value.name} ${value.native.offset} ${tested.name} ${tested.native.offset}`;
}

/** Whether every scalar that the program reads fits 32 bits. */
export function isNarrow({ shape }: SweepVariant): boolean {
  if (!shape || shape.filter === 'listOfTests') return false;
  return [shape.value, shape.tested].every((key) => fieldOfKey(key).native.bytes <= 4);
}

export function sweepMacros(variant: SweepVariant): Record<string, string | number> {
  const macros = { Bits: isNarrow(variant) ? 'uint' : 'ulong', ROUNDS };
  if (!variant.shape) return macros;
  const { value, tested, elementBytes, filter } = variant.shape;
  const fields = [value, tested].map((key) => fieldLiteral(fieldOfKey(key), elementBytes));
  return {
    ...macros,
    FIXED_SHAPE: `{${[...fields, elementBytes, FILTERS.indexOf(filter)].join(', ')}}`,
    ...(lanesOf(variant) > 1 && { Lane: unsignedTypeOf(elementBytes) }),
  };
}

export function sweepSource({ slabs }: SweepVariant): string[] {
  const structs = [KernelTest, KernelShape, KernelSelection, Cut];
  return [windowSource(slabs), ...structs.map((it) => it.declaration), sweepKernels];
}

/** The elements that a group reads in one go. */
export function tileLengthOf({ variant, groupSize }: Program<SweepVariant>): number {
  return ROUNDS * groupSize * lanesOf(variant);
}

/** Launches a program's kernels over a selection. Equal ranges are always cut alike. */
export class Sweep {
  readonly commands: CommandList;
  readonly program: Program<SweepVariant>;
  readonly selection: Selection;
  readonly segmentLength: number;
  readonly segments: number;
  readonly #segmentsPerSlab: number;
  readonly #windows: SlabWindow[];
  readonly #packedSelection: Uint8Array;
  readonly #tests: number | null;

  constructor(
    commands: CommandList,
    program: Program<SweepVariant>,
    selection: Selection,
    segmentLength = segmentLengthFor(program, selection),
    tests = uploadTests(commands, selection),
  ) {
    const { range } = selection;
    this.commands = commands;
    this.program = program;
    this.selection = selection;
    this.segmentLength = segmentLength;
    this.#segmentsPerSlab = Math.ceil(range.shard.slabLength / segmentLength);
    this.segments = this.#segmentsIn(range).count;
    this.#windows = windowsOf(range, program.variant.slabs);
    this.#packedSelection = packSelection(selection);
    this.#tests = tests;
  }

  /** The same sweep of another range of the shard, in a list of a later stage. */
  over(range: ShardRange, commands: CommandList): Sweep {
    const selection = { ...this.selection, range };
    return new Sweep(commands, this.program, selection, this.segmentLength, this.#tests);
  }

  /** Changes the launches planned so far, for a predicate with the same `shapeKeyOf`. */
  changeBounds(predicate: Predicate): void {
    const { range, field } = this.selection;
    if (predicate.first !== ACCEPT)
      this.#packedSelection.set(packSelection({ range, predicate, field }));
  }

  /** Runs a kernel whose parameters are SWEEP_PARAMETERS and then `args`, on every segment. */
  launch(kernel: string, ...args: KernelArgument[]): void {
    this.launchSome({ start: 0, count: this.segments }, kernel, ...args);
  }

  launchSome(segments: Span, kernel: string, ...args: KernelArgument[]): void {
    const first = this.#segmentsIn(this.selection.range).start;
    const work = this.#workPerSegment();
    const most = this.#mostSegmentsInLaunch();
    for (const window of this.#windows) {
      const own = this.#segmentsIn(window.range);
      const start = Math.max(own.start, first + segments.start);
      const end = Math.min(own.start + own.count, first + segments.start + segments.count);
      for (const part of cutInto({ start, count: end - start }, most)) {
        const cut = Cut.pack({
          segment_length: this.segmentLength,
          segments_per_slab: this.#segmentsPerSlab,
          first_in_window: part.start - window.firstSlab * this.#segmentsPerSlab,
          first_number: part.start - first,
        });
        const all = window.args.concat([this.#packedSelection, this.#tests, cut], args);
        this.commands.launch(this.program, kernel, part.count, all, work);
        // A long job waits now and then, so that it can be cancelled.
        if (part.count === most) this.commands.add({ kind: 'wait' });
      }
    }
  }

  /** Counted from the shard's first slab. */
  #segmentsIn({ shard, start, count }: ShardRange): Span {
    const segmentOf = (local: number): number =>
      Math.floor(local / shard.slabLength) * this.#segmentsPerSlab +
      Math.floor((local % shard.slabLength) / this.segmentLength);
    return { start: segmentOf(start), count: segmentOf(start + count - 1) + 1 - segmentOf(start) };
  }

  /** In bytes, each counted once for each test. */
  #workPerSegment(): number {
    const { selection } = this;
    return this.segmentLength * costOf(selection) * Math.max(selection.predicate.tests.length, 1);
  }

  #mostSegmentsInLaunch(): number {
    const { bytesPerLaunch, groupsToFill } = policyOf(this.selection.range.shard.card);
    return Math.max(
      Math.floor(bytesPerLaunch / this.#workPerSegment()),
      Math.ceil(groupsToFill / 2),
    );
  }
}

/** Where the elements are bare scalars, a load takes several. */
export function lanesOf({ shape }: SweepVariant): number {
  if (!shape || shape.filter === 'listOfTests') return 1;
  const isWhole = (key: FieldKey): boolean => fieldOfKey(key).native.bytes === shape.elementBytes;
  return isWhole(shape.value) && isWhole(shape.tested) ? VECTOR_BYTES / shape.elementBytes : 1;
}

function uploadTests(commands: CommandList, selection: Selection): number | null {
  if (partsOf(selection).filter !== 'listOfTests') return null;
  const { predicate, range } = selection;
  return commands.scratchWith(packPredicate(predicate, range.shard.elementBytes));
}

function costOf({ range, costInBytes = 0 }: Selection): number {
  return Math.max(range.shard.elementBytes, costInBytes);
}

/** A light kernel has so few registers that a card runs twice the groups at once. One lot then does. */
export function segmentLengthFor(
  program: Program<SweepVariant>,
  selection: Selection,
  { isLight }: { isLight?: boolean } = {},
): number {
  const { shard, count } = selection.range;
  const { elementBytes, card } = shard;
  const granule = Math.min(Math.ceil(MAX_GRANULE_BYTES / elementBytes), tileLengthOf(program));
  const groups = policyOf(card).groupsToFill / (isLight ? 2 : 1);
  const byLoops = program.groupSize * mostElementsPerItem(shard, selection.predicate);
  const length = Math.min(count / groups, MAX_SEGMENT_BYTES / costOf(selection), byLoops);
  return roundUp(length, granule);
}

function partsOf({ predicate, field }: Omit<Selection, 'range'>): {
  value: ScalarField;
  tested: ScalarField;
  filter: Shape['filter'];
} {
  const range = soleRangeOf(predicate);
  const tested = range?.field ?? field ?? FIRST_BYTE;
  const filter = range ? 'oneRange' : predicate.first === ACCEPT ? 'everyElement' : 'listOfTests';
  return { value: field ?? tested, tested, filter };
}

function packSelection(selection: Selection): Uint8Array {
  const { predicate } = selection;
  const { elementBytes } = selection.range.shard;
  const { value, tested, filter } = partsOf(selection);
  const range = soleRangeOf(predicate);
  return KernelSelection.pack({
    shape: {
      value: fieldIn(value, elementBytes),
      tested: fieldIn(tested, elementBytes),
      element_bytes: elementBytes,
      filter: FILTERS.indexOf(filter),
    },
    low: range?.low ?? 0n,
    width: range ? range.high - range.low : 0n,
    negated: Number(range?.ifTrue === REJECT),
    first_test: predicate.first,
  });
}
