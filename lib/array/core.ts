// The state behind one VirtualMultiArray object, which all its calls work on.
import { type Card, checkCards, warnOfMiscompilation } from '../cards/card';
import { checkIndex, checkRange, type Span } from '../checks';
import type { Codec } from '../codec/codec';
import { invalidArgument } from '../errors';
import {
  type Addon,
  type ArrayArguments,
  type ArrayHandle,
  type Done,
  loadAddon,
  type Ticket,
} from '../native';
import { BufferPool } from './transfer/buffer-pool';
import { allocateCache, type CacheMemory, FrameTable } from './cache/frame-table';
import { gaugesFor } from './cache/hit-counts';
import {
  ARRAY_OPTION_KEYS,
  type ArrayOptions,
  longestOf,
  type Range,
  resolveOptions,
} from './options';
import type { Call, CallRoutine } from './schedule/call';
import { Schedule } from './schedule/schedule';
import type { Routine } from './schedule/task';
import { UseCount } from './use-count';

interface Origin {
  handle: ArrayHandle;
  memory: CacheMemory;
  maxLength: number | undefined;
  pageSize: number;
  shared: boolean;
  maxPendingCalls: number;
}

/** What queries need to know of an array that holds a table's rows: see table/rows-at-rest.ts. */
export interface TableRows {
  /** For each shard, the rows at its start. They are right inside `hold`. */
  readonly lengths: readonly number[];
  /** Keeps the rows as they are while the routine runs, which may be more than once. */
  hold<R>(call: Call, routine: CallRoutine<R>): Routine<R | Promise<R>>;
  /** For a call that has ended, and may have been stopped inside `hold`. */
  release(call: Call): void;
  releaseAll(): void;
  /** Gives each result the `key` of the row at its index. */
  addKeys(call: Call, results: { index: number }[]): Routine<void>;
}

const cores = new WeakMap<object, unknown>();

export class ArrayCore<T> {
  readonly addon: Addon = loadAddon();
  readonly handle: ArrayHandle;
  /** The same in every attached thread. */
  readonly id: number;
  readonly codec: Codec<T>;
  readonly elementBytes: number;
  /** As the user gave it. For a fixed array, its length. */
  maxLength: number;
  readonly isResizable: boolean;
  readonly shared: boolean;
  readonly maxPendingCalls: number;
  /** The VirtualMultiArray, once there is one. */
  front: object | undefined;
  asTable: TableRows | undefined;

  readonly cards: readonly Card[];
  /** Whether kernels leave the processor free. */
  readonly isOnGpus: boolean;
  /** Whether none of it lies on the host card. */
  readonly runsKernels: boolean;
  readonly hasWaitingKernels: boolean;
  readonly memMult: readonly number[];
  /** For each channel, the position of its card in `cards`. */
  readonly cycle: readonly number[];
  /** For each card, the elements in a full slab. */
  readonly slabLengths: readonly number[];
  readonly pageSize: number;
  /** The elements in a frame: `pageSize`, unless the whole array is shorter. */
  readonly frameSize: number;

  readonly memory: CacheMemory;
  readonly table: FrameTable;
  /** This thread's number in the frames' lock words. */
  readonly owner: number;
  readonly gauges = gaugesFor(this);

  readonly schedule: Schedule;
  readonly pool: BufferPool;

  /** The views that users' code has just now. */
  readonly lentViews = new UseCount();
  /** The snapshots that are being read. */
  readonly snapshots = new UseCount();

  constructor(codec: Codec<T>, origin: Origin) {
    const { handle, memory, maxLength, pageSize, shared, maxPendingCalls } = origin;
    const { id, owner, length, shards, cycle, hasWaitingKernels, ...cache } =
      this.addon.describeArray(handle);
    this.handle = handle;
    this.id = id;
    this.codec = codec;
    this.elementBytes = codec.size;
    this.maxLength = maxLength ?? length;
    this.isResizable = maxLength !== undefined;
    this.shared = shared;
    this.maxPendingCalls = maxPendingCalls;

    const cards = shards.map(({ cardId }) => ({ id: cardId }));
    const memMult = shards.map(() => 0);
    for (const card of cycle) memMult[card]++;
    this.cards = Object.freeze(checkCards('cards', cards));
    shards.forEach(({ isUnoptimized }, position) => {
      if (isUnoptimized) warnOfMiscompilation(this.cards[position], 'storage');
    });
    const inUse = this.cards.filter((_, position) => memMult[position] > 0);
    this.isOnGpus = inUse.every((card) => card.kind === 'gpu');
    this.runsKernels = inUse.every((card) => card.kind !== 'host');
    this.hasWaitingKernels = hasWaitingKernels;
    this.memMult = Object.freeze(memMult);
    this.cycle = cycle;
    this.slabLengths = shards.map((shard) => shard.slabLength);
    this.pageSize = pageSize;
    this.frameSize = cache.pageSize;

    this.memory = memory;
    this.table = new FrameTable(memory.table, cache.frameCount);
    this.owner = owner;

    this.pool = new BufferPool(handle);
    const scheduled = { length, shared, gauges: this.gauges, maxPendingCalls };
    this.schedule = new Schedule(scheduled, {
      releaseHolds: () => this.asTable?.releaseAll(),
      release: () => {
        this.pool.close();
        this.addon.closeArray(handle);
      },
    });
  }

