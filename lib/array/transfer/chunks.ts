// Streams a range as views: the next ones are fetched while a user has one, and the last ones are
// written behind.
import { checkInteger, checkOptions, checkRange, checkSignal, type Span } from '../../checks';
import type { Records } from '../../codec/records';
import type { ArrayCore } from '../core';
import { type Call, type CallOptions, runCall } from '../schedule/call';
import type { Submission } from '../schedule/submission';
import { resultOf, type Routine } from '../schedule/task';
import type { Cancel, Range } from '../options';
import { checkMode, type MapOptions, type Mode, View } from './view';

export interface ChunkOptions extends Range, Cancel, MapOptions {
  /** In elements. Default: 16 MiB's worth. */
  chunkSize?: number;
}

export interface Chunk<T> {
  start: number;
  records: Records<T>;
}

export interface ChunkSettings extends Span {
  chunkSize: number;
  mode: Mode;
  signal: AbortSignal | undefined;
}

/** Between two copies the link idles for some 10 µs, which is 3% of the time that this takes. */
const DEFAULT_CHUNK_BYTES = 16 * 2 ** 20;
const MAX_CHUNK_BYTES = 2 ** 31;
/** In each direction, one chunk moves while the next waits. */
const CHUNKS_UNDER_WAY = 2;

export function checkChunks<T>(core: ArrayCore<T>, given: ChunkOptions | undefined): ChunkSettings {
  core.schedule.checkOpen();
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
class Fetcher<T> {
  readonly #core: ArrayCore<T>;
  readonly #settings: ChunkSettings;
  readonly #ahead: { view: View<T>; fetch?: Submission }[] = [];
  #nextStart: number;

  constructor(core: ArrayCore<T>, settings: ChunkSettings) {
    this.#core = core;
    this.#settings = settings;
    this.#nextStart = settings.start;
  }

  get isAtEnd(): boolean {
    return (
      this.#ahead.length === 0 && this.#nextStart === this.#settings.start + this.#settings.count
    );
  }

  /** Fetches ahead, and gives the next view. One that was written to after its fetch is fetched again. */
  *next(call: Call): Routine<View<T>> {
    this.#fetchAhead(call);
    const head = this.#ahead[0];
    if (head.fetch) yield* resultOf(head.fetch);
    while (!head.view.isFresh) {
      head.fetch = call.submit((done) => head.view.fetch(done));
      yield* resultOf(head.fetch);
    }
    this.#ahead.shift();
    return head.view;
  }

  async close(): Promise<void> {
    const unused = this.#ahead.splice(0);
    for (const { fetch } of unused) fetch?.cancel(this.#core.schedule.closedError());
    await Promise.allSettled(unused.map(({ fetch }) => fetch?.toPromise()));
    for (const { view } of unused) view.release();
  }

  #fetchAhead(call: Call): void {
    const { start, count, chunkSize, mode } = this.#settings;
    while (this.#ahead.length <= CHUNKS_UNDER_WAY && this.#nextStart < start + count) {
      const size = Math.min(chunkSize, start + count - this.#nextStart);
      const view = new View(this.#core, { start: this.#nextStart, count: size }, mode);
      const entry: { view: View<T>; fetch?: Submission } = { view };
      this.#nextStart += size;
      this.#ahead.push(entry);
      if (!view.isFresh) entry.fetch = call.submit((done) => view.fetch(done));
    }
  }
}

export async function* streamChunks<T>(
  core: ArrayCore<T>,
  settings: ChunkSettings,
): AsyncGenerator<Chunk<T>, void, void> {
  const { schedule } = core;
  const { mode, signal } = settings;
  const options: CallOptions = {
    array: schedule,
    effect: mode === 'read' ? 'reads' : 'may write',
    isPart: true,
    signal,
  };
  const fetcher = new Fetcher(core, settings);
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

  function* lendNext(call: Call): Routine<Chunk<T>> {
    const view = yield* fetcher.next(call);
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
      if (writes.length > (mode === 'read' ? 0 : CHUNKS_UNDER_WAY)) await writes.shift();
      schedule.checkOpen();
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
