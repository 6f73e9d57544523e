// Runs a batch whose steps depend on one another, and moves no pages for it: the elements are
// gathered, the steps are taken on those copies, and what has changed is written back.
//
// The copies hold only while nothing else writes. In a shared array the changes are therefore stored
// only if those elements are all still as they were found, and else the steps are taken again in the
// cache. And once a callback makes a call on the array, the steps so far are stored, and the rest go
// to the cache.
import { checkChanged } from '../../checks';
import type { Codec } from '../../codec/codec';
import { decoderOf } from '../../codec/decoder';
import { atOffset } from '../../codec/definition';
import { allocateBytes, viewOf } from '../../codec/memory';
import { type Storer, storerOf } from '../../codec/store';
import type { Elements } from '../cache/elements';
import { runCall } from '../schedule/call';
import type { CopiedRange } from '../schedule/range-guards';
import type { Start } from '../schedule/submission';
import { Latch, resultOf, type Routine } from '../schedule/task';
import { scatter, type Trip } from './by-card';
import { fetchPages, stepInCache } from './in-cache';
import type { Update } from './slots';

/** The steps so far on one element. */
interface History {
  /** The slot that has the element as it was found. */
  readonly first: number;
  lastWrite: number | undefined;
}

/** Yielding it lets the calls go first that a callback has put ahead. */
const NEXT_IN_QUEUE = new Latch();
NEXT_IN_QUEUE.finish();

export class Replay<T> {
  readonly #trip: Trip<T>;
  readonly #elements: Elements<T>;
  readonly #found: Uint8Array;
  readonly #foundView: DataView;
  /** By index. */
  readonly #histories = new Map<number, History>();
  readonly #historyBySlot: History[];
  readonly #decode: Codec<T>['decode'];
  readonly #encode: Storer<T>;
  readonly #taken: number[] = [];
  readonly #landings: Promise<unknown>[] = [];
  #isInterrupted = false;
  /** The steps' results are then void, and so are the errors that their callbacks threw. */
  #hasLostRace = false;
  /** On the element whose update was interrupted. */
  #guard: CopiedRange | undefined;

  constructor(trip: Trip<T>, elements: Elements<T>) {
    this.#trip = trip;
    this.#elements = elements;
    this.#found = allocateBytes(trip.slots.count * trip.core.elementBytes);
    this.#foundView = viewOf(this.#found);
    this.#historyBySlot = new Array<History>(trip.slots.count);
    this.#decode = decoderOf(trip.core.codec);
    this.#encode = storerOf(trip.core.codec);
  }

