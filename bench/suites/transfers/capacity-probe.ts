// A child process of the capacity suite: makes one array, writes and verifies all of it, and tells
// its parent how much RAM that took. In a process of its own, nothing else is counted.
import { GraphicsCardSupplyDepot, VirtualMultiArray } from 'virtual-multi-array';
import { expectValue, Pattern } from '../../data/pattern';
import { secondsOf } from '../../harness/timing';
import { Particle } from '../../internals';

export interface ProbeRequest {
  cardId: string;
  bytes: number;
  cacheBytes?: number;
}

export interface ProbeResult {
  bytes: number;
  /** Finding the card and making the array, as `new VirtualMultiArray` does by default. */
  createSeconds: number;
  writeSeconds: number;
  verifySeconds: number;
  peakRssBytes: number;
}

export type ProbeMessage = { fraction: number } | { result: ProbeResult };

function send(message: ProbeMessage): void {
  process.send?.(message);
}

function probe({ cardId, bytes, cacheBytes }: ProbeRequest): ProbeResult {
  const start = performance.now();
  const cards = new GraphicsCardSupplyDepot().list().filter(({ id }) => id === cardId);
  using array = new VirtualMultiArray(Particle, Math.ceil(bytes / Particle.size), {
    cards,
    cacheBytes,
  });
  const createSeconds = (performance.now() - start) / 1e3;

  // Sampled at every step, since on Linux a child's `maxRSS` starts at its parent's.
  let peakRssBytes = 0;
  let reported = -1;
  const onStep = (fraction: number): void => {
    peakRssBytes = Math.max(peakRssBytes, process.memoryUsage.rss());
    if (fraction - reported < 0.01) return;
    reported = fraction;
    send({ fraction });
  };

  const pattern = Pattern.random(Particle, array.length);
  const writeSeconds = secondsOf(() => pattern.writeTo(array, (done) => onStep(done / 2)));

  // Reads all over the array put the whole cache to use, so that the peak includes it.
  const pages = Math.ceil(array.length / array.pageSize);
  const frames = array.stats().cacheBytes / (array.pageSize * Particle.size);
  for (let read = 0; read < 2 * frames; read++) {
    const index = Math.floor(Math.random() * pages) * array.pageSize;
    expectValue(array.get(index).id, pattern.get(index).id);
  }

  const verifySeconds = secondsOf(() => pattern.verify(array, (done) => onStep((1 + done) / 2)));
  return { bytes: array.byteLength, createSeconds, writeSeconds, verifySeconds, peakRssBytes };
}

send({ result: probe(JSON.parse(process.argv[2]) as ProbeRequest) });
