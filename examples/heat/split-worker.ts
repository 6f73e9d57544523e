// One strip of the plate. Sending a row never waits for its receiver, so no two workers can wait for
// each other.
import { on } from 'node:events';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { f32, VirtualMultiArray } from 'virtual-multi-array';
import { STEPS_PER_CHECK, Strip } from './plate';
import type { Assignment } from './split';

const { size, firstRow, rowCount, card, above, below, result } = workerData as Assignment;
const strip = new Strip(size, rowCount + 2, firstRow === 1, card);

/** Gives a function that sends one of our rows of `next`, and stores the row that comes back. */
function borderWith(
  port: MessagePort | undefined,
  ownRow: number,
  ghostRow: number,
): () => Promise<void> {
  if (!port) return async () => {};
  const inbox = on(port, 'message');
  return async () => {
    const { next } = strip;
    port.postMessage((await next.readAsync(ownRow * size, size)).as(Float32Array));
    const [row] = (await inbox.next()).value as [Float32Array];
    await next.writeAsync(ghostRow * size, row);
  };
}

const exchanges = [borderWith(above, 1, 0), borderWith(below, rowCount, rowCount + 1)];

/** The outer rows go first, and travel while the card works on the inner ones. */
async function step(): Promise<void> {
  await Promise.all([
    strip.relax(1, 1),
    strip.relax(rowCount, 1),
    ...exchanges.map((exchange) => exchange()),
    strip.relax(2, Math.max(rowCount - 2, 0)),
  ]);
  strip.swap();
}

async function obey(order: 'step' | 'deliver'): Promise<number | undefined> {
  if (order === 'step') {
    for (let n = 0; n < STEPS_PER_CHECK; n++) await step();
    return strip.residual();
  }
  using field = VirtualMultiArray.attach(f32, result);
  await field.copyFrom(strip.now, { start: size, count: rowCount * size, to: firstRow * size });
  return undefined;
}

parentPort?.on('message', async (order) => parentPort?.postMessage(await obey(order)));
