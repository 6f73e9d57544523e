import { onAbort } from '../util/on-abort';

/**
 * Calls `run` at once, with a signal of its own that aborts when `shared` does, or when `run` has
 * failed. Node's own functions may then listen to that one, however many calls share the user's.
 */
export async function withOwnSignal<R>(
  shared: AbortSignal | undefined,
  run: (signal: AbortSignal) => Promise<R>,
): Promise<R> {
  const controller = new AbortController();
  shared?.throwIfAborted();
  const stopListening = shared && onAbort(shared, () => controller.abort(shared.reason));
  try {
    return await run(controller.signal);
  } catch (error) {
    controller.abort(error);
    throw error;
  } finally {
    stopListening?.();
  }
}

/** Waits for `work`, or rejects as soon as `signal` aborts. The work itself goes on. */
export function unlessAborted<R>(work: Promise<R>, signal: AbortSignal): Promise<R> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
