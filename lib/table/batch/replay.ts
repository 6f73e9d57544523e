// Runs a batch whose steps depend on one another. The rows are fetched, the steps are taken on those
// copies, and what has changed is written back as a whole. That fails if another thread has changed
// a row that a step has seen, or if they don't fit. The calls are then tried again in order, fewer at a time.
import type { Call } from '../../array/schedule/call';
import { OWN_CALLS } from '../../array/schedule/call-queue';
import { resultOf, type Routine } from '../../array/schedule/task';
import { checkChanged } from '../../checks';
import { decoderOf } from '../../codec/decoder';
import { atOffset } from '../../codec/definition';
import { allocateBytes, viewOf } from '../../codec/memory';
import { within } from '../../codec/misfit';
import { storerOf } from '../../codec/store';
import { type CodedError, codedError, describe } from '../../errors';
import type { ExchangeArguments } from '../../native-table';
import type { TableCore } from '../core';
import { ANY_ROW, COMPARES, EXPECTS_ROW, KEEPS, SETS } from '../exchange';
import type { Slots, Update } from './slots';

interface Trip<T> {
  readonly core: TableCore<T>;
  readonly call: Call;
  readonly slots: Slots<T>;
}

/** One key's steps since it was last stored. */
interface History {
  /** Among the fetched keys and rows. */
  readonly number: number;
  firstSlot: number | undefined;
  /** The slot whose row is the newest, if any has been written. */
  lastWrite: number | undefined;
  hasRow: boolean;
  isChanged: boolean;
}

/** Why a round has ended early. */
type Setback = 'lost a race' | { error: unknown };

export function isLackOfRoom(error: unknown): boolean {
  const { code } = error as CodedError;
  return code === 'ERR_VMA_OUT_OF_MEMORY' || code === 'ERR_VMA_OUT_OF_RANGE';
}

/** `counts` has the number of slots of each call. */
export function* replay<T>(trip: Trip<T>, counts: readonly number[]): Routine<void> {
  const { core, slots } = trip;
  const { offset, size } = core.key;
  slots.steps.forEach((step, slot) => {
    if (step === 'set') slots.keysAt(slot).set(slots.rowsAt(slot).subarray(offset, offset + size));
  });
  const starts = [0];
  counts.forEach((count, n) => starts.push(starts[n] + count));

  for (let first = 0, most = counts.length; first < counts.length;) {
    const end = Math.min(first + most, counts.length);
    const round = new Round(trip, starts[first], starts[end]);
    const setback = yield* round.run();
    while (starts[first] < round.firstUnstored) first++;
    const mayPassAlone =
      typeof setback === 'object' && isLackOfRoom(setback.error) && end - first > 1;
    if (setback === 'lost a race' || mayPassAlone) {
      for (let slot = starts[first]; slot < starts[end]; slot++) slots.failures.delete(slot);
      most = Math.ceil((end - first) / 2);
      continue;
    }
    for (let slot = starts[first]; slot < starts[end]; slot++) slots.fail([slot], setback?.error);
    first = end;
    most = Math.min(2 * most, counts.length);
  }
}

/** One try at the slots from `first` up to `end`. */
class Round<T> {
  firstUnstored: number;
  readonly #trip: Trip<T>;
  readonly #first: number;
  /** For each slot, and for each key. */
  readonly #historyOf: History[] = [];
  readonly #histories: History[];
  /** For each key, what the table has as far as is known. */
  readonly #keys: Uint8Array;
  readonly #found: Uint8Array;
  readonly #rows: Uint8Array;
  #setback: Setback | undefined;
  #hasStored = false;

  constructor(trip: Trip<T>, first: number, end: number) {
    this.#trip = trip;
    this.#first = this.firstUnstored = first;
    const { keys, keyBytes, rowBytes } = trip.slots;
    const text = Buffer.from(keys.buffer).toString('latin1', first * keyBytes, end * keyBytes);
    const byKey = new Map<string, History>();
    for (let at = 0; at < text.length; at += keyBytes) {
      const key = text.slice(at, at + keyBytes);
      const history = byKey.get(key) ?? {
        number: byKey.size,
        firstSlot: undefined,
        lastWrite: undefined,
        hasRow: false,
        isChanged: false,
      };
      byKey.set(key, history);
      this.#historyOf.push(history);
    }
    this.#histories = [...byKey.values()];
    this.#keys = Buffer.from([...byKey.keys()].join(''), 'latin1');
    this.#found = allocateBytes(byKey.size);
    this.#rows = allocateBytes(byKey.size * rowBytes);
  }

