// The host's side of scan.cl.
import { u32 } from '../../codec/scalars';
import type { CommandList } from '../../job/job';
import { kernelStruct, uint } from '../../job/kernel-types';
import type { Sweep } from '../../job/sweep';
import { SUM_BYTES } from '../sum/sum';

/**
 * Says where the sums of the segments are, in index order. With n routes, segment s has route s % n,
 * and its sum is at `first + step * floor(s / n)`.
 */
export const Route = kernelStruct('Route', { first: u32, step: u32 });

/** The buffers with which a card turns sums into carries. */
export interface Carries {
  /** A `ulong2` for each segment: its sum, which `findCarries` turns into the sum of all before. */
  sums: number;
  /** The sum of what lies before the first segment. It is then advanced past the last. */
  carry: number | null;
}

export function findCarries(
  commands: CommandList,
  { program, selection }: Sweep,
  { sums, carry }: Carries,
  order: { segments: number; routes: number | null; routeCount: number },
): void {
  const floats = uint(selection.field?.kind === 'float');
  const args = [sums, uint(order.segments), order.routes, uint(order.routeCount), floats, carry];
  commands.launch(program, 'find_carries', 1, args);
}

/** All three passes, for a range that lies on one card. */
export function scanOnCard(sweep: Sweep, inclusive: boolean): void {
  const { commands, segments } = sweep;
  const sums = commands.scratch(segments * SUM_BYTES);
  sweep.launch('sum_matches', sums, uint(0));
  findCarries(commands, sweep, { sums, carry: null }, { segments, routes: null, routeCount: 1 });
  sweep.launch('scan_segments', sums, uint(0), uint(inclusive));
}
