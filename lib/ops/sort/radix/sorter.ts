// The host's side of the radix sort: stable passes over keys that lie in one buffer. A card that can
// look back runs one_sweep.cl, and any other three_launches.cl.
import { u32, u64 } from '../../../codec/scalars';
import { type ScalarField, unsignedTypeOf } from '../../../job/fields';
import type { CommandList } from '../../../job/job';
import {
  fieldLiteral,
  kernelStruct,
  lastRankOf,
  Ranking,
  rankingOf,
  uint,
} from '../../../job/kernel-types';
import groupScan from '../../../job/kernels/group_scan.cl';
import type { Program } from '../../../job/programs/program';
import type { DeviceBuffer } from '../../../native-job';
import { roundUp } from '../../../util/round-up';
import digits from './digits.cl';
import oneSweep from './one_sweep.cl';
import threeLaunches from './three_launches.cl';

/** Positions fit 32 bits, with room to round up to tiles. */
export const MAX_KEYS = 2 ** 31;
/** Short segments keep neighbouring writes close in time, but each costs a column of counts. */
const MAX_SEGMENTS = 2 ** 14;
/** Each group that counts all digits ends with an atomic for every one of them. */
const MAX_COUNTING_GROUPS = 2 ** 12;
/** Of 64 bits, by digits of 6. */
const MAX_PASSES = 11;
/** Moving keys takes as long as reading them so many times. */
const MOVE_COST = 5;

const Pass = kernelStruct('Pass', {
  ranking: Ranking,
  /** A key that sorts last, to fill the last tile. */
  padding: u64,
  source_start: u32,
  target_start: u32,
  length: u32,
  segment_size: u32,
  segments: u32,
  shift: u32,
});

export const RADIX_SOURCE = [
  Pass.declaration,
  groupScan,
  digits,
  '#if LOOKS_BACK',
  oneSweep,
  '#else',
  threeLaunches,
  '#endif',
];

/** What a program sorts: keys of this type, with or without a u32 position for each. */
export interface KeyKind {
  field: ScalarField;
  hasPositions: boolean;
}

/** Where the keys lie, and their positions, if they take any along. */
export interface Side {
  keys: DeviceBuffer;
  start: number;
  positions: DeviceBuffer | null;
}

/** One sort's keys. Only their low `bytes` may differ. */
export interface Keys {
  sides: readonly Side[];
  length: number;
  bytes: number;
  descending: boolean;
}

export function radixMacros(kind: KeyKind): Record<string, string | number> {
  const { bytes } = kind.field.native;
  return {
    Sum: 'uint',
    Key: bytes === 8 ? 'ulong' : 'uint',
    Stored: unsignedTypeOf(bytes),
    KEY_FIELD: fieldLiteral(kind.field, bytes),
    KEYS: `(LOOKS_BACK ? ${keysPerItem(kind, true)} : ${keysPerItem(kind, false)})`,
    ...(kind.hasPositions && { WITH_POSITIONS: 1 }),
  };
}

/** The keys that a group sorts in its local memory. */
export function tileOf({ groupSize, fastPaths }: Program<unknown>, kind: KeyKind): number {
  return keysPerItem(kind, fastPaths.looksBack) * groupSize;
}

export class RadixSorter {
  readonly #program: Program<unknown>;
  readonly #field: ScalarField;
  readonly #tile: number;
  readonly #rowBytes: number;
  /** Rows with a u32 for each digit: the segments' counts, or the tiles' statuses. */
  readonly #rows: number;
  /** Only for one sweep. */
  readonly #plan: { totals: number; ways: number } | undefined;

