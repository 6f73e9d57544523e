// The host's side of kernels/look_back.cl.
import { viewOf } from '../codec/memory';
import { u64 } from '../codec/scalars';
import { codedError } from '../errors';
import type { KernelArgument } from '../native-job';
import { uint } from './kernel-types';
import groupScan from './kernels/group_scan.cl';
import lookBack from './kernels/look_back.cl';
import { policyOf } from './policy';
import type { Sweep } from './sweep';

export const LOOK_BACK_SOURCE = [groupScan, lookBack];

const HEADER_BYTES = 2 * u64.size;
const MAX_STATUS_BYTES = 2 * u64.size;

/**
 * Runs a kernel whose parameters are SWEEP_PARAMETERS, LOOK_BACK_PARAMETERS and then `args`. The returned
 * function gives the low 32 bits of all the segments' sum, once the job has ended.
 */
export function launchLookingBack(
  sweep: Sweep,
  kernel: string,
  ...args: KernelArgument[]
): () => number {
  const { commands, segments } = sweep;
  const { card, job } = commands;
  const statuses = commands.zeroedScratch(HEADER_BYTES + segments * MAX_STATUS_BYTES);
  sweep.launch(kernel, statuses, uint(segments), uint(policyOf(card).prefetchBytes), ...args);
  const header = viewOf(commands.download(statuses, HEADER_BYTES));
  job.checkAtEnd(() => {
    // A self-test judges by the answers, and then falls back on the portable path.
    if (header.getUint8(0) === 0 || job.description.isSelfTest) return undefined;
    const message =
      `A work-group of ${job.description.name} stalled on ${card.name}, so what it wrote is wrong. ` +
      'Set VMA_PORTABLE=1 for kernels in which no group waits for another.';
    return codedError('ERR_VMA_DEVICE', message);
  });
  return () => header.getUint32(u64.size, true);
}
