// The demo's second half: structs are set, moved one time step, and checked three ways.
import { type Card, type Records, VirtualMultiArray } from '../../index';
import { roomOn } from '../cards';
import { MiB } from '../format';
import type { Output } from '../output';
import { Particle, particleAtRest } from '../particle';
import { Stopwatch } from '../stopwatch';

const CACHE_BYTES = 8 * MiB;
const GPU_PARTICLES = 25_000_000;
const RAM_PARTICLES = 2_000_000;
const STEP = 100_000;
const RANDOM_GETS = 5000;
const TIME_STEP = 0.25;

export interface ParticlesResult {
  count: number;
  bytes: number;
  cacheBytes: number;
  setNanos: number;
  moveNanos: number;
  getNanos: number;
  randomGetNanos: number;
  getManyNanos: number;
  wrong: number;
  rssBytes: number;
}

type Particles = VirtualMultiArray<Particle>;

// Small multiples of the time step, so that f32 holds every result exactly.
const startOf = (id: number): number => id % 1009;
const speedOf = (id: number): number => (id % 17) - 8;

function isWrong({ x, id }: Particle, index: number): boolean {
  return id !== index || x !== startOf(index) + speedOf(index) * TIME_STEP;
}

function create(array: Particles, start: number, end: number): void {
  const particle = particleAtRest();
  for (let id = start; id < end; id++) {
    particle.id = id;
    particle.x = startOf(id);
    particle.vx = speedOf(id);
    array.set(id, particle);
  }
}

function move(view: Records<Particle>): void {
  const x = view.field('x');
  const vx = view.field('vx');
  for (let i = 0; i < view.length; i++) x.set(i, x.get(i) + vx.get(i) * TIME_STEP);
}

function countWrong(array: Particles, start: number, end: number): number {
  let wrong = 0;
  for (let id = start; id < end; id++) if (isWrong(array.get(id), id)) wrong++;
  return wrong;
}

export function moveParticles(cards: Card[], output: Output): ParticlesResult {
  const wanted = cards.every(({ kind }) => kind === 'gpu') ? GPU_PARTICLES : RAM_PARTICLES;
  const count = Math.min(wanted, Math.floor(Math.min(...cards.map(roomOn)) / Particle.size));
  using array = new VirtualMultiArray(Particle, count, { cards, cacheBytes: CACHE_BYTES });

  const nanosEach = (activity: string, work: (start: number, end: number) => void): number => {
    const watch = new Stopwatch();
    for (let start = 0; start < count; start += STEP) {
      output.progress(activity, start / count);
      watch.time(() => work(start, Math.min(start + STEP, count)));
    }
    watch.time(() => array.flush());
    return watch.nanosEach(count);
  };

  let wrong = 0;
  const setNanos = nanosEach('Creating particles', (start, end) => create(array, start, end));
  const moveNanos = nanosEach('Moving them', (start, end) => {
    array.mappedReadWrite(start, end - start, move);
  });
  const getNanos = nanosEach('Checking them', (start, end) => {
    wrong += countWrong(array, start, end);
  });

  const indices = Array.from({ length: STEP }, () => Math.floor(Math.random() * count));
  const singly = new Stopwatch();
  singly.time(() => {
    for (const id of indices.slice(0, RANDOM_GETS)) wrong += countWrong(array, id, id + 1);
  });

  const batch = array.getMany(indices); // The first batch compiles the gather kernel.
  const batched = new Stopwatch();
  batched.time(() => array.getMany(indices.reverse(), batch));
  wrong += indices.filter((id, at) => isWrong(batch.get(at), id)).length;

  return {
    count,
    bytes: array.byteLength,
    cacheBytes: array.stats().cacheBytes,
    setNanos,
    moveNanos,
    getNanos,
    randomGetNanos: singly.nanosEach(RANDOM_GETS),
    getManyNanos: batched.nanosEach(indices.length),
    wrong,
    rssBytes: process.memoryUsage.rss(),
  };
}
