/**
 * The results of `tasks` in order, with `depth` more of them under way while one is being used.
 * Every task that was begun has settled when this ends, however it ends.
 */
export async function* ahead<T>(
  tasks: Iterable<() => Promise<T>>,
  depth: number,
): AsyncGenerator<T> {
  const running: Promise<T>[] = [];
  try {
    for (const task of tasks) {
      const result = task();
      result.catch(() => {}); // Its failure is passed on when its turn comes.
      if (running.push(result) > depth) yield await (running.shift() as Promise<T>);
    }
    while (running.length > 0) yield await (running.shift() as Promise<T>);
  } finally {
    await Promise.allSettled(running);
  }
}
