// Access to single elements and fields: the hit paths, joined to their native slow paths.
import { checkChanged } from '../../checks';
import { blankMakerOf } from '../../codec/array-of';
import type { Codec } from '../../codec/codec';
import { decoderOf } from '../../codec/decoder';
import { atOffset, shapeOf } from '../../codec/definition';
import { layoutOf } from '../../codec/layout';
import { allocateBytes, viewOf } from '../../codec/memory';
import { type Field, resolvePath } from '../../codec/path';
import { type Storer, storerOf, throughScratch, writerOf } from '../../codec/store';
import type { ArrayCore } from '../core';
import type { CopiedRange } from '../schedule/range-guards';
import { RECORD } from './frame-table';
import {
  type Cells,
  type HitParts,
  privateHitPath,
  type Push,
  pushHitPath,
  sharedHitPath,
} from './hit-paths';
import { specialize } from './specialize';

/** A longer read of a shared frame would too often be spoilt by a write, so it takes the lock. */
const MAX_OPTIMISTIC_BYTES = 4096;

const MIN_LENGTH_FOR_OWN_CODE = 2 ** 14;

const CELL_TYPES = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array } as const;

const ITERATION_END = Object.freeze({ done: true, value: undefined });

/** An element, or one field of it. */
interface Target<V> {
  codec: Codec<V>;
  offset: number;
}

/** An element's bytes before and after an update of a shared array. */
interface ExchangeBuffers {
  old: Uint8Array;
  next: Uint8Array;
}

/** An update whose `change` has run. */
export interface Proposal<T> {
  readonly index: number;
  value: T;
  readonly guard: CopiedRange;
  readonly buffers: ExchangeBuffers | undefined;
}

let changesRunning = 0;

/** Whether the caller is an update's `change`, on any array. */
export function isInsideUpdate(): boolean {
  return changesRunning > 0;
}

export class Elements<T> {
  readonly cached: Field<T>;
  readonly #core: ArrayCore<T>;
  readonly #fields = new Map<unknown, Field<unknown>>();
  #uncached: Field<T> | undefined;
  #spare: ExchangeBuffers | undefined;

  constructor(core: ArrayCore<T>) {
    this.#core = core;
    this.cached = cachedAccess(core, { codec: core.codec, offset: 0 });
  }

