// .npy files, beside plain reads and writes of as many bytes in the same folder.
import { randomBytes } from 'node:crypto';
import { closeSync, fsyncSync, openSync, rmSync, writeSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { f64, loadNpy, saveNpy } from 'virtual-multi-array';
import { expectValue } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import { type Streamed, watchingTheLoop } from '../../harness/loop-delay';
import type { Row, Suite } from '../../harness/suite';
import { median, secondsOf, secondsOfAsync } from '../../harness/timing';
import { formatBytes, GiB, MiB } from '../../internals';

const BLOCK_BYTES = 8 * MiB;
/** One for each thread of Node's pool. */
const READS_IN_FLIGHT = 4;
const SAMPLES = 3;

interface Trip {
  save: Streamed;
  load: Streamed;
  peakRss: number;
}

/** Ends with `fsync`, as `saveNpy` does. */
function writePlainly(path: string, bytes: number): number {
  const block = randomBytes(BLOCK_BYTES);
  const seconds = secondsOf(() => {
    const file = openSync(path, 'w');
    for (let done = 0; done < bytes;) {
      done += writeSync(file, block, 0, Math.min(BLOCK_BYTES, bytes - done));
    }
    fsyncSync(file);
    closeSync(file);
  });
  rmSync(path);
  return seconds;
}

/** Several reads are in flight at once, as in `loadNpy`. */
async function readPlainly(path: string): Promise<number> {
  const blocks = Array.from({ length: READS_IN_FLIGHT }, () => Buffer.alloc(BLOCK_BYTES, 1));
  return secondsOfAsync(async () => {
    await using file = await open(path);
    const { size } = await file.stat();
    let next = 0;
    const readBlocks = async (block: Buffer): Promise<void> => {
      while (next < size) {
        const position = next;
        next += BLOCK_BYTES;
        const { bytesRead } = await file.read(block, 0, BLOCK_BYTES, position);
        expectValue(bytesRead, Math.min(BLOCK_BYTES, size - position));
      }
    };
    await Promise.all(blocks.map(readBlocks));
  });
}

async function roundTrip(bench: Bench, path: string, bytes: number): Promise<Trip> {
  let peakRss = 0;
  const onProgress = (done: number): void => {
    peakRss = Math.max(peakRss, process.memoryUsage.rss());
    bench.progress(done / bytes);
  };
  const { array, pattern } = bench.filled(f64, bytes);
  const save = await watchingTheLoop(bytes, () => saveNpy(array, path, { onProgress }));
  array.close();

  let loaded = array;
  const options = { ...bench.arrayOptions, codec: f64, onProgress };
  const load = await watchingTheLoop(bytes, async () => (loaded = await loadNpy(path, options)));
  pattern.verify(bench.own(loaded));
  loaded.close();
  return { save, load, peakRss };
}

type Sample = Trip & { plain: Record<'save' | 'load', number> };

async function experiment(bench: Bench): Promise<{ samples: Sample[]; large: Trip }> {
  const path = join(bench.temporaryFolder(), 'array.npy');
  const bytes = bench.fit(GiB, 10);
  const samples: Sample[] = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const save = writePlainly(path, bytes);
    const trip = await roundTrip(bench, path, bytes);
    samples.push({ ...trip, plain: { save, load: await readPlainly(path) } });
    rmSync(path);
  }
  return { samples, large: await roundTrip(bench, path, 10 * bytes) };
}

function rateRow(call: 'save' | 'load', peer: string): Row {
  return {
    id: `npy-${call}`,
    title: `${call}Npy`,
    unit: 'GB/s',
    target: { atLeast: 0.8, relative: true },
    async measure(bench) {
      const { samples } = await bench.once(experiment);
      const { bytes } = samples[0][call];
      const rateOf = (seconds: number[]): number => bytes / median(seconds) / 1e9;
      return {
        value: rateOf(samples.map((sample) => sample[call].seconds)),
        reference: { name: peer, value: rateOf(samples.map((sample) => sample.plain[call])) },
        detail: formatBytes(bytes),
      };
    },
  };
}

export const files: Suite = {
  id: 'files',
  title: 'Files',
  extra: 'on request',
  rows: [
    rateRow('save', 'fs write and fsync'),
    rateRow('load', 'fs read'),
    {
      id: 'npy-rss',
      title: 'Peak RSS with a file ten times as large',
      unit: 'MiB',
      target: { atMost: 1.1, relative: true },
      async measure(bench) {
        const { samples, large } = await bench.once(experiment);
        const { peakRss, save } = samples[SAMPLES - 1];
        const reference = { name: `at ${formatBytes(save.bytes)}`, value: peakRss / MiB };
        return { value: large.peakRss / MiB, reference };
      },
    },
    {
      id: 'npy-delay',
      title: 'Event-loop delay meanwhile, p99',
      unit: 'ms',
      target: { atMost: 5 },
      async measure(bench) {
        const { save, load } = (await bench.once(experiment)).large;
        const value = Math.max(save.p99Millis, load.p99Millis);
        return { value, detail: "the worse of save and load; includes the sampling timer's 1 ms" };
      },
    },
  ],
};
