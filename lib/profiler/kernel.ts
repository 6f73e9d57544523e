// What a driver's report on a program says about one of its kernels.
import type { CodeReport } from '../native';
import type { Kernel } from './log';
import { hasMatrixInstructions, resourcesOf } from './nvidia-code';
import { limitsOf, theoreticalOccupancy } from './occupancy';

export function describeKernel(name: string, report: CodeReport, computeUnits: number): Kernel {
  const sm = limitsOf(report.architecture);
  const resources = resourcesOf(report.resources, name);
  return {
    name,
    usesTensorCores: hasMatrixInstructions(report.ptx, name),
    occupancy(groups, groupSize) {
      if (!sm || !resources) return null;
      const offered = (groups * groupSize) / computeUnits / sm.workItems;
      return Math.min(offered, theoreticalOccupancy(sm, resources, groupSize));
    },
  };
}
