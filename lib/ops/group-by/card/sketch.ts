// Estimates the number of groups with HyperLogLog, so that a table can be made to fit.
import { u32 } from '../../../codec/scalars';
import type { Sweep } from '../../../job/sweep';
import type { GroupPlan } from '../layout';
import { uploadPlan } from './table';

/** The standard error is 1.04 over its root: 0.8%. */
export const REGISTERS = 2 ** 14;

/** Returns the memory that the registers will be in. */
export function sketchKeys(sweep: Sweep, plan: GroupPlan): Uint32Array {
  const { commands } = sweep;
  const registers = commands.zeroedScratch(REGISTERS * u32.size);
  sweep.launch('sketch_keys', ...uploadPlan(commands, plan), registers);
  return new Uint32Array(commands.download(registers, REGISTERS * u32.size).buffer);
}

/** The different keys in all the sketches together. */
export function estimateKeys(sketches: readonly Uint32Array[]): number {
  let [sum, zeros] = [0, 0];
  for (let n = 0; n < REGISTERS; n++) {
    let rarity = 0;
    for (const registers of sketches) rarity = Math.max(rarity, registers[n]);
    sum += 1 / (1 << Math.min(rarity, 30));
    if (rarity === 0) zeros++;
  }
  const estimate = REGISTERS ** 2 / (2 * Math.LN2 * sum);
  // While many registers are zero, their number says more.
  const isSparse = estimate < 3 * REGISTERS && zeros > 0;
  return Math.ceil(isSparse ? REGISTERS * Math.log(REGISTERS / zeros) : estimate);
}
