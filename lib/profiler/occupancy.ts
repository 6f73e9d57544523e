// How many work-items of a kernel one multiprocessor (SM) of an NVIDIA card holds at a time.
import { roundUp } from '../util/round-up';
import type { Resources } from './nvidia-code';

export interface SmLimits {
  workItems: number;
  groups: number;
  localBytes: number;
  /** A group's local memory is rounded up to this, after the driver has added its own. */
  localUnit: number;
  reservedLocalBytes: number;
  /** An SM's registers are split evenly into this many parts, and a warp draws on only one. */
  partitions: number;
}

const WARP = 32;
const REGISTERS = 65_536;
const REGISTER_UNIT = 256;

/** By compute capability: work-items, work-groups and KiB of local memory. */
const SMS: Record<string, readonly [number, number, number] | undefined> = {
  '5.0': [2048, 32, 64],
  '5.2': [2048, 32, 96],
  '6.0': [2048, 32, 64],
  '6.1': [2048, 32, 96],
  '7.0': [2048, 32, 96],
  '7.5': [1024, 16, 64],
  '8.0': [2048, 32, 164],
  '8.6': [1536, 16, 100],
  '8.9': [1536, 24, 100],
  '9.0': [2048, 32, 228],
  '10.0': [2048, 32, 228],
  '12.0': [1536, 24, 100],
};

/** Null for an architecture that isn't in the table. */
export function limitsOf(architecture: string): SmLimits | null {
  const row = SMS[architecture];
  if (!row) return null;
  const [workItems, groups, localKiB] = row;
  const sinceAmpere = Number(architecture) >= 8;
  return {
    workItems,
    groups,
    localBytes: localKiB * 1024,
    localUnit: sinceAmpere ? 128 : 256,
    reservedLocalBytes: sinceAmpere ? 1024 : 0,
    partitions: architecture === '6.0' ? 2 : 4,
  };
}

/** The share of an SM's warps that fit on it, if the launch has enough work-groups. */
export function theoreticalOccupancy(sm: SmLimits, kernel: Resources, groupSize: number): number {
  const warpsPerGroup = Math.ceil(groupSize / WARP);
  const registersPerWarp = roundUp(kernel.registers * WARP, REGISTER_UNIT);
  const warpsByRegisters = Math.floor(REGISTERS / sm.partitions / registersPerWarp) * sm.partitions;
  const localPerGroup = roundUp(kernel.localBytes + sm.reservedLocalBytes, sm.localUnit);
  const groups = Math.floor(
    Math.min(
      sm.groups,
      sm.workItems / WARP / warpsPerGroup,
      warpsByRegisters / warpsPerGroup,
      sm.localBytes / localPerGroup,
    ),
  );
  return (groups * warpsPerGroup * WARP) / sm.workItems;
}
