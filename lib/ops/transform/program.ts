// Builds a user's kernel for one card. It has no self-test, since nobody knows its right answer.
import type { Outcome, Routine } from '../../array/schedule/task';
import type { Card } from '../../cards/card';
import { type CodedError, codedError, describe, outOfRange } from '../../errors';
import type { Kernels } from '../../job/job';
import loopGuard from '../../job/kernels/loop_guard.cl';
import { cutsLoops } from '../../job/programs/loop-guard';
import { policyOf } from '../../job/policy';
import { compile, ProgramCache } from '../../job/programs/program-cache';
import type { TransformSource } from './source';

/** What the kernel's text depends on besides the call's arguments: see kernel.cl and prologue.cl. */
export interface TransformVariant {
  /** The user's choice, if any. */
  groupSize: number | undefined;
  elementsPerItem: number;
  /** For each input, whether it comes through the host. */
  staged: readonly boolean[];
  /** For each table, its slabs on this card. */
  tableSlabs: readonly number[];
}

const USUAL_GROUP_SIZE = 256;
const programs = new ProgramCache<Kernels>();

export function prepareTransform(
  card: Card,
  source: TransformSource,
  variant: TransformVariant,
): Outcome<Kernels> {
  const { maxGroupSize } = policyOf(card);
  if (variant.groupSize !== undefined && variant.groupSize > maxGroupSize) {
    throw outOfRange(`workGroupSize on ${card.name}`, `at most ${maxGroupSize}`, variant.groupSize);
  }
  const key = `${source.id} ${JSON.stringify(variant)}`;
  return programs.get(card, key, () => build(card, source, variant));
}

function* build(card: Card, source: TransformSource, variant: TransformVariant): Routine<Kernels> {
  const { hasDoubles } = policyOf(card);
  const guardsLoops = cutsLoops(card);
  const text = (guardsLoops ? loopGuard : '') + macrosFor(variant, hasDoubles) + source.text;
  try {
    const { handle, maxGroupSize } = yield* compile(card, text);
    const groupSize = variant.groupSize ?? Math.min(USUAL_GROUP_SIZE, maxGroupSize);
    return { handle, groupSize, guardsLoops };
  } catch (cause) {
    const { code, message: log } = cause as CodedError;
    if (code !== 'ERR_VMA_KERNEL_BUILD' || hasDoubles || source.doublesInUse.length === 0)
      throw cause;
    const names = source.doublesInUse.map(describe).join(', ');
    const message =
      `${card.name} has no 64-bit floats (cl_khr_fp64), so the code can only copy the f64 of ` +
      `${names}, not compute with it:\n${log}`;
    throw codedError('ERR_VMA_UNSUPPORTED', message, { cause });
  }
}

function macrosFor(variant: TransformVariant, hasDoubles: boolean): string {
  const { groupSize, elementsPerItem, staged, tableSlabs } = variant;
  // NVIDIA's driver says that no kernel takes more than 256, so a chosen size is compiled in.
  const attribute = groupSize ? `__attribute__((reqd_work_group_size(${groupSize}, 1, 1)))` : '';
  const moreSlabs = (slabs: number, n: number): string[] =>
    Array.from({ length: slabs - 1 }, (_, slab) => `each(vma_table${n}_slab${slab + 1})`);
  return [
    `VMA_HAS_DOUBLES ${Number(hasDoubles)}`,
    `VMA_GROUP_SIZE ${attribute}`,
    `VMA_ITEMS ${elementsPerItem}`,
    ...staged.map((isStaged, n) => `VMA_IS_STAGED_${n} ${Number(isStaged)}`),
    ...tableSlabs.map((slabs, n) => `VMA_MORE_SLABS_${n}(each) ${moreSlabs(slabs, n).join(' ')}`),
  ]
    .map((macro) => `#define ${macro}\n`)
    .join('');
}
