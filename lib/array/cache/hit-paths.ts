// What runs on a cache hit. These functions are copied from their source text (see specialize.ts),
// so they may use nothing but their argument and JavaScript's globals.
import type { Field } from '../../codec/path';
import type { Storer } from '../../codec/store';
import type { FrameTable, RECORD } from './frame-table';

export interface HitParts<V> {
  record: typeof RECORD;
  table: FrameTable;
  view: DataView;
  pageSize: number;
  /** log2 of `pageSize` where that is whole and every index fits 31 bits, else -1. */
  pageShift: number;
  elementBytes: number;
  /** Of the field within its element. */
  offset: number;
  /** Reads may take the hit path below index `limits[0]`, and writes below `limits[1]`. */
  limits: Float64Array;
  /** The same limits in 31 bits, and then the count of hits: see `gaugesFor`. */
  gauges: Int32Array;
  decode: (view: DataView, offset: number) => V;
  store: Storer<V>;
}

export interface PrivateParts<V> extends HitParts<V> {
  /** Does all that a hit doesn't, refusals too, and returns the offset in `view`. */
  fault: (index: number, writes: boolean) => number;
  /** The offset that `fault` gives when there is no frame: a write must then be sent on. */
  spillOffset: number;
  sendSpill: (index: number) => void;
}

/**
 * For an array of one thread, whose table changes only inside that thread's calls.
 *
 * V8 inlines some 900 bytes of bytecode into a caller, of which a struct's codec may take half. So
 * `shortcut` has only the commonest case, and the constants are `var`, which needs no check at each
 * use. Shifts, `imul` and `| 0` spare the overflow checks: a cache has less than 2^31 bytes.
 */
export function privateHitPath<V>(parts: PrivateParts<V>): Field<V> {
  /* eslint-disable no-var */
  var { view, pageSize, pageShift, elementBytes, offset, limits, gauges, decode, store } = parts;
  var { fault, spillOffset, sendSpill } = parts;
  var { tags, readMarks, writeMarks, hints, hashShift } = parts.table;
  var { SHIFT, USED, FIBONACCI } = parts.record;
  var { imul } = Math;

  // `writes` is 0 or 1. V8 knows each view's address only where a store names that view alone.
  var visit = (frame: number, page: number, index: number, writes: number): number => {
    if (writes) writeMarks[frame << SHIFT] = USED;
    else readMarks[frame << SHIFT] = USED;
    if ((gauges[2] = (gauges[2] + 1) | 0) === 0) gauges[3]++;
    return (imul(imul(frame - page, pageSize) + index, elementBytes) + offset) | 0;
  };

  var search = (index: number, writes: number): number => {
    if (Number.isInteger(index) && index >= 0 && index < limits[writes]) {
      const page = Math.floor(index / pageSize);
      const slot = imul(page, FIBONACCI) >>> hashShift;
      const frame = hints[tags[hints[slot] << SHIFT] === page ? slot : slot ^ 1];
      if (tags[frame << SHIFT] === page) return visit(frame, page, index, writes);
    }
    return fault(index, writes === 1) | 0;
  };

  var shortcut = (index: number, writes: number): number => {
    if (typeof index === 'number' && index >>> 0 === index && index < gauges[writes]) {
      const page = index >>> pageShift;
      const frame = hints[imul(page, FIBONACCI) >>> hashShift];
      if (tags[frame << SHIFT] === page) return visit(frame, page, index, writes);
    }
    return search(index, writes) | 0;
  };

  var locate = pageShift >= 0 ? shortcut : search;
  var locateForWriting = (index: number): number => locate(index, 1);
  /* eslint-enable no-var */

  return {
    get: (index) => decode(view, locate(index, 0)),
    set: (index, value) => {
      if (store(view, locateForWriting, index, value) === spillOffset) sendSpill(index);
    },
  };
}

/** Unlike an Array's, it takes one value. */
export type Push<V> = (value: V, ...more: unknown[]) => number;

/** For a resizable array of one thread. `fault` makes it one longer, and gives the new offset. */
export function pushHitPath<V>(
  parts: Omit<PrivateParts<V>, 'fault'> & { fault: () => number; refuseSeveral: () => never },
): Push<V> {
  /* eslint-disable no-var */
  var { view, pageSize, elementBytes, limits, gauges, store } = parts;
  var { fault, refuseSeveral, spillOffset, sendSpill } = parts;
  var { tags, writeMarks, hints, hashShift } = parts.table;
  var { SHIFT, USED, FIBONACCI } = parts.record;
  var { imul } = Math;

  var locateNext = (): number => {
    const index = limits[2];
    const page = Math.floor(index / pageSize);
    const slot = imul(page, FIBONACCI) >>> hashShift;
    const frame = hints[tags[hints[slot] << SHIFT] === page ? slot : slot ^ 1];
    if (index >= limits[3] || tags[frame << SHIFT] !== page) return fault() | 0;

    limits[0] = limits[1] = limits[2] = index + 1;
    if (index < 2 ** 31 - 1) gauges[0] = gauges[1] = index + 1;
    writeMarks[frame << SHIFT] = USED;
    if ((gauges[2] = (gauges[2] + 1) | 0) === 0) gauges[3]++;
    return imul(imul(frame - page, pageSize) + index, elementBytes);
  };
  /* eslint-enable no-var */

  return (value, ...more) => {
    if (more.length > 0) refuseSeveral();
    if (store(view, locateNext, 0, value) === spillOffset) sendSpill(limits[2] - 1);
    return limits[2];
  };
}

