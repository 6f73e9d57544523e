import { runCall } from '../schedule/call';
import { type Chunk, type ChunkSettings, streamChunks } from './chunks';
import { coreOf } from '../core';

export interface HeldArray<T> {
  chunks(settings: Omit<ChunkSettings, 'mode'>): AsyncIterable<Chunk<T>>;
}

/**
 * Runs a long read, such as a save, which sees every write made before this call. Until it ends,
 * `sort`, `scan` and `transform` wait, in every thread, and so does `closeAsync`. Its own reads go
 * round the queue, where those calls may be waiting for it.
 */
export function holdForReading<T, R>(
  array: Iterable<T>,
  read: (held: HeldArray<T>) => Promise<R>,
  signal?: AbortSignal,
): Promise<R> {
  const core = coreOf<T>('array', array);
  const { addon, handle, schedule } = core;

  async function readUnderHold(): Promise<R> {
    addon.hold(handle, true);
    try {
      await Promise.resolve(); // Leaves the queue before any of the user's callbacks runs.
      return await read({
        chunks: (settings) => streamChunks(core, { ...settings, mode: 'read' }, true),
      });
    } finally {
      if (!schedule.isClosed) addon.hold(handle, false);
    }
  }

  // eslint-disable-next-line require-yield -- It needs its turn, and waits for nothing else.
  return runCall({ array: schedule, effect: 'reads', signal }, function* () {
    return readUnderHold();
  });
}
