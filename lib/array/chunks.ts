// Streams a range as views: the next ones are fetched while a user has one, and the last ones are
// written behind.
import { checkInteger, checkOptions, checkRange, checkSignal, type Span } from '../checks';
import type { Records } from '../codec/records';
import { READS } from './call-queue';
import { type Call, landing, type Plan, runCall } from './calls';
import type { ArrayCore } from './core';
import type { Flight } from './flight';
import { WILL_WRITE } from './mapping';
import type { Cancel, Range } from './options';
import { checkMode, type MapOptions, type Mode, View } from './view';

export interface ChunkOptions extends Range, Cancel, MapOptions {
  /** In elements. Default: 16 MiB's worth. */
  chunkSize?: number;
}

export interface Chunk<T> {
  start: number;
  records: Records<T>;
}

export interface ChunkPlan extends Span {
  chunkSize: number;
  mode: Mode;
  signal: AbortSignal | undefined;
}

/** Between two copies the link idles for some 10 µs, which is 3% of the time that this takes. */
const DEFAULT_CHUNK_BYTES = 16 * 2 ** 20;
const MAX_CHUNK_BYTES = 2 ** 31;
/** In each direction, one chunk moves while the next waits. */
const CHUNKS_IN_FLIGHT = 2;

export function checkChunks<T>(core: ArrayCore<T>, given: ChunkOptions | undefined): ChunkPlan {
  core.order.checkOpen();
  const keys = ['start', 'count', 'signal', 'mode', 'chunkSize'] as const;
  const options = checkOptions('options', given, keys);
  const { chunkSize = Math.ceil(DEFAULT_CHUNK_BYTES / core.elementBytes) } = options;
  const span = checkRange(options, core.length);
  const most = Math.floor(MAX_CHUNK_BYTES / core.elementBytes);
  return {
    ...span,
    chunkSize: checkInteger('chunkSize', chunkSize, 1, span.count > most ? most : Infinity),
    mode: checkMode(options.mode, 'read'),
    signal: checkSignal(options.signal),
  };
}

/** The views of a range, from the next to be handed out to the last that is being fetched. */
export class Fetcher<T> {
  readonly #core: ArrayCore<T>;
  readonly #plan: ChunkPlan;
  readonly #ahead: { view: View<T>; flight?: Flight }[] = [];
  #nextStart: number;

  constructor(core: ArrayCore<T>, plan: ChunkPlan) {
    this.#core = core;
    this.#plan = plan;
    this.#nextStart = plan.start;
  }

  get isAtEnd(): boolean {
    return this.#ahead.length === 0 && this.#nextStart === this.#plan.start + this.#plan.count;
  }

  /**
   * Fetches ahead, and gives the next view once it has every write made so far. A held reader needs
   * only the writes before its hold, and holds up no later ones, so it could chase them for ever.
   */
  *next(call: Call, isHeld: boolean): Plan<View<T>> {
    this.#fetchAhead(call);
    const head = this.#ahead[0];
    if (head.flight) yield* landing(head.flight);
    while (!isHeld && !head.view.isFresh) {
      head.flight = call.launch((done) => head.view.fetch(done));
      yield* landing(head.flight);
    }
    this.#ahead.shift();
    return head.view;
  }

  async close(): Promise<void> {
    for (const { view, flight } of this.#ahead.splice(0)) {
      await flight?.ended;
      view.release();
    }
  }

  #fetchAhead(call: Call): void {
    const { start, count, chunkSize, mode } = this.#plan;
    while (this.#ahead.length <= CHUNKS_IN_FLIGHT && this.#nextStart < start + count) {
      const size = Math.min(chunkSize, start + count - this.#nextStart);
      const view = new View(this.#core, { start: this.#nextStart, count: size }, mode);
      const entry: { view: View<T>; flight?: Flight } = { view };
      this.#nextStart += size;
      this.#ahead.push(entry);
      if (!view.isFresh) entry.flight = call.launch((done) => view.fetch(done));
    }
  }
}

/** `isHeld` is for a reader that has its place in the order already: see hold.ts. */
export async function* streamChunks<T>(
  core: ArrayCore<T>,
  plan: ChunkPlan,
  isHeld = false,
): AsyncGenerator<Chunk<T>, void, void> {
  const { order } = core;
  const { mode, signal } = plan;
  const options = { reads: [order], effect: mode === 'read' ? READS : WILL_WRITE, signal, isHeld };
  const fetcher = new Fetcher(core, plan);
  const writes: Promise<void>[] = [];
  let lent: View<T> | undefined;

  function retire(): void {
    const view = lent;
    lent = undefined;
    if (!view) return;
    const write = view.writeBackAsync().finally(() => view.release());
    write.catch(() => {}); // It is awaited later.
    writes.push(write);
  }

  function* lendNext(call: Call): Plan<Chunk<T>> {
    const view = yield* fetcher.next(call, isHeld);
    try {
      const records = view.open();
      lent = view;
      return { start: view.span.start, records };
    } catch (error) {
      view.release();
      throw error;
    }
  }

  try {
    signal?.throwIfAborted();
    while (!fetcher.isAtEnd) {
      if (writes.length > (mode === 'read' ? 0 : CHUNKS_IN_FLIGHT)) await writes.shift();
      if (!isHeld) order.checkOpen();
      yield await runCall(options, lendNext);
      retire();
    }
  } finally {
    retire();
    await fetcher.close();
    await Promise.allSettled(writes);
    await Promise.all(writes);
  }
}
