// Turns the cards' logs of commands into a profile's figures. docs/tuning.md defines each figure.
import type { CardLog, Command, Engine } from './log';

export interface EngineProfile {
  busyMicros: number;
  bytes: number;
}

/** Fractions from 0 to 1; null where the driver doesn't give what the figure needs. */
export interface CardProfile {
  name: string;
  gpuUtilization: number;
  estSmEfficiency: number | null;
  estAchievedOccupancy: number | null;
  tensorCoreShare: number | null;
  upload: EngineProfile;
  download: EngineProfile;
  deviceCopy: EngineProfile;
}

export interface KernelProfile {
  name: string;
  /** A position in the profile's `cards`. */
  card: number;
  calls: number;
  totalMicros: number;
}

export function profileCard(log: CardLog, wallMicros: number): CardProfile {
  const { name, computeUnits, commands } = log;
  const on = (engine: Engine): Command[] => commands.filter((each) => each.engine === engine);
  const launches = on('kernel');
  const kernelMicros = sumOf(launches, durationOf);

  const weighted = (weight: (launch: Command) => number | null, micros: number): number | null => {
    if (computeUnits === null) return null;
    let total = 0;
    for (const launch of launches) {
      const factor = weight(launch);
      if (factor === null) return null;
      total += factor * durationOf(launch);
    }
    return fraction(total, micros);
  };
  const smShare = ({ groups }: Command): number => Math.min(groups / (computeUnits ?? 1), 1);

  return {
    name,
    gpuUtilization: fraction(busyMicros(launches), wallMicros),
    estSmEfficiency: weighted(smShare, wallMicros),
    estAchievedOccupancy: weighted(occupancyOf, kernelMicros),
    tensorCoreShare: weighted(tensorCoreUse, kernelMicros),
    upload: profileEngine(on('upload')),
    download: profileEngine(on('download')),
    deviceCopy: profileEngine(on('deviceCopy')),
  };
}

/** One entry for each name on each card, the longest first. */
export function profileKernels(logs: readonly CardLog[]): KernelProfile[] {
  const kernels = logs.flatMap(({ commands }, card) => {
    const byName = new Map<string, KernelProfile>();
    for (const command of commands) {
      if (!command.kernel) continue;
      const { name } = command.kernel;
      const entry = byName.get(name) ?? { name, card, calls: 0, totalMicros: 0 };
      entry.calls++;
      entry.totalMicros += durationOf(command);
      byName.set(name, entry);
    }
    return [...byName.values()];
  });
  return kernels.sort((a, b) => b.totalMicros - a.totalMicros);
}

function occupancyOf({ kernel, groups, groupSize }: Command): number | null {
  return kernel?.occupancy(groups, groupSize) ?? null;
}

function tensorCoreUse({ kernel }: Command): number | null {
  const uses = kernel?.usesTensorCores ?? null;
  return uses === null ? null : Number(uses);
}

function profileEngine(copies: readonly Command[]): EngineProfile {
  return { busyMicros: busyMicros(copies), bytes: sumOf(copies, ({ bytes }) => bytes) };
}

/** The time in which at least one of the commands ran. */
function busyMicros(commands: readonly Command[]): number {
  let busy = 0;
  let until = -Infinity;
  for (const { start, end } of commands) {
    busy += Math.max(0, end - Math.max(start, until));
    until = Math.max(until, end);
  }
  return busy;
}

function durationOf({ start, end }: Command): number {
  return end - start;
}

function sumOf(commands: readonly Command[], amount: (command: Command) => number): number {
  return commands.reduce((total, command) => total + amount(command), 0);
}

/** At most 1: kernels on different queues may overlap, so their total can exceed `whole`. */
function fraction(part: number, whole: number): number {
  return whole > 0 ? Math.min(part / whole, 1) : 0;
}
