import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { secondsOfAsync } from './timing';

export interface Streamed {
  bytes: number;
  seconds: number;
  p99Millis: number;
}

/** Node's histogram holds the time between the ticks of a 1 ms timer, so an idle loop shows 1 ms. */
export async function watchingTheLoop(
  bytes: number,
  work: () => Promise<unknown>,
): Promise<Streamed> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  try {
    await sleep(3); // A stall shows only between two ticks, so there is one before and one after.
    const seconds = await secondsOfAsync(work);
    await sleep(3);
    return { bytes, seconds, p99Millis: delays.percentile(99) / 1e6 };
  } finally {
    delays.disable();
  }
}
