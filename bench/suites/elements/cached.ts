// Calls that the RAM cache answers.
import { f64, struct } from 'virtual-multi-array';
import { randomFloats } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Measurement, Suite } from '../../harness/suite';
import { Particle } from '../../internals';
import { expectScattered, HOP, HOT_LENGTH, HOT_MASK, nanosPerHit, sumOfPass } from './hit-loop';
import { typedArrayGet, typedArraySet } from './typed-array-hits';

// Local copies: an imported constant is a property load in the compiled module.
const hop = HOP;
const mask = HOT_MASK;

const Reading = struct({ time: f64, value: f64 });

function get(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(f64, HOT_LENGTH * f64.size);
  const loop = (start: number, end: number): number => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += array.get((i * hop) & mask);
    return sum;
  };
  const sum = sumOfPass((index) => pattern.get(index));
  return { value: nanosPerHit(bench, loop, { sum }), reference: bench.once(typedArrayGet) };
}

function set(bench: Bench): Measurement {
  const array = bench.array(f64, HOT_LENGTH);
  const values = randomFloats(HOT_LENGTH);
  const loop = (start: number, end: number): number => {
    for (let i = start; i < end; i++) array.set((i * hop) & mask, values[i]);
    return 0;
  };
  const value = nanosPerHit(bench, loop, { finish: () => array.flush() });
  expectScattered(array.read(0, HOT_LENGTH), values);
  return { value, reference: bench.once(typedArraySet) };
}

function fieldGet(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(Reading, HOT_LENGTH * Reading.size);
  const field = array.field('value');
  const loop = (start: number, end: number): number => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += field.get((i * hop) & mask);
    return sum;
  };
  const sum = sumOfPass((index) => pattern.get(index).value);
  return { value: nanosPerHit(bench, loop, { sum }), reference: bench.once(typedArrayGet) };
}

function structGet(bench: Bench): Measurement {
  const { array, pattern } = bench.filled(Particle, HOT_LENGTH * Particle.size);
  const loop = (start: number, end: number): number => {
    let sum = 0;
    for (let i = start; i < end; i++) sum += array.get((i * hop) & mask).x;
    return sum;
  };
  const sum = sumOfPass((index) => pattern.get(index).x);
  return { value: nanosPerHit(bench, loop, { sum }), reference: bench.once(typedArrayGet) };
}

export const cached: Suite = {
  id: 'cached',
  title: 'Cache hits',
  rows: [
    { id: 'cached-get', title: 'Cached f64 get', unit: 'ns', target: { atMost: 5 }, measure: get },
    { id: 'cached-set', title: 'Cached f64 set', unit: 'ns', target: { atMost: 5 }, measure: set },
    {
      id: 'cached-field',
      title: 'Cached field().get of an f64',
      unit: 'ns',
      target: { atMost: 5 },
      measure: fieldGet,
    },
    {
      id: 'cached-struct',
      title: 'Cached get of a 44 B struct, one field used',
      unit: 'ns',
      target: { atMost: 15 },
      measure: structGet,
    },
  ],
};
