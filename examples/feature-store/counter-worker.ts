import { parentPort, workerData } from 'node:worker_threads';
import { VirtualMultiArray } from 'virtual-multi-array';
import type { Job, Receipt } from './counters';
import { Features } from './features';

const users = VirtualMultiArray.attach(Features, workerData);

async function count({ ticket, events }: Job): Promise<Receipt> {
  try {
    // Each update is atomic, whatever the other threads do to the same user.
    await Promise.all(
      events.map(({ id, kind }) =>
        users.updateAsync(id, (it) => ({ ...it, [kind]: it[kind] + 1 })),
      ),
    );
    return { ticket };
  } catch (error) {
    return { ticket, error: error as Error };
  }
}

parentPort?.on('message', async (job: Job) => parentPort?.postMessage(await count(job)));