  /** The program was built with `radixMacros(kind)`. Any list on this one's card may sort. */
  constructor(commands: CommandList, program: Program<unknown>, kind: KeyKind, mostKeys: number) {
    this.#program = program;
    this.#field = kind.field;
    this.#tile = tileOf(program, kind);
    this.#rowBytes = program.groupSize * u32.size;
    const tiles = Math.ceil(mostKeys / this.#tile);
    if (program.fastPaths.looksBack) {
      this.#rows = commands.scratch(2 * tiles * this.#rowBytes);
      const totals = commands.scratch(MAX_PASSES * this.#rowBytes);
      this.#plan = { totals, ways: commands.scratch(MAX_PASSES * u32.size) };
    } else {
      this.#rows = commands.scratch((Math.min(tiles, MAX_SEGMENTS) + 1) * this.#rowBytes);
    }
  }

  /** Sorts from side to side. Returns the sides, the sorted one first. */
  sort(commands: CommandList, keys: Keys): readonly Side[] {
    // A group has a work-item for each value of a digit, so smaller groups take more passes.
    const digitBits = Math.log2(this.#program.groupSize);
    const passes = Math.ceil((8 * keys.bytes) / digitBits);
    const shifts = Array.from({ length: passes }, (_, n) => n * digitBits);
    if (this.#plan) this.#sortInSweeps(commands, keys, shifts, this.#plan);
    else this.#sortInThreeLaunches(commands, keys, shifts);
    return passes % 2 === 0 ? keys.sides : keys.sides.toReversed();
  }

  #sortInSweeps(
    commands: CommandList,
    keys: Keys,
    shifts: readonly number[],
    { totals, ways }: { totals: number; ways: number },
  ): void {
    const { length, sides } = keys;
    const [program, tile] = [this.#program, this.#tile];
    const tiles = Math.ceil(length / tile);
    const segmentSize = roundUp(length / MAX_COUNTING_GROUPS, tile);
    const segments = Math.ceil(length / segmentSize);
    commands.zero(totals, MAX_PASSES * this.#rowBytes);
    commands.zero(this.#rows, tiles * this.#rowBytes);
    const counting = [this.#pack(keys, segmentSize, 0), sides[0].keys, totals];
    commands.launch(program, 'count_all_digits', segments, counting, this.#bytesOf(segmentSize));
    commands.launch(program, 'plan_passes', 1, [totals, uint(shifts.length), uint(length), ways]);

    const buffers = [sides[0].keys, sides[1].keys, sides[0].positions, sides[1].positions];
    for (const shift of shifts) {
      const args = [this.#pack(keys, tile, shift), ...buffers, totals, ways, this.#rows];
      commands.launch(program, 'sweep_keys', tiles, args, MOVE_COST * this.#bytesOf(tile));
    }
  }

  #sortInThreeLaunches(commands: CommandList, keys: Keys, shifts: readonly number[]): void {
    const [program, counts] = [this.#program, this.#rows];
    const segmentSize = roundUp(keys.length / MAX_SEGMENTS, this.#tile);
    const segments = Math.ceil(keys.length / segmentSize);
    const keyBytes = this.#bytesOf(segmentSize);
    let [from, to] = keys.sides;
    for (const shift of shifts) {
      const pass = this.#pack({ ...keys, sides: [from, to] }, segmentSize, shift);
      const moved = [from.keys, to.keys, counts, from.positions, to.positions];
      commands.launch(program, 'count_digits', segments, [pass, from.keys, counts], keyBytes);
      commands.launch(program, 'add_up_counts', program.groupSize, [counts, uint(segments)]);
      commands.launch(program, 'move_keys', segments, [pass, ...moved], MOVE_COST * keyBytes);
      [from, to] = [to, from];
    }
  }

  #pack({ sides, length, descending }: Keys, segmentSize: number, shift: number): Uint8Array {
    return Pass.pack({
      ranking: rankingOf(this.#field, descending, 'last'),
      padding: bitsOfLast(this.#field, descending),
      source_start: sides[0].start,
      target_start: sides[1].start,
      length,
      segment_size: segmentSize,
      segments: Math.ceil(length / segmentSize),
      shift,
    });
  }

  #bytesOf(keys: number): number {
    return keys * Math.max(this.#field.native.bytes, u32.size);
  }
}

function keysPerItem({ field, hasPositions }: KeyKind, looksBack: boolean): number {
  const isWide = field.native.bytes === 8;
  if (!looksBack) return isWide ? 8 : 16;
  return isWide || hasPositions ? 16 : 24;
}

/** The bits of a value that no other sorts after. */
function bitsOfLast(field: ScalarField, descending: boolean): bigint {
  const allBits = lastRankOf(field);
  if (field.kind === 'float') return allBits;
  const key = descending ? 0n : allBits;
  return field.kind === 'signed' ? key ^ ((allBits + 1n) >> 1n) : key;
}
