// The plate split by rows among worker threads, which are spread over the cards.
import { once } from 'node:events';
import { join } from 'node:path';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { type Card, f32, type SharedHandle, VirtualMultiArray } from 'virtual-multi-array';
import { type Problem, STEPS_PER_CHECK, topEdge } from './plate';

export interface Assignment {
  size: number;
  /** The first of the rows that this worker changes. */
  firstRow: number;
  rowCount: number;
  card: Card;
  above?: MessagePort;
  below?: MessagePort;
  result: SharedHandle<number>;
}

export async function solveSplit(
  { size, tolerance }: Problem,
  wantedWorkers: number,
  cards: Card[],
): Promise<{ field: VirtualMultiArray<number>; steps: number }> {
  const field = new VirtualMultiArray(f32, size * size, { cards, shared: true });
  field.write(0, topEdge(size));
  const count = Math.max(1, Math.min(wantedWorkers, size - 2));
  const borders = Array.from({ length: count - 1 }, () => new MessageChannel());
  const firstRowOf = (n: number): number => 1 + Math.floor(((size - 2) * n) / count);

  const workers = Array.from({ length: count }, (_, n) => {
    const [above, below] = [borders[n - 1]?.port2, borders[n]?.port1];
    const workerData: Assignment = {
      size,
      firstRow: firstRowOf(n),
      rowCount: firstRowOf(n + 1) - firstRowOf(n),
      card: cards[n % cards.length],
      above,
      below,
      result: field.share(),
    };
    const transferList = [above, below].filter((port) => port !== undefined);
    return new Worker(join(__dirname, 'split-worker.js'), { workerData, transferList });
  });

  // If a worker fails, this rejects. The others would wait for its rows, so they are terminated.
  function ask<R>(order: 'step' | 'deliver'): Promise<R[]> {
    for (const worker of workers) worker.postMessage(order);
    return Promise.all(workers.map(async (worker) => (await once(worker, 'message'))[0] as R));
  }

  try {
    let steps = STEPS_PER_CHECK;
    while (Math.max(...(await ask<number>('step'))) > tolerance) steps += STEPS_PER_CHECK;
    await ask('deliver');
    return { field, steps };
  } catch (error) {
    field.close();
    throw error;
  } finally {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}
