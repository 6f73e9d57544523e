// The peer of the cache hits: the same loops on a Float64Array.
// The loops and their arrays exist once, at the top level. V8 compiles a closure that has been made
// twice without its captured constants, which would slow the peer in the second suite that uses it.
import { f64, Records } from 'virtual-multi-array';
import { randomFloats } from '../../data/random';
import type { Bench } from '../../harness/bench';
import type { Reference } from '../../harness/reference';
import { expectScattered, HOP, HOT_LENGTH, HOT_MASK, nanosPerHit, sumOfPass } from './hit-loop';

// Local copies: an imported constant is a property load in the compiled module.
const hop = HOP;
const mask = HOT_MASK;

const values = randomFloats(HOT_LENGTH);
const written = new Float64Array(HOT_LENGTH);

function getLoop(start: number, end: number): number {
  let sum = 0;
  for (let i = start; i < end; i++) sum += values[(i * hop) & mask];
  return sum;
}

function setLoop(start: number, end: number): number {
  for (let i = start; i < end; i++) written[(i * hop) & mask] = values[i];
  return 0;
}

export function typedArrayGet(bench: Bench): Reference {
  const sum = sumOfPass((index) => values[index]);
  return { name: 'Float64Array', value: nanosPerHit(bench, getLoop, { sum }) };
}

export function typedArraySet(bench: Bench): Reference {
  written.fill(0);
  const value = nanosPerHit(bench, setLoop, {});
  expectScattered(new Records(f64, written), values);
  return { name: 'Float64Array', value };
}
