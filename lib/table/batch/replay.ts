// Runs a batch whose steps depend on one another. The rows are fetched, the steps are taken on those
// copies, and what has changed is written back, for each key only if its row is still as it was
// found. The steps of the other keys are then taken again.
import type { Call } from '../../array/schedule/call';
import { OWN_CALLS } from '../../array/schedule/call-queue';
import { resultOf, type Routine } from '../../array/schedule/task';
import { atOffset, readerOf } from '../../codec/definition';
import { allocateBytes, viewOf } from '../../codec/memory';
import { within } from '../../codec/misfit';
import { storerOf } from '../../codec/store';
import { codedError, describe } from '../../errors';
import type { TableCalls } from '../../native-table';
import type { TableCore } from '../core';
import { COMPARES, EXPECTS_ROW, SETS } from '../exchange';
import type { Slots, Update } from './slots';

/** One key's steps since it was last stored. */
interface History {
  /** Among the fetched keys and rows. */
  readonly number: number;
  slots: number[];
  hasRow: boolean;
  /** The slot whose row is the newest, if any has been written. */
  lastWrite: number | undefined;
  isChanged: boolean;
  /** Its row is no longer known, so its further steps are left for the next round. */
  isStale: boolean;
}

type ExchangeArguments =
  Parameters<TableCalls['exchangeRows']> extends [unknown, ...infer A, unknown] ? A : never;

export function* replay<T>(core: TableCore<T>, call: Call, slots: Slots<T>): Routine<void> {
  const { offset, size } = core.key;
  slots.steps.forEach((step, slot) => {
    if (step === 'set') slots.keysAt(slot).set(slots.rowsAt(slot).subarray(offset, offset + size));
  });
  for (let left = [...slots.steps.keys()]; left.length > 0;) {
    left = yield* new Round(core, call, slots, left).run();
  }
}

class Round<T> {
  readonly #core: TableCore<T>;
  readonly #call: Call;
  readonly #slots: Slots<T>;
  readonly #group: number[];
  /** For each slot of the group, and for each key. */
  readonly #historyOf: History[];
  readonly #histories: History[] = [];
  /** For each key, what the table has as far as is known. */
  readonly #keys: Uint8Array;
  readonly #found: Uint8Array;
  readonly #rows: Uint8Array;
  readonly #left: number[] = [];

