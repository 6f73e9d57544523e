import { parentPort, workerData } from 'node:worker_threads';
import { VirtualTable } from 'virtual-multi-array';
import type { Job, Receipt } from './counters';
import { User } from './features';

const users = VirtualTable.attach<User, 'id'>(User, workerData);

async function count({ ticket, events }: Job): Promise<Receipt> {
  try {
    // Each addition is atomic, whatever the other threads do. An unknown user gets a row of zeros.
    await Promise.all(
      (['views', 'clicks'] as const).map((field) => {
        const ids = events.filter(({ kind }) => kind === field).map(({ id }) => id);
        return users.addMany(ids, 1, { field });
      }),
    );
    return { ticket };
  } catch (error) {
    return { ticket, error: error as Error };
  }
}

parentPort?.on('message', async (job: Job) => parentPort?.postMessage(await count(job)));
