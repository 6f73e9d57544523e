// The host's side of radix_sort.cl: stable passes over keys that lie in one buffer.
import { u32, u64 } from '../../codec/scalars';
import { type ScalarField, unsignedTypeOf } from '../../job/fields';
import type { CommandList, Kernels } from '../../job/job';
import {
  fieldLiteral,
  kernelStruct,
  lastRankOf,
  Ranking,
  rankingOf,
  uint,
} from '../../job/kernel-types';
import groupScan from '../../job/kernels/group_scan.cl';
import type { DeviceBuffer } from '../../native-job';
import { roundUp } from '../../round-up';
import kernels from './radix_sort.cl';

/** Positions fit 32 bits, with room to round up to tiles. */
export const MAX_KEYS = 2 ** 31;
/** Short segments keep neighbouring writes close in time, but each costs a column of counts. */
const MAX_SEGMENTS = 2 ** 14;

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

export const RADIX_SOURCE = [Pass.declaration, groupScan, kernels];

export function radixMacros(key: ScalarField): Record<string, string | number> {
  const { bytes } = key.native;
  return {
    Sum: 'uint',
    Key: bytes === 8 ? 'ulong' : 'uint',
    Stored: unsignedTypeOf(bytes),
    KEY_FIELD: fieldLiteral(key, bytes),
    KEYS: keysPerItem(key),
  };
}

/** Where the keys lie, and their positions, if they take any along. */
export interface Side {
  keys: DeviceBuffer;
  start: number;
  positions: DeviceBuffer | null;
}

export class RadixSorter {
  readonly #commands: CommandList;
  readonly #program: Kernels;
  readonly #key: ScalarField;
  readonly #counts: number;

  /** The program was built with `radixMacros(key)`. */
  constructor(commands: CommandList, program: Kernels, key: ScalarField, mostKeys: number) {
    this.#commands = commands;
    this.#program = program;
    this.#key = key;
    const segments = Math.min(Math.ceil(mostKeys / tileOf(program, key)), MAX_SEGMENTS);
    this.#counts = commands.scratch((segments + 1) * program.groupSize * u32.size);
  }

  /** A group has a work-item for each value of a digit, so smaller groups take more passes. */
  passesFor(bytes: number): number {
    return Math.ceil((8 * bytes) / Math.log2(this.#program.groupSize));
  }

  /** Sorts by the keys' low `bytes`, from side to side. Returns the sides, the sorted one first. */
  sort([from, to]: readonly Side[], length: number, bytes: number, descending = false): Side[] {
    const [commands, program, counts] = [this.#commands, this.#program, this.#counts];
    const segmentSize = roundUp(length / MAX_SEGMENTS, tileOf(program, this.#key));
    const segments = Math.ceil(length / segmentSize);
    const ranking = rankingOf(this.#key, descending, 'last');
    const padding = bitsOfLast(this.#key, descending);
    const keyBytes = segmentSize * Math.max(this.#key.native.bytes, u32.size);
    const addingUp = [counts, uint(segments)];
    for (let digit = 0, passes = this.passesFor(bytes); digit < passes; digit++) {
      const pass = Pass.pack({
        ranking,
        padding,
        source_start: from.start,
        target_start: to.start,
        length,
        segment_size: segmentSize,
        segments,
        shift: digit * Math.log2(program.groupSize),
      });
      const moved = [from.keys, to.keys, counts, from.positions, to.positions];
      commands.launch(program, 'count_digits', segments, [pass, from.keys, counts], keyBytes);
      commands.launch(program, 'add_up_counts', program.groupSize, addingUp);
      commands.launch(program, 'move_keys', segments, [pass, ...moved], MOVE_COST * keyBytes);
      [from, to] = [to, from];
    }
    return [from, to];
  }
}

/** The keys that a group sorts in its local memory. */
export function tileOf({ groupSize }: Kernels, key: ScalarField): number {
  return keysPerItem(key) * groupSize;
}

function keysPerItem({ native }: ScalarField): number {
  return native.bytes === 8 ? 8 : 16;
}

/** The bits of a value that no other sorts after. */
function bitsOfLast(field: ScalarField, descending: boolean): bigint {
  const allBits = lastRankOf(field);
  if (field.kind === 'float') return allBits;
  const key = descending ? 0n : allBits;
  return field.kind === 'signed' ? key ^ ((allBits + 1n) >> 1n) : key;
}
