// The host's side of scan.cl and one_pass.cl.
import { u32, u64 } from '../../codec/scalars';
import type { CommandList } from '../../job/job';
import { kernelStruct, uint } from '../../job/kernel-types';
import { launchLookingBack } from '../../job/look-back';
import type { Program } from '../../job/programs/program';
import { lanesOf, ROUNDS, type Selection, Sweep, type SweepVariant } from '../../job/sweep';

/**
 * Says where the sums of the segments are, in index order. With n routes, segment s has route s % n,
 * and its sum is at `first + step * floor(s / n)`.
 */
export const Route = kernelStruct('Route', { first: u32, step: u32 });
export const SumOrder = kernelStruct('SumOrder', {
  segments: u32,
  route_count: u32,
  is_float: u32,
});

/** The buffers with which a card turns sums into carries. */
export interface Carries {
  /** A u64 for each segment: its sum, which `findCarries` turns into the sum of all before. */
  sums: number;
  /** The sum of what lies before the first segment. It is then advanced past the last. */
  carry: number | null;
}

export function findCarries(
  { commands, program, selection }: Sweep,
  { sums, carry }: Carries,
  { segments, routes, routeCount }: { segments: number; routes: number | null; routeCount: number },
): void {
  const is_float = Number(selection.field?.kind === 'float');
  const order = SumOrder.pack({ segments, route_count: routeCount, is_float });
  const bundles = Math.ceil(segments / (ROUNDS * program.groupSize));
  const totals = bundles > 1 || carry !== null ? commands.scratch((bundles + 1) * u64.size) : null;
  const args = [sums, order, routes, totals, carry];
  if (totals !== null) commands.launch(program, 'add_up_bundles', bundles, args);
  commands.launch(program, 'find_carries', bundles, args);
}

/** For a range that lies on one card. */
export function scanOnCard(
  commands: CommandList,
  program: Program<SweepVariant>,
  selection: Selection,
  inclusive: boolean,
): void {
  // Which sums a look-back meets is a matter of timing, and so would be the last bits of a float.
  if (program.fastPaths.looksBack && selection.field?.kind !== 'float') {
    scanInOnePass(new Sweep(commands, program, selection, heldLengthOf(program)), inclusive);
  } else {
    scanInTwoPasses(new Sweep(commands, program, selection), inclusive);
  }
}

export function scanInTwoPasses(sweep: Sweep, inclusive: boolean): void {
  const { commands, segments } = sweep;
  const sums = commands.scratch(segments * u64.size);
  sweep.launch('add_up_segments', sums, uint(0));
  findCarries(sweep, { sums, carry: null }, { segments, routes: null, routeCount: 1 });
  sweep.launch('scan_segments', sums, uint(0), uint(inclusive));
}

/** The loads whose values a work-item of a one-pass scan keeps in its registers. */
export function heldRoundsOf(variant: SweepVariant): number {
  return variant.shape && lanesOf(variant) <= 4 ? 8 : 4;
}

export function heldLengthOf({ variant, groupSize }: Program<SweepVariant>): number {
  return heldRoundsOf(variant) * groupSize * lanesOf(variant);
}

/** No segment is longer than what a group holds. */
export function scanInOnePass(sweep: Sweep, inclusive: boolean): void {
  launchLookingBack(sweep, 'scan_in_one_pass', uint(inclusive));
}