  /** Other threads may make a shared array longer at any time. */
  get length(): number {
    const { schedule } = this;
    if (this.isResizable && this.shared && !schedule.isClosed) {
      const length = this.addon.sharedLength(this.handle);
      if (length > schedule.length) schedule.setLength(length);
    }
    return schedule.length;
  }

  static create<T>(codec: Codec<T>, length: unknown, options?: ArrayOptions): ArrayCore<T> {
    const { args, coreFor } = prepareArray(codec, length, options, true);
    return coreFor(loadAddon().createArray(...args));
  }

  /** Without `zeroed`, the caller must write every element before a user gets the array. */
  static createAsync<T>(
    codec: Codec<T>,
    length: number,
    { options, zeroed }: { options: ArrayOptions; zeroed: boolean },
    done: Done<ArrayCore<T> | undefined>,
  ): Ticket {
    const { args, coreFor } = prepareArray(codec, length, options, zeroed);
    return loadAddon().createArray(...args, (error, handle) => {
      done(error, error ? undefined : coreFor(handle));
    });
  }

  /** For a fixed, private array that no user has yet. It keeps its VRAM. */
  shorten(length: number): void {
    this.maxLength = length;
    this.schedule.setLength(length);
  }

  /** Wakes the threads that will run a job while it is being planned. A CPU has no cores to spare. */
  expectJob(): void {
    if (this.isOnGpus) this.addon.expectJob(this.handle);
  }

  /** A copy of the given options for another array, whose cards default to this one's. */
  optionsAlongside(options: ArrayOptions): ArrayOptions {
    const copyOf = (value: unknown): unknown => (Array.isArray(value) ? [...value] : value);
    const given: ArrayOptions = Object.fromEntries(
      ARRAY_OPTION_KEYS.map((key) => [key, copyOf(options[key])]),
    );
    if (given.cards !== undefined) return given;
    return { ...given, cards: this.cards, memMult: given.memMult ?? this.memMult };
  }

  /** The elements that a call's `start` and `count` choose. The array must be open. */
  spanOf(range: Range): Span {
    this.schedule.checkOpen();
    return checkRange(range, this.length);
  }

  /** Lets `coreOf` find this from the public object. */
  belongTo(array: object): this {
    cores.set(array, this);
    this.front = array;
    return this;
  }

  /** Checks a sync access to one element, and gives it its turn. */
  admitElement(index: number, writes: boolean): void {
    const isClear = Number.isInteger(index) && index >= 0 && index < this.schedule.limits[+writes];
    if (isClear) return;
    this.schedule.checkOpen();
    checkIndex('index', index, this.length);
    this.schedule.admit(writes, writes ? undefined : index);
    if (writes) this.schedule.guards.admitWrite({ start: index, count: 1 });
  }

  pageOf(index: number): number {
    return Math.floor(index / this.frameSize);
  }

  channelOf(index: number): number {
    return this.pageOf(index) % this.cycle.length;
  }
}

/** What the addon needs to make an array, and how to make a core of what it gives. */
function prepareArray<T>(
  codec: Codec<T>,
  length: unknown,
  options: ArrayOptions | undefined,
  zeroed: boolean,
): { args: ArrayArguments; coreFor: (handle: ArrayHandle) => ArrayCore<T> } {
  const { size } = codec;
  const settings = resolveOptions(size, length, options);
  const { frameSize, frameCount, channels, shared, lowLatency, maxLength } = settings;
  const memory = allocateCache(frameCount, frameSize * size, size);
  const cardIds = settings.cards.map((card) => card.id);
  const geometry = [settings.length, size, frameSize] as const;
  const longest = maxLength && Math.max(longestOf(maxLength, size), settings.length);
  const flags = [shared, zeroed || maxLength !== undefined, lowLatency] as const;
  return {
    args: [...geometry, cardIds, channels, memory.frames, memory.table, ...flags, longest],
    coreFor: (handle) => new ArrayCore(codec, { ...settings, handle, memory }),
  };
}

export function isArray(value: unknown): boolean {
  return cores.has(value as object);
}

/** The state of an array that came as an argument, which must be open. */
export function coreOf<T = unknown>(name: string, array: unknown): ArrayCore<T> {
  const core = cores.get(array as object) as ArrayCore<T> | undefined;
  if (!core) throw invalidArgument(name, 'a VirtualMultiArray', array);
  core.schedule.checkOpen();
  return core;
}

/** Makes a step of a load or a stream, which `maxPendingCalls` must not stop half way. */
export function withoutCallLimit<R>(array: object, makeCall: () => R): R {
  return coreOf('array', array).schedule.withoutLimit(makeCall);
}
