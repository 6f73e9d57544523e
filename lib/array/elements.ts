// Access to single elements and fields: the hit paths, joined to their native slow paths.
import type { Codec } from '../codec/codec';
import { atOffset, readerOf, shapeOf } from '../codec/definition';
import { layoutOf } from '../codec/layout';
import { allocateBytes, bytesAt, viewOf } from '../codec/memory';
import { type Field, resolvePath } from '../codec/path';
import { type Storer, storerOf, throughScratch, writerOf } from '../codec/store';
import type { ArrayCore } from './core';
import { RECORD } from './frame-table';
import { type Cells, type HitParts, privateHitPath, sharedHitPath } from './hit-paths';
import { specialize } from './specialize';

/** A longer read of a shared frame would too often be spoilt by a write, so it takes the lock. */
const MAX_OPTIMISTIC_BYTES = 4096;

const MIN_LENGTH_FOR_OWN_CODE = 2 ** 14;

const CELL_TYPES = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array } as const;

const ITERATION_END = Object.freeze({ done: true, value: undefined });

/** An element, or one field of it. */
interface Place<V> {
  codec: Codec<V>;
  offset: number;
}

export class Elements<T> {
  readonly cached: Field<T>;
  readonly #core: ArrayCore<T>;
  readonly #fields = new Map<unknown, Field<unknown>>();
  #uncached: Field<T> | undefined;
  #spare: Uint8Array[] | undefined;

  constructor(core: ArrayCore<T>) {
    this.#core = core;
    this.cached = cachedAccess(core, { codec: core.codec, offset: 0 });
  }