/** A typed array over the frames whose items are as wide as the value, where one can be. */
export type Cells = Uint8Array | Uint16Array | Uint32Array | BigUint64Array;

export interface SharedParts<V> extends HitParts<V> {
  /** This thread's odd lock word. */
  owner: number;
  /** Private memory for one value, which `cells` can copy from with a single store or `set`. */
  scratch: DataView;
  scratchCells: Cells;
  cells: Cells;
  /** Whether the processor keeps plain loads in order, as x86 does. */
  ordersLoads: boolean;
  /** Refuses the write, or waits for the calls ahead of it. */
  admitWrite: (index: number) => void;
  getNatively: (index: number) => V;
  /** Stores what is in `scratch`. */
  setNatively: (index: number) => void;
}

/** For an array of many threads: reads validate the frame's version, and writes lock the frame. */
export function sharedHitPath<V>(parts: SharedParts<V>): Field<V> {
  const { view, pageSize, elementBytes, offset, limits, gauges, decode, store } = parts;
  const { owner, scratch, scratchCells, cells, ordersLoads } = parts;
  const { admitWrite, getNatively, setNatively } = parts;
  const { words, hints, hashShift } = parts.table;
  const { SHIFT, LOCK, VERSION, REFERENCED, DIRTY, TAG, FIBONACCI } = parts.record;
  const cellBytes = cells.BYTES_PER_ELEMENT;
  const isOneCell = scratchCells.length === 1;

  const likelyFrame = (page: number): number => {
    const slot = Math.imul(page, FIBONACCI) >>> hashShift;
    const frame = hints[slot];
    return words[(frame << SHIFT) | TAG] === page ? frame : hints[slot ^ 1];
  };
  const offsetOf = (frame: number, page: number, index: number): number =>
    ((frame - page) * pageSize + index) * elementBytes + offset;
  // The mark is read first, so that readers of one page don't fight over its cache line.
  const noteHit = (record: number): void => {
    if (words[record + REFERENCED] === 0) words[record + REFERENCED] = 1;
    if ((gauges[2] = (gauges[2] + 1) | 0) === 0) gauges[3]++;
  };
  const admit = (index: number): number => {
    if (!(Number.isInteger(index) && index >= 0 && index < limits[1])) admitWrite(index);
    return 0;
  };

  const get = (index: number): V => {
    if (Number.isInteger(index) && index >= 0 && index < limits[0]) {
      const page = Math.floor(index / pageSize);
      const frame = likelyFrame(page);
      const record = frame << SHIFT;
      const lock = record + LOCK;
      const version = Atomics.load(words, lock);
      if ((version & 1) === 0 && words[record + TAG] === page) {
        const value = decode(view, offsetOf(frame, page, index));
        const now = ordersLoads ? Atomics.load(words, lock) : Atomics.or(words, lock, 0);
        if (now === version) {
          noteHit(record);
          return value;
        }
      }
    }
    return getNatively(index);
  };

  // Between lock and unlock there is no loop and no call to JavaScript: those are the places where
  // `terminate()` stops a thread.
  const set = (index: number, value: V): void => {
    store(scratch, admit, index, value);
    const page = Math.floor(index / pageSize);
    const frame = likelyFrame(page);
    const record = frame << SHIFT;
    const cell = offsetOf(frame, page, index) / cellBytes;
    const version = words[record + LOCK] & ~1;
    if (
      words[record + TAG] === page &&
      Atomics.compareExchange(words, record + LOCK, version, owner) === version
    ) {
      const isThere = words[record + TAG] === page;
      if (isThere) {
        words[record + DIRTY] = 1;
        if (isOneCell) cells[cell] = scratchCells[0];
        else (cells as Uint8Array).set(scratchCells as Uint8Array, cell);
      }
      words[record + VERSION] = version + 2;
      Atomics.store(words, record + LOCK, (version + 2) | 0);
      if (isThere) return noteHit(record);
    }
    setNatively(index);
  };

  return { get, set };
}
