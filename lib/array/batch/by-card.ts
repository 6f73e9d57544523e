// Moves slots' values to and from the cards. Each card's part travels alone, so that a lost card
// fails only its own slots. The promises never reject.
import { allocateBytes } from '../../codec/memory';
import type { ArrayCore } from '../core';
import type { Call } from '../schedule/call';
import type { Slots } from './slots';

export interface Trip<T> {
  readonly core: ArrayCore<T>;
  readonly call: Call;
  readonly slots: Slots<T>;
}

function splitByCard<T>({ core, slots }: Trip<T>, group: number[]): number[][] {
  if (core.cycle.length === 1) return group.length > 0 ? [group] : [];
  const parts = core.cards.map((): number[] => []);
  for (const slot of group) parts[core.cycle[core.channelOf(slots.indexAt(slot))]].push(slot);
  return parts.filter((part) => part.length > 0);
}

/** For all slots. */
export function gather<T>(trip: Trip<T>): Promise<unknown> {
  if (trip.core.cycle.length === 1) return gatherPart(trip);
  return all(splitByCard(trip, trip.slots.live()).map((part) => gatherPart(trip, part)));
}

/** The last of two slots with one index wins. */
export function scatter<T>(trip: Trip<T>, group: number[]): Promise<unknown> {
  return all(splitByCard(trip, group).map((part) => scatterPart(trip, part)));
}

/** Without `part`, for all slots. */
async function gatherPart<T>({ core, call, slots }: Trip<T>, part?: number[]): Promise<void> {
  const { addon, handle, elementBytes, length } = core;
  try {
    const bytes = part ? allocateBytes(part.length * elementBytes) : slots.at(0, slots.count);
    const indices = part ? slots.indicesOf(part) : slots.indices;
    await call
      .submit((done) => addon.gather(handle, indices, length, bytes, done), 'reads')
      .toPromise();
    if (part) slots.unpack(part, bytes);
  } catch (error) {
    slots.fail(part ?? slots.live(), error);
  }
}

async function scatterPart<T>({ core, call, slots }: Trip<T>, part: number[]): Promise<void> {
  const { addon, handle, length } = core;
  try {
    const [indices, bytes] = [slots.indicesOf(part), slots.pack(part)];
    await call
      .submit((done) => addon.scatter(handle, indices, length, bytes, done), 'writes')
      .toPromise();
  } catch (error) {
    slots.fail(part, error);
  }
}

function all(promises: Promise<void>[]): Promise<unknown> {
  return promises.length === 1 ? promises[0] : Promise.all(promises);
}