  *run(): Routine<Setback | undefined> {
    const { core, call } = this.#trip;
    const { addon, handle } = core;
    const fetched = [this.#keys, this.#found, this.#rows] as const;
    try {
      yield* resultOf(call.submit((done) => addon.lookUpKeys(handle, ...fetched, done), 'reads'));
      for (const history of this.#histories) history.hasRow = this.#found[history.number] === 1;

      for (const [n, history] of this.#historyOf.entries()) {
        const slot = this.#first + n;
        const step = this.#trip.slots.steps[slot];
        if (typeof step === 'object' && this.#runCallback(slot, step, history)) yield OWN_CALLS;
        if (this.#setback) return this.#setback;
        this.#takeStep(slot, history);
      }
      const { args, settle } = this.#planExchange(this.#first + this.#historyOf.length);
      if (args[0].length > 0) {
        yield* resultOf(call.submit((done) => addon.exchangeRows(handle, ...args, done), 'writes'));
      }
      settle();
      return this.#setback;
    } catch (error) {
      return { error };
    }
  }

  /** An update's callback has run. */
  #takeStep(slot: number, history: History): void {
    const { slots } = this.#trip;
    const step = slots.steps[slot];
    history.firstSlot ??= slot;
    if (step === 'get' || step === 'delete') slots.found[slot] = Number(history.hasRow);
    if (step === 'get') {
      if (history.hasRow) slots.rowsAt(slot).set(this.#newestRow(history));
      else slots.rowsAt(slot).fill(0);
    } else if (!slots.failures.has(slot)) {
      const hasRow = step === 'set' || (step !== 'delete' && slots.found[slot] === 1);
      history.isChanged ||= hasRow || history.hasRow;
      history.hasRow = hasRow;
      history.lastWrite = slot;
    }
  }

  /** Says whether it has made calls on the table. Those must see the steps before it. */
  #runCallback(slot: number, update: Update<T>, history: History): boolean {
    const { core, slots } = this.#trip;
    let hasMadeCalls = false;
    core.schedule.beforeCallFromCallback = () => {
      hasMadeCalls = true;
      this.#storeUpTo(slot);
    };
    core.isInsideUpdate = true;
    try {
      update.context.runInAsyncScope(this.#change, this, slot, update, history);
    } catch (error) {
      slots.fail([slot], error);
    } finally {
      core.isInsideUpdate = false;
      core.schedule.beforeCallFromCallback = undefined;
    }
    return hasMadeCalls;
  }

  #change(slot: number, { change }: Update<T>, history: History): void {
    const { core, slots } = this.#trip;
    const { codec, key } = core;
    const old = history.hasRow ? decoderOf(codec)(viewOf(this.#newestRow(history)), 0) : undefined;
    const row = checkChanged(change(old));
    slots.found[slot] = Number(row !== undefined);
    if (row === undefined) return;
    try {
      storerOf(codec)(slots.rowView, atOffset, slot * codec.size, row);
    } catch (error) {
      throw within(error, '', 'row');
    }
    const newKey = slots.rowsAt(slot).subarray(key.offset, key.offset + key.size);
    if (Buffer.compare(newKey, slots.keysAt(slot)) === 0) return;
    const [before, after] = [slots.keysAt(slot), newKey].map((bytes) =>
      describe(key.codec.decode(viewOf(bytes), 0)),
    );
    const message = `An update must keep the key ${before}, not make it ${after}`;
    throw codedError('ERR_VMA_INVALID_ARG', message);
  }

  #fetchedRow({ number }: History): Uint8Array {
    const { rowBytes } = this.#trip.slots;
    return this.#rows.subarray(number * rowBytes, (number + 1) * rowBytes);
  }

  #newestRow(history: History): Uint8Array {
    const { lastWrite } = history;
    return lastWrite === undefined ? this.#fetchedRow(history) : this.#trip.slots.rowsAt(lastWrite);
  }

  #storeUpTo(end: number): void {
    const { addon, handle, schedule } = this.#trip.core;
    try {
      const { args, settle } = this.#planExchange(end);
      schedule.sendReads();
      if (args[0].length > 0) addon.exchangeRows(handle, ...args);
      settle();
      this.#hasStored = true;
    } catch (error) {
      this.#setback = { error };
    }
  }

  /**
   * Steps that change nothing stand at the instant of the fetch. Beside others, they have to hold
   * at the later instant of the exchange.
   */
  #historiesToExchange(): History[] {
    const changed = this.#histories.filter(({ isChanged }) => isChanged);
    const isAfterFetch = changed.length > 0 || this.#hasStored;
    if (!isAfterFetch || !this.#trip.core.rows.shared) return changed;
    return this.#histories.filter(({ firstSlot }) => firstSlot !== undefined);
  }

  /** For the steps before `end`. `settle` is to be called when the exchange has ended. */
  #planExchange(end: number): { args: ExchangeArguments; settle: () => void } {
    const { core, slots } = this.#trip;
    const { rowBytes } = slots;
    const histories = this.#historiesToExchange();
    const [steps, taken] = [allocateBytes(histories.length), allocateBytes(histories.length)];
    const [expected, desired] = [0, 1].map(() => allocateBytes(histories.length * rowBytes));
    histories.forEach((history, n) => {
      const firstSlot = history.firstSlot as number;
      if (!history.isChanged) steps[n] = KEEPS;
      else if (history.hasRow) steps[n] = SETS;
      if (slots.steps[firstSlot] !== 'set') steps[n] |= COMPARES;
      if (slots.steps[firstSlot] === 'delete') steps[n] |= ANY_ROW;
      if (this.#found[history.number] === 1) steps[n] |= EXPECTS_ROW;
      expected.set(this.#fetchedRow(history), n * rowBytes);
      if (history.hasRow) desired.set(this.#newestRow(history), n * rowBytes);
      else desired.set(slots.keysAt(firstSlot), n * rowBytes + core.key.offset);
    });

    const settle = (): void => {
      if (taken[0] === 0) return void (this.#setback = 'lost a race');
      this.firstUnstored = end;
      for (const history of histories) {
        this.#found[history.number] = Number(history.hasRow);
        if (history.hasRow) this.#fetchedRow(history).set(this.#newestRow(history));
        history.isChanged = false;
        history.firstSlot = undefined;
      }
    };
    return { args: [steps, expected, desired, [[0, rowBytes]], true, taken], settle };
  }
}