  get uncached(): Field<T> {
    const core = this.#core;
    return (this.#uncached ??= nativeAccess(core, { codec: core.codec, offset: 0 }, false));
  }

  field(path: unknown): Field<unknown> {
    this.#core.order.checkOpen();
    const field =
      this.#fields.get(path) ??
      Object.freeze(cachedAccess(this.#core, resolvePath(this.#core.codec, path)));
    this.#fields.set(path, field);
    return field;
  }

  iterate(): IterableIterator<T> {
    const { order, length } = this.#core;
    const { get } = this.cached;
    let index = 0;
    order.checkOpen();
    return {
      next: () => (index < length ? { done: false, value: get(index++) } : ITERATION_END),
      [Symbol.iterator]() {
        return this;
      },
    };
  }

  update(index: number, change: (value: T) => T): T {
    this.#core.admitElement(index, true);
    if (this.#core.shared) return this.#exchange(index, change);
    const next = this.#guarding(index, change, this.cached.get(index));
    this.cached.set(index, next);
    return this.cached.get(index);
  }

  /** A write to the element from inside `change` would be lost, or make it run for ever. */
  #guarding(index: number, change: (value: T) => T, old: T): T {
    const { order } = this.#core;
    const guard = order.windows.guard({ start: index, count: 1 });
    try {
      const next = change(old);
      order.admit(true);
      return next;
    } finally {
      order.windows.close(guard);
    }
  }

  // `change` may call `update` too, and then finds no spare buffers and makes its own.
  #exchange(index: number, change: (value: T) => T): T {
    const { addon, handle, codec } = this.#core;
    const buffers = this.#spare ?? [allocateBytes(codec.size), allocateBytes(codec.size)];
    this.#spare = undefined;
    const [old, next] = buffers;
    const decode = decoderOf(codec);
    do {
      addon.load(handle, index, 0, old, true);
      const changed = this.#guarding(index, change, decode(viewOf(old), 0));
      storerOf(codec)(viewOf(next), atOffset, 0, changed);
      this.#core.admitElement(index, true); // The user's code may have fetched a copy meanwhile.
    } while (!addon.compareExchange(handle, index, old, next));
    const stored = decode(viewOf(next), 0);
    this.#spare = buffers;
    return stored;
  }
}

/**
 * A user's `decode` gets a copy of its bytes. It might keep a view of them, or call the array, and
 * either way a frame or a scratch buffer could change under it.
 */
export function decoderOf<V>(codec: Codec<V>): Codec<V>['decode'] {
  if (layoutOf(codec)) return readerOf(codec);
  const { size } = codec;
  return (view, offset) => codec.decode(viewOf(bytesAt(view, offset, size).slice()), 0);
}

/**
 * The storers of arrays and bytes copy from the caller's memory after the element is located. That
 * may run earlier calls' callbacks, which could change it, so then it is copied first.
 */
function patientStorerOf<T, V>({ order }: ArrayCore<T>, codec: Codec<V>): Storer<V> {
  const direct = storerOf(codec);
  const kind = shapeOf(codec)?.kind;
  if (kind !== 'array' && kind !== 'bytes') return direct;
  const copying = throughScratch(codec.size, writerOf(codec));
  return (view, locate, index, value) =>
    (order.isClear(true) ? direct : copying)(view, locate, index, value);
}

function cachedAccess<T, V>(core: ArrayCore<T>, place: Place<V>): Field<V> {
  if (!core.shared) return privateAccess(core, place);
  // Only the built-in decoders are safe to run on bytes that may be torn.
  const isOptimistic = place.codec.size <= MAX_OPTIMISTIC_BYTES && layoutOf(place.codec);
  return isOptimistic ? sharedAccess(core, place) : nativeAccess(core, place, true);
}

function hitParts<T, V>(core: ArrayCore<T>, { codec, offset }: Place<V>): HitParts<V> {
  return {
    record: RECORD,
    table: core.table,
    view: viewOf(core.memory.frames),
    pageSize: core.frameSize,
    pageShift: pageShiftOf(core),
    elementBytes: core.elementBytes,
    offset,
    limits: core.order.limits,
    gauges: core.gauges,
    decode: decoderOf(codec),
    store: patientStorerOf(core, codec),
  };
}

/** Code of its own must be compiled and warmed up, so short arrays share their codec's. */
function codeOwnerOf<T, V>(core: ArrayCore<T>, place: Place<V>): object {
  return core.length >= MIN_LENGTH_FOR_OWN_CODE ? place : place.codec;
}

function pageShiftOf<T>({ frameSize, length }: ArrayCore<T>): number {
  const shift = Math.ceil(Math.log2(frameSize));
  const isWhole = 2 ** shift === frameSize || length <= frameSize;
  return isWhole && length <= 2 ** 31 ? shift : -1;
}

function privateAccess<T, V>(core: ArrayCore<T>, place: Place<V>): Field<V> {
  const { addon, handle, memory } = core;
  const { offset } = place;
  const { size } = place.codec;
  const spillOffset = memory.frames.length - core.elementBytes;
  const spill = memory.frames.subarray(spillOffset, spillOffset + size);
  return specialize(privateHitPath<V>, codeOwnerOf(core, place), {
    ...hitParts(core, place),
    fault(index, writes) {
      core.admitElement(index, writes);
      return addon.fault(handle, index, offset, size, writes);
    },
    spillOffset,
    sendSpill: (index) => addon.store(handle, index, offset, spill, false),
  });
}

function sharedAccess<T, V>(core: ArrayCore<T>, place: Place<V>): Field<V> {
  const { addon, handle, memory } = core;
  const { offset } = place;
  const { size } = place.codec;
  const scratch = new Uint8Array(new ArrayBuffer(size));
  const isAligned = size in CELL_TYPES && core.elementBytes % size === 0 && offset % size === 0;
  const cellsOf = ({ buffer, byteOffset, length }: Uint8Array): Cells => {
    const Type = CELL_TYPES[isAligned ? (size as keyof typeof CELL_TYPES) : 1];
    return new Type(buffer as ArrayBuffer, byteOffset, length / Type.BYTES_PER_ELEMENT);
  };
  return specialize(sharedHitPath<V>, codeOwnerOf(core, place), {
    ...hitParts(core, place),
    owner: (core.owner << 1) | 1,
    scratch: viewOf(scratch),
    scratchCells: cellsOf(scratch),
    cells: cellsOf(memory.frames),
    ordersLoads: process.arch === 'x64',
    admitWrite: (index) => core.admitElement(index, true),
    getNatively: nativeAccess(core, place, true).get,
    setNatively: (index) => addon.store(handle, index, offset, scratch, true),
  });
}

function nativeAccess<T, V>(core: ArrayCore<T>, place: Place<V>, cached: boolean): Field<V> {
  const { addon, handle } = core;
  const { codec, offset } = place;
  const scratch = allocateBytes(codec.size);
  const view = viewOf(scratch);
  const decode = decoderOf(codec);
  const store = patientStorerOf(core, codec);
  const admitWrite = (index: number): number => {
    core.admitElement(index, true);
    return 0;
  };
  return {
    get(index) {
      core.admitElement(index, false);
      addon.load(handle, index, offset, scratch, cached);
      return decode(view, 0);
    },
    set(index, value) {
      store(view, admitWrite, index, value);
      addon.store(handle, index, offset, scratch, cached);
    },
  };
}
