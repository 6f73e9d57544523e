// An array that grows from empty, beside the same writes to one that has its length already.
import { Records, type VirtualMultiArray } from 'virtual-multi-array';
import { Features } from '../../data/features';
import { expectBytes, expectValue, Pattern } from '../../data/pattern';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { medianOf, secondsOf, warmUp } from '../../harness/timing';
import { formatBytes, GiB, MiB, Particle, particleAtRest } from '../../internals';

const SAMPLES = 3;
/** Elements in one call of a loop. */
const RUN = 2 ** 14;

type Loop = (start: number, end: number) => void;

/** The array has twice the timed length: its first half serves to warm the loop up. */
function nanosOfPass(array: VirtualMultiArray<Particle>, length: number, loop: Loop): number {
  let next = 0;
  const advance = (count: number): void => loop(next, (next += count));
  warmUp((start, end) => advance(Math.min(end - start, length - next)), length);
  advance(length - next);
  array.flush();
  const seconds = secondsOf(() => {
    while (next < 2 * length) advance(Math.min(RUN, 2 * length - next));
    array.flush();
  });
  for (let index = 0; index < 2 * length; index += 1009) expectValue(array.get(index).id, index);
  return (seconds * 1e9) / length;
}

function push(bench: Bench): Measurement {
  const length = Math.floor(bench.fit(GiB, 8) / Particle.size);
  const particle = particleAtRest();
  const fixed = bench.array(Particle, 2 * length);
  const bySet = nanosOfPass(fixed, length, (start, end) => {
    for (let i = start; i < end; i++) {
      particle.id = i;
      fixed.set(i, particle);
    }
  });
  const growing = bench.array(Particle, 0, { maxLength: Infinity });
  const value = nanosOfPass(growing, length, (start, end) => {
    for (let i = start; i < end; i++) {
      particle.id = i;
      growing.push(particle);
    }
  });
  return { value, reference: { name: 'set', value: bySet } };
}

function append(bench: Bench): Measurement {
  const total = bench.fit(16 * GiB, 4);
  const length = Math.min(64 * MiB, total / 4) / Features.size;
  const calls = total / Features.size / length;
  const fixed = bench.array(Features, calls * length);
  const source = bench.own(fixed.allocate(length));
  for (const { start, records } of Pattern.random(Features, length).pieces(length)) {
    source.bytes.set(records.bytes, start * Features.size);
  }

  function secondsOfFilling(array: VirtualMultiArray<Features>, add: (at: number) => void): number {
    const seconds = secondsOf(() => {
      for (let call = 0; call < calls; call++) add(call * length);
    });
    const found = new Records(Features, length);
    for (const call of [0, calls - 1]) {
      expectBytes(array.read(call * length, length, found).bytes, source.bytes);
    }
    return seconds;
  }

  const byWrite = medianOf(SAMPLES, () => secondsOfFilling(fixed, (at) => fixed.write(at, source)));
  const byAppend = medianOf(SAMPLES, () => {
    using growing = bench.array(Features, 0, { maxLength: Infinity });
    return secondsOfFilling(growing, () => growing.append(source));
  });
  return {
    value: total / byAppend / 1e9,
    reference: { name: 'write', value: total / byWrite / 1e9 },
    detail: `${formatBytes(source.bytes.length)} a call, from empty to ${formatBytes(total)}`,
  };
}

export const growth: Suite = {
  id: 'growth',
  title: 'Growing from empty',
  rows: [
    {
      id: 'growth-push',
      title: 'push of a 44 B struct',
      unit: 'ns',
      target: { atMost: 1.5, relative: true },
      measure: push,
    },
    {
      id: 'growth-append',
      title: 'append from pinned memory',
      unit: 'GB/s',
      target: { atLeast: 0.8, relative: true },
      measure: append,
    },
  ],
};