  constructor(core: TableCore<T>, call: Call, slots: Slots<T>, group: number[]) {
    this.#core = core;
    this.#call = call;
    this.#slots = slots;
    this.#group = group;
    const { keyBytes, rowBytes } = slots;
    const text = Buffer.from(slots.keys.buffer).toString('latin1', 0, slots.count * keyBytes);
    const byKey = new Map<string, History>();
    this.#historyOf = group.map((slot) => {
      const key = text.slice(slot * keyBytes, (slot + 1) * keyBytes);
      if (!byKey.has(key)) byKey.set(key, this.#addHistory());
      return byKey.get(key) as History;
    });
    this.#keys = Buffer.from([...byKey.keys()].join(''), 'latin1');
    this.#found = allocateBytes(byKey.size);
    this.#rows = allocateBytes(byKey.size * rowBytes);
  }

  /** Returns the slots that are left, in order. */
  *run(): Routine<number[]> {
    const { addon, handle } = this.#core;
    try {
      yield* resultOf(
        this.#call.submit(
          (done) => addon.lookUpKeys(handle, this.#keys, this.#found, this.#rows, done),
          'reads',
        ),
      );
    } catch (error) {
      this.#slots.fail(this.#group, error);
      return [];
    }
    for (const history of this.#histories) history.hasRow = this.#found[history.number] === 1;

    for (const [n, slot] of this.#group.entries()) {
      const hasMadeCalls = this.#takeStep(slot, this.#historyOf[n]);
      if (hasMadeCalls) yield OWN_CALLS;
    }
    const { args, settle } = this.#planExchange();
    try {
      if (args[0].length > 0) {
        yield* resultOf(
          this.#call.submit((done) => addon.exchangeRows(handle, ...args, done), 'writes'),
        );
      }
      settle();
    } catch (error) {
      settle({ error });
    }
    return this.#left.sort((a, b) => a - b);
  }

  #addHistory(): History {
    const history: History = {
      number: this.#histories.length,
      slots: [],
      hasRow: false,
      lastWrite: undefined,
      isChanged: false,
      isStale: false,
    };
    this.#histories.push(history);
    return history;
  }

  /** Says whether a callback has made calls on the table. */
  #takeStep(slot: number, history: History): boolean {
    const slots = this.#slots;
    const step = slots.steps[slot];
    let hasMadeCalls = false;
    if (typeof step === 'object' && !history.isStale) {
      hasMadeCalls = this.#runCallback(slot, step, history);
    }
    if (history.isStale) {
      slots.failures.delete(slot);
      this.#left.push(slot);
      return hasMadeCalls;
    }
    history.slots.push(slot);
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
    return hasMadeCalls;
  }

  /** A read that the callback makes must see the steps before it, so those are then stored first. */
  #runCallback(slot: number, update: Update<T>, history: History): boolean {
    const core = this.#core;
    let hasMadeCalls = false;
    core.schedule.beforeCallFromCallback = () => {
      hasMadeCalls = true;
      this.#storeNow();
    };
    core.isInsideUpdate = true;
    try {
      update.context.runInAsyncScope(this.#change, this, slot, update, history);
    } catch (error) {
      this.#slots.fail([slot], error);
    } finally {
      core.isInsideUpdate = false;
      core.schedule.beforeCallFromCallback = undefined;
    }
    return hasMadeCalls;
  }

  #change(slot: number, { change }: Update<T>, history: History): void {
    const { codec, key } = this.#core;
    const slots = this.#slots;
    const row = change(
      history.hasRow ? readerOf(codec)(viewOf(this.#newestRow(history)), 0) : undefined,
    );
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
    throw codedError(
      'ERR_VMA_INVALID_ARG',
      `An update must keep the key ${before}, not make it ${after}`,
    );
  }

  #fetchedRow({ number }: History): Uint8Array {
    const { rowBytes } = this.#slots;
    return this.#rows.subarray(number * rowBytes, (number + 1) * rowBytes);
  }

  #newestRow(history: History): Uint8Array {
    const { lastWrite } = history;
    return lastWrite === undefined ? this.#fetchedRow(history) : this.#slots.rowsAt(lastWrite);
  }

  #storeNow(): void {
    const { addon, handle, schedule } = this.#core;
    const { args, settle } = this.#planExchange();
    try {
      schedule.sendReads();
      if (args[0].length > 0) addon.exchangeRows(handle, ...args);
      settle();
    } catch (error) {
      settle({ error });
    }
  }

  /** `settle` is to be called when the exchange has ended. */
  #planExchange(): { args: ExchangeArguments; settle: (failure?: { error: unknown }) => void } {
    const slots = this.#slots;
    const { rowBytes } = slots;
    const changed = this.#histories.filter(({ isChanged }) => isChanged);
    const [steps, taken] = [allocateBytes(changed.length), allocateBytes(changed.length)];
    const [expected, desired] = [0, 1].map(() => allocateBytes(changed.length * rowBytes));
    changed.forEach((history, n) => {
      const [first] = history.slots;
      steps[n] = history.hasRow ? SETS : 0;
      if (slots.steps[first] !== 'set') steps[n] |= COMPARES;
      if (this.#found[history.number] === 1) steps[n] |= EXPECTS_ROW;
      expected.set(this.#fetchedRow(history), n * rowBytes);
      if (history.hasRow) desired.set(this.#newestRow(history), n * rowBytes);
      else desired.set(slots.keysAt(first), n * rowBytes + this.#core.key.offset);
    });

    const settle = (failure?: { error: unknown }): void => {
      changed.forEach((history, n) => {
        history.isChanged = false;
        history.isStale = taken[n] === 0;
        if (!history.isStale) {
          this.#found[history.number] = Number(history.hasRow);
          if (history.hasRow) this.#fetchedRow(history).set(this.#newestRow(history));
        } else if (failure) {
          slots.fail(history.slots, failure.error);
        } else {
          for (const slot of history.slots) slots.failures.delete(slot);
          this.#left.push(...history.slots);
        }
      });
      for (const history of this.#histories) history.slots = [];
    };
    return { args: [steps, expected, desired, [[0, rowBytes]], taken], settle };
  }
}
