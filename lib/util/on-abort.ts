interface Relay {
  readonly listeners: Set<() => void>;
  readonly notify: () => void;
}

const relays = new WeakMap<AbortSignal, Relay>();

/**
 * Calls `listener` when `signal` aborts, unless the returned function was called first. The signal
 * gets one listener for all callers: Node warns past ten, and searches them all to add one more.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const { listeners, notify } = relays.get(signal) ?? startRelay(signal);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size > 0) return;
    signal.removeEventListener('abort', notify);
    relays.delete(signal);
  };
}

// The newest go first, so that no queued call starts because the one before it was aborted.
function startRelay(signal: AbortSignal): Relay {
  const listeners = new Set<() => void>();
  const notify = (): void => {
    for (const listener of [...listeners].reverse()) listener();
  };
  const relay = { listeners, notify };
  signal.addEventListener('abort', notify);
  relays.set(signal, relay);
  return relay;
}