  /** Its promise resolves when the writes have landed. */
  *run(): Routine<Promise<unknown>> {
    const { core, slots } = this.#trip;
    const group = slots.live();
    try {
      const rest = (yield* this.#gather()) ? yield* this.#takeSteps(group) : group;
      core.schedule.beforeCallFromCallback = undefined;
      yield* stepInCache(this.#trip, this.#elements, rest);
    } finally {
      core.schedule.beforeCallFromCallback = undefined;
    }
    return Promise.all(this.#landings);
  }

  /** Whether the copies can be used. An earlier call's callback, on any array, may write meanwhile. */
  *#gather(): Routine<boolean> {
    const { core, call, slots } = this.#trip;
    const { addon, handle, schedule } = core;
    let isSpoilt = false;
    schedule.beforeCallFromCallback = () => (isSpoilt = true);
    try {
      const { indices } = slots;
      const gathering = call.submit(
        (done) => addon.gather(handle, indices, core.length, this.#found, done),
        'reads',
      );
      yield* resultOf(gathering);
      return !isSpoilt;
    } catch {
      return false; // In the cache, a lost card fails only its own slots.
    }
  }

  /** Returns the slots that are left. */
  *#takeSteps(group: number[]): Routine<number[]> {
    const { core, slots } = this.#trip;
    let position = 0;
    core.schedule.beforeCallFromCallback = () => this.#interrupt(group[position]);
    for (; position < group.length; position++) {
      const slot = group[position];
      const history = (this.#historyBySlot[slot] = this.#historyOf(slot));
      this.#takeStep(slot, history);
      if (this.#isInterrupted) {
        const isDone = yield* this.#finishInterrupted(slot, history);
        return group.slice(isDone ? position + 1 : position);
      }
      if (slots.stepAt(slot) !== 'get' && !slots.failures.has(slot)) history.lastWrite = slot;
      this.#taken.push(slot);
    }
    core.schedule.beforeCallFromCallback = undefined;
    yield* this.#store(this.#trip);
    return [];
  }

  #historyOf(slot: number): History {
    const index = this.#trip.slots.indexAt(slot);
    let history = this.#histories.get(index);
    if (!history) this.#histories.set(index, (history = { first: slot, lastWrite: undefined }));
    return history;
  }

  #takeStep(slot: number, history: History): void {
    const { slots } = this.#trip;
    const step = slots.stepAt(slot);
    try {
      if (step === 'get') slots.at(slot).set(this.#currentBytes(history));
      else if (step !== 'set')
        step.context.runInAsyncScope(this.#change, this, slot, step, history);
    } catch (error) {
      slots.fail([slot], error);
    }
  }

  #change(slot: number, { change }: Update<T>, { first, lastWrite }: History): void {
    const { elementBytes } = this.#trip.core;
    const { view } = this.#trip.slots;
    const source = lastWrite === undefined ? this.#foundView : view;
    const old = this.#decode(source, (lastWrite ?? first) * elementBytes);
    this.#encode(view, atOffset, slot * elementBytes, checkChanged(change(old)));
  }

  #currentBytes({ first, lastWrite }: History): Uint8Array {
    const { slots } = this.#trip;
    return lastWrite === undefined ? slots.at(first, 1, this.#found) : slots.at(lastWrite);
  }

  /** The callback's call comes right after the one made here. */
  #interrupt(slot: number): void {
    const { schedule } = this.#trip.core;
    const taken = this.#taken;
    this.#isInterrupted = true;
    const storing = runCall({ array: schedule, effect: 'writes', isPart: true }, (call) =>
      this.#storeAndGuard({ ...this.#trip, call }, slot),
    );
    this.#landings.push(storing.catch((error) => this.#trip.slots.fail(taken, error)));
  }

  *#storeAndGuard(trip: Trip<T>, slot: number): Routine<void> {
    yield* this.#store(trip);
    try {
      this.#guard = trip.core.schedule.guards.guard({ start: trip.slots.indexAt(slot), count: 1 });
    } catch (error) {
      trip.slots.fail([slot], error);
    }
  }

  /** False if the update has to start over. */
  *#finishInterrupted(slot: number, history: History): Routine<boolean> {
    const { core, slots } = this.#trip;
    const index = slots.indexAt(slot);
    yield NEXT_IN_QUEUE;
    if (this.#guard) core.schedule.guards.release(this.#guard);
    if (this.#hasLostRace && slots.failures.delete(slot)) return false;
    if (slots.failures.has(slot)) return true;
    yield* fetchPages(this.#trip, [slot]);
    try {
      core.admitElement(index, true);
      const old = this.#currentBytes(history).slice();
      return core.addon.compareExchange(core.handle, index, old, slots.at(slot));
    } catch (error) {
      slots.fail([slot], error);
      return true;
    }
  }

  *#store(trip: Trip<T>): Routine<void> {
    const writes = this.#taken.filter((slot) => this.#historyBySlot[slot].lastWrite === slot);
    if (trip.core.shared) return yield* this.#exchange(trip, writes);
    this.#landings.push(scatter(trip, writes).then(() => this.#spreadFailures()));
  }

  *#exchange(trip: Trip<T>, writes: number[]): Routine<void> {
    if (writes.length === 0) return;
    const { core, call, slots } = trip;
    const matched = allocateBytes(1);
    try {
      const indices = slots.indicesOf(writes);
      const firsts = writes.map((slot) => this.#historyBySlot[slot].first);
      const [old, next] = [slots.pack(firsts, this.#found), slots.pack(writes)];
      const start: Start<void> = (done) =>
        core.addon.exchange(core.handle, indices, old, next, matched, done);
      yield* resultOf(call.submit(start, 'writes'));
    } catch (error) {
      if (matched[0]) slots.fail(writes, error);
    }
    if (matched[0]) return this.#spreadFailures();
    this.#hasLostRace = true;
    for (const slot of this.#taken) slots.failures.delete(slot);
    yield* stepInCache(trip, this.#elements, this.#taken);
  }

  /** Where an element's last write has failed, none of its steps has taken effect. */
  #spreadFailures(): void {
    const { failures } = this.#trip.slots;
    if (failures.size === 0) return;
    for (const slot of this.#taken) {
      const { lastWrite = -1 } = this.#historyBySlot[slot];
      if (failures.has(lastWrite)) failures.set(slot, failures.get(lastWrite));
    }
  }
}
