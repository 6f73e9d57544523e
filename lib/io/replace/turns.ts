// Keeps this thread's saves to one file in the order made.

/** For each file that is being saved, the end of all its saves so far. Never rejects. */
const ends = new Map<string, Promise<void>>();

/** Calls `save` at once, with a promise for the end of all earlier saves that have this key. */
export async function withTurn(
  key: string,
  save: (earlierSaves: Promise<void>) => Promise<void>,
): Promise<void> {
  const earlierSaves = ends.get(key) ?? Promise.resolve();
  // The place is taken first, because `save` may run a user's callback that saves again.
  let markEnded = (): void => {};
  const ended = new Promise<void>((resolve) => (markEnded = resolve));
  // A save that fails ends early, and those after it must still wait for those before it.
  const allEnded = Promise.all([earlierSaves, ended]).then(() => {
    if (ends.get(key) === allEnded) ends.delete(key);
  });
  ends.set(key, allEnded);
  try {
    await save(earlierSaves);
  } finally {
    markEnded();
  }
}
