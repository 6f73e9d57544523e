// Takes slots' steps one by one in the cache, as the sync calls would. It moves whole pages, but a
// callback may do anything meanwhile.
import type { Elements } from '../cache/elements';
import { OWN_CALLS, runningTurn } from '../schedule/call-queue';
import type { Routine } from '../schedule/task';
import type { Trip } from './by-card';
import type { Update } from './slots';

export function* stepInCache<T>(
  trip: Trip<T>,
  elements: Elements<T>,
  group: number[],
): Routine<void> {
  const { core, slots } = trip;
  const perRound = Math.ceil(core.table.frameCount / 4);
  for (let first = 0; first < group.length; first += perRound) {
    const round = group.slice(first, first + perRound);
    yield* fetchPages(trip, round);
    for (const slot of round) {
      const step = slots.stepAt(slot);
      try {
        if (typeof step === 'string') move(trip, slot, step === 'set');
        else yield* update(trip, elements, slots.indexAt(slot), step);
      } catch (error) {
        slots.fail([slot], error);
      }
    }
  }
}

export function areCached<T>({ core, slots }: Trip<T>, group: number[]): boolean {
  return group.every((slot) => core.table.has(core.pageOf(slots.indexAt(slot))));
}

export function* fetchPages<T>(trip: Trip<T>, group: number[]): Routine<void> {
  if (areCached(trip, group)) return;
  const { addon, handle } = trip.core;
  try {
    const indices = trip.slots.indicesOf(group);
    yield trip.call.submit((done) => addon.warm(handle, indices, done), 'reads');
  } catch {
    // Each step tries for its own page again, and reports its own failure.
  }
}

function move<T>({ core, slots }: Trip<T>, slot: number, writes: boolean): void {
  const index = slots.indexAt(slot);
  core.admitElement(index, writes);
  core.addon[writes ? 'store' : 'load'](core.handle, index, 0, slots.at(slot), true);
}

function* update<T>(
  trip: Trip<T>,
  elements: Elements<T>,
  index: number,
  step: Update<T>,
): Routine<void> {
  const { change, context } = step;
  while (!step.result) {
    const proposal = context.runInAsyncScope(() => elements.propose(index, change));
    // The calls that `change` has made come first. Yielding runs them without deepening the stack.
    if (trip.core.schedule.queue.first !== runningTurn()) yield OWN_CALLS;
    if (context.runInAsyncScope(() => elements.commit(proposal))) step.result = proposal;
  }
}