  get uncached(): Field<T> {
    const core = this.#core;
    return (this.#uncached ??= nativeAccess(core, { codec: core.codec, offset: 0 }, false));
  }

  field(path: unknown): Field<unknown> {
    this.#core.schedule.checkOpen();
    const field =
      this.#fields.get(path) ??
      Object.freeze(cachedAccess(this.#core, resolvePath(this.#core.codec, path)));
    this.#fields.set(path, field);
    return field;
  }

  iterate(): IterableIterator<T> {
    const core = this.#core;
    const { get } = this.cached;
    let index = 0;
    core.schedule.checkOpen();
    return {
      next: () => (index < core.length ? { done: false, value: get(index++) } : ITERATION_END),
      [Symbol.iterator]() {
        return this;
      },
    };
  }

  update(index: number, change: (value: T) => T): T {
    for (;;) {
      const proposal = this.propose(index, change);
      if (this.commit(proposal)) return proposal.value;
    }
  }

  /**
   * The first half of an update: runs `change`. Until `commit`, this thread's other writes to the
   * element are refused, since they would be lost, or make the update start over for ever.
   */
  propose(index: number, change: (value: T) => T): Proposal<T> {
    const core = this.#core;
    core.admitElement(index, true);
    const buffers = core.shared ? this.#loadForExchange(index) : undefined;
    const old = buffers ? decoderOf(core.codec)(viewOf(buffers.old), 0) : this.cached.get(index);
    const guard = core.schedule.guards.guard({ start: index, count: 1 });
    changesRunning++;
    try {
      return { index, value: checkChanged(change(old)), guard, buffers };
    } catch (error) {
      core.schedule.guards.release(guard);
      throw error;
    } finally {
      changesRunning--;
    }
  }

  /**
   * Stores the proposal, and leaves in it the value as stored. Returns false, and has stored nothing,
   * if another thread has changed the element meanwhile.
   */
  commit(proposal: Proposal<T>): boolean {
    const { addon, handle, codec, schedule } = this.#core;
    const { index, value, guard, buffers } = proposal;
    try {
      schedule.admit(true); // The async calls that `change` has made come first.
    } finally {
      schedule.guards.release(guard);
    }
    if (!buffers) {
      this.cached.set(index, value);
      proposal.value = this.cached.get(index);
      return true;
    }
    storerOf(codec)(viewOf(buffers.next), atOffset, 0, value);
    this.#core.admitElement(index, true); // The value's getters may have made calls.
    const isStored = addon.compareExchange(handle, index, buffers.old, buffers.next);
    if (isStored) proposal.value = decoderOf(codec)(viewOf(buffers.next), 0);
    this.#spare = buffers;
    return isStored;
  }

  // `change` may call `update` too, and then finds no spare buffers and makes its own.
  #loadForExchange(index: number): ExchangeBuffers {
    const { addon, handle, elementBytes } = this.#core;
    const buffers = this.#spare ?? {
      old: allocateBytes(elementBytes),
      next: allocateBytes(elementBytes),
    };
    this.#spare = undefined;
    addon.load(handle, index, 0, buffers.old, true);
    return buffers;
  }
}

/**
 * The storers of arrays and bytes copy from the caller's memory after the element is located. That
 * may run earlier calls' callbacks, which could change it, so then it is copied first.
 */
function safeStorerOf<T, V>({ schedule }: ArrayCore<T>, codec: Codec<V>): Storer<V> {
  const direct = storerOf(codec);
  const kind = shapeOf(codec)?.kind;
  if (kind !== 'array' && kind !== 'bytes') return direct;
  const copying = throughScratch(codec.size, writerOf(codec));
  return (view, locate, index, value) =>
    (schedule.isClear(true) ? direct : copying)(view, locate, index, value);
}

function cachedAccess<T, V>(core: ArrayCore<T>, target: Target<V>): Field<V> {
  if (!core.shared) return privateAccess(core, target);
  // Only the built-in decoders are safe to run on bytes that may be torn.
  const isOptimistic = target.codec.size <= MAX_OPTIMISTIC_BYTES && layoutOf(target.codec);
  return isOptimistic ? sharedAccess(core, target) : nativeAccess(core, target, true);
}

function hitParts<T, V>(core: ArrayCore<T>, { codec, offset }: Target<V>): HitParts<V> {
  return {
    record: RECORD,
    table: core.table,
    view: viewOf(core.memory.frames),
    pageSize: core.frameSize,
    pageShift: pageShiftOf(core),
    elementBytes: core.elementBytes,
    offset,
    limits: core.schedule.limits,
    gauges: core.gauges,
    decode: decoderOf(codec),
    store: safeStorerOf(core, codec),
  };
}

/** Code of its own must be compiled and warmed up, so short arrays share their codec's. */
function codeOwnerOf<T, V>(core: ArrayCore<T>, target: Target<V>): object {
  return core.maxLength >= MIN_LENGTH_FOR_OWN_CODE ? target : target.codec;
}

function pageShiftOf<T>({ frameSize, length, maxLength }: ArrayCore<T>): number {
  const shift = Math.ceil(Math.log2(frameSize));
  const isWhole = 2 ** shift === frameSize || maxLength <= frameSize;
  return isWhole && length <= 2 ** 31 ? shift : -1;
}

function privateAccess<T, V>(core: ArrayCore<T>, target: Target<V>): Field<V> {
  const { addon, handle, memory } = core;
  const { offset } = target;
  const { size } = target.codec;
  const spillOffset = memory.frames.length - core.elementBytes;
  const spill = memory.frames.subarray(spillOffset, spillOffset + size);
  return specialize(privateHitPath<V>, codeOwnerOf(core, target), {
    ...hitParts(core, target),
    fault(index, writes) {
      core.admitElement(index, writes);
      return addon.fault(handle, index, offset, size, writes);
    },
    spillOffset,
    sendSpill: (index) => addon.store(handle, index, offset, spill, false),
  });
}

/**
 * `push` for a private array. `extend` makes the array one longer, unless `prepare`, which it calls
 * with the new index, throws.
 */
export function pushAccess<T>(
  core: ArrayCore<T>,
  extend: (prepare: (index: number) => number) => number,
  refuseSeveral: () => never,
): Push<T> {
  const { addon, handle, memory, elementBytes } = core;
  const target = { codec: core.codec, offset: 0 };
  const spillOffset = memory.frames.length - elementBytes;
  const bringPage = (index: number): number => addon.fault(handle, index, 0, elementBytes, true);
  return specialize(pushHitPath<T>, codeOwnerOf(core, target), {
    ...hitParts(core, target),
    fault: () => extend(bringPage),
    refuseSeveral,
    spillOffset,
    sendSpill: (index) => addon.store(handle, index, 0, memory.frames.subarray(spillOffset), false),
  });
}

function sharedAccess<T, V>(core: ArrayCore<T>, target: Target<V>): Field<V> {
  const { addon, handle, memory } = core;
  const { offset } = target;
  const { size } = target.codec;
  const scratch = new Uint8Array(new ArrayBuffer(size));
  const isAligned = size in CELL_TYPES && core.elementBytes % size === 0 && offset % size === 0;
  const cellsOf = ({ buffer, byteOffset, length }: Uint8Array): Cells => {
    const Type = CELL_TYPES[isAligned ? (size as keyof typeof CELL_TYPES) : 1];
    return new Type(buffer as ArrayBuffer, byteOffset, length / Type.BYTES_PER_ELEMENT);
  };
  return specialize(sharedHitPath<V>, codeOwnerOf(core, target), {
    ...hitParts(core, target),
    owner: (core.owner << 1) | 1,
    scratch: viewOf(scratch),
    scratchCells: cellsOf(scratch),
    cells: cellsOf(memory.frames),
    ordersLoads: process.arch === 'x64',
    admitWrite: (index) => core.admitElement(index, true),
    getNatively: nativeAccess(core, target, true).get,
    setNatively: (index) => addon.store(handle, index, offset, scratch, true),
  });
}

function nativeAccess<T, V>(core: ArrayCore<T>, target: Target<V>, cached: boolean): Field<V> {
  const { addon, handle } = core;
  const { codec, offset } = target;
  const scratch = allocateBytes(codec.size);
  const view = viewOf(scratch);
  const decode = decoderOf(codec);
  const store = safeStorerOf(core, codec);
  const admitWrite = (index: number): number => {
    core.admitElement(index, true);
    return 0;
  };
  const makeBlank =
    codec.size > MAX_OPTIMISTIC_BYTES ? blankMakerOf(codec as Codec<unknown>) : undefined;
  return {
    get(index) {
      core.admitElement(index, false);
      if (makeBlank) {
        const value = makeBlank();
        addon.load(handle, index, offset, value, cached);
        return value as V;
      }
      addon.load(handle, index, offset, scratch, cached);
      return decode(view, 0);
    },
    set(index, value) {
      store(view, admitWrite, index, value);
      addon.store(handle, index, offset, scratch, cached);
    },
  };
}
