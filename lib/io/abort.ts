// Waiting for an AbortSignal that many calls may share.

interface Relay {
  readonly controllers: Set<AbortController>;
  readonly listener: () => void;
}

const relays = new WeakMap<AbortSignal, Relay>();

/**
 * Calls `run` at once, with a signal of its own that aborts when `shared` does. `shared` gets one
 * listener for all such calls: Node warns past ten, and searches them all to add one more.
 */
export async function withOwnSignal<R>(
  shared: AbortSignal | undefined,
  run: (signal: AbortSignal) => Promise<R>,
): Promise<R> {
  const controller = new AbortController();
  if (!shared) return run(controller.signal);
  shared.throwIfAborted();
  const { controllers, listener } = relays.get(shared) ?? startRelay(shared);
  controllers.add(controller);
  try {
    return await run(controller.signal);
  } finally {
    controllers.delete(controller);
    if (controllers.size === 0) {
      shared.removeEventListener('abort', listener);
      relays.delete(shared);
    }
  }
}

function startRelay(shared: AbortSignal): Relay {
  const controllers = new Set<AbortController>();
  const listener = (): void => {
    for (const controller of controllers) controller.abort(shared.reason);
  };
  const relay = { controllers, listener };
  shared.addEventListener('abort', listener);
  relays.set(shared, relay);
  return relay;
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
