import { once } from 'node:events';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { u32, VirtualMultiArray } from 'virtual-multi-array';

if (isMainThread) {
  using counters = new VirtualMultiArray(u32, 1000, { shared: true });
  const start = () => new Worker(new URL(import.meta.url), { workerData: counters.share() });
  await Promise.all([start(), start()].map((worker) => once(worker, 'exit')));
  console.log(counters.get(7)); // 2000
} else {
  using counters = VirtualMultiArray.attach(u32, workerData);
  for (let n = 0; n < 1000; n++) counters.update(7, (count) => count + 1);
}
