// One struct after another through an array far larger than its cache.
import { f32, Records, type VirtualMultiArray } from 'virtual-multi-array';
import { expectBytes, expectValue } from '../../data/pattern';
import { fillRandom } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { secondsOf, warmUp } from '../../harness/timing';
import { formatBytes, GiB, MiB, Particle, particleAtRest } from '../../internals';

/** Elements in one call of a loop. A power of two. */
const RUN = 2 ** 14;

/** In bytes: fifty times the default cache. */
function fiftyCaches(bench: Bench): number {
  using probe = bench.array(Particle, Math.floor(bench.fit(GiB / 4) / Particle.size));
  return bench.fit(50 * Math.max(probe.stats().cacheBytes, MiB));
}

function describe(array: VirtualMultiArray<Particle>): string {
  return `${formatBytes(array.byteLength)} through a cache of ${formatBytes(array.stats().cacheBytes)}`;
}

/** Warms up on the array's second half, which has left the cache when the timed pass gets there. */
function timePass(
  bench: Bench,
  array: VirtualMultiArray<Particle>,
  loop: (start: number, end: number) => void,
): number {
  const half = Math.floor(array.length / 2);
  warmUp((start, end) => loop(half + start, half + end), half);
  array.flush();
  const seconds = secondsOf(() => {
    for (let start = 0; start < array.length; start += RUN) {
      loop(start, Math.min(start + RUN, array.length));
      bench.progress(start / array.length);
    }
    array.flush();
  });
  return (seconds * 1e9) / array.length;
}

function get(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(Particle, fiftyCaches(bench));
  const sums = new Map<number, number>();
  const value = timePass(bench, array, (start, end) => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += array.get(i).x;
    sums.set(start, sum);
  });

  const floats = pattern.pool.as(Float32Array);
  const stride = Particle.size / f32.size;
  let index = 0;
  let expected = 0;
  for (const { start, records } of pattern.pieces(array.length)) {
    const first = pattern.position(start);
    for (let at = first, end = first + records.length; at < end; at++) {
      expected += floats[at * stride];
      if (++index % RUN !== 0 && index !== array.length) continue;
      expectValue(sums.get(Math.floor((index - 1) / RUN) * RUN) ?? NaN, expected);
      expected = 0;
    }
  }
  return { value, detail: describe(array) };
}

function set(bench: Bench): Measurement {
  const array = bench.array(Particle, Math.floor(fiftyCaches(bench) / Particle.size));
  const xs = new Float32Array(RUN);
  fillRandom(new Uint8Array(xs.buffer));
  const particle = particleAtRest();
  const value = timePass(bench, array, (start, end) => {
    for (let i = start; i < end; i++) {
      particle.x = xs[i & (RUN - 1)];
      particle.id = i;
      array.set(i, particle);
    }
  });

  const expected = Records.from(
    Particle,
    Array.from(xs, (x) => ({ ...particle, x })),
  );
  const words = expected.as(Int32Array);
  const [stride, id] = [Particle.size / 4, Particle.offsetOf('id') / 4];
  const pinned = bench.own(array.allocate(RUN));
  for (let start = 0; start < array.length; start += RUN) {
    const count = Math.min(RUN, array.length - start);
    for (let i = 0; i < count; i++) words[i * stride + id] = start + i;
    const actual = array.read(start, count, pinned.subarray(0, count));
    expectBytes(actual.bytes, expected.subarray(0, count).bytes, start);
  }
  return { value, detail: describe(array) };
}

export const sequential: Suite = {
  id: 'sequential',
  title: 'One element after another',
  rows: [
    {
      id: 'sequential-get',
      title: 'Sequential get of a 44 B struct',
      unit: 'ns',
      target: { atMost: 20 },
      measure: get,
    },
    {
      id: 'sequential-set',
      title: 'Sequential set of a 44 B struct',
      unit: 'ns',
      target: { atMost: 25 },
      measure: set,
    },
  ],
};
