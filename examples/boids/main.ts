// Boids: npm run example:boids -- [--count N] [--charts FILE.html] [--animation FILE.gif]
import type { Card, Records } from 'virtual-multi-array';
import { gradient, writeImage } from '../common/image';
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';
import { type Chart, writeCharts } from './charts';
import { type Boid, Flock, type Method, randomBoids, worldFor } from './flock';

const METHODS: Record<string, Method> = {
  'coherent, 27 cells': { search: 'coherent', cellWidth: 1 },
  'coherent, 8 cells': { search: 'coherent', cellWidth: 2 },
  'scattered, 27 cells': { search: 'scattered', cellWidth: 1 },
  'scattered, 8 cells': { search: 'scattered', cellWidth: 2 },
  'all pairs': { search: 'all pairs' },
};

/** Only the first steps are timed, before flocks form and change the number of neighbours. */
const TIMED_STEPS = 20;
const MOST_SECONDS = 0.3;

/** Gives undefined where the search is 'all pairs' and a step would take seconds. */
async function measure(
  boids: Records<Boid>,
  method: Method,
  card: Card,
): Promise<{ rate: number; neighbours: number } | undefined> {
  if (method.search === 'all pairs' && boids.length > (card.kind === 'gpu' ? 1e5 : 1e4)) return;
  using flock = new Flock(boids, method, card);
  await flock.step(); // Compiles the kernels.
  let [steps, seconds] = [0, 0];
  for (; steps < TIMED_STEPS && seconds < MOST_SECONDS; steps++) {
    seconds += await secondsOf(() => flock.step());
  }
  const neighbours = (await flock.boids.sum({ field: 'neighbours' })) / boids.length;
  return { rate: steps / seconds, neighbours };
}

async function sweep(
  trials: { boids: Records<Boid>; workGroupSize?: number }[],
  names: string[],
  card: Card,
): Promise<Chart['series']> {
  const series: Chart['series'] = {};
  for (const name of names) {
    series[name] = [];
    for (const { boids, workGroupSize } of trials) {
      const result = await measure(boids, { ...METHODS[name], workGroupSize }, card);
      series[name].push(result?.rate ?? null);
    }
  }
  return series;
}

async function chart(path: string, boids: Records<Boid>, card: Card): Promise<void> {
  const counts = [1e3, 1e4, 1e5, 1e6, 1e7].filter((count) => count <= 10 * boids.length);
  const sizes = [32, 64, 128, 256, 512, 1024].filter((n) => n <= 256 || /NVIDIA/.test(card.vendor));
  const byCount = counts.map((count) => ({ boids: randomBoids(count) }));
  const bySize = sizes.map((workGroupSize) => ({ boids, workGroupSize }));
  writeCharts(path, [
    {
      id: 'boids-count',
      title: `Boids on ${card.name}`,
      axis: 'boids',
      labels: counts.map(figure),
      series: await sweep(byCount, Object.keys(METHODS), card),
    },
    {
      id: 'boids-groups',
      title: `${figure(boids.length)} boids on ${card.name}`,
      axis: 'work-group size',
      labels: sizes.map(String),
      series: await sweep(bySize, ['coherent, 27 cells', 'scattered, 27 cells'], card),
    },
  ]);
}

/** Looks at a small flock from above. A boid's colour is its heading. */
async function animate(path: string, card: Card): Promise<void> {
  const [count, side, frameCount, colours] = [4000, 320, 90, 16];
  const scale = (side - 1) / worldFor(count);
  using flock = new Flock(randomBoids(count), METHODS['coherent, 27 cells'], card);
  for (let step = 0; step < 60; step++) await flock.step();

  const frames: Uint8Array[] = [];
  while (frames.length < frameCount) {
    await flock.step();
    const frame = new Uint8Array(side * side);
    for (const { x, y, vx, vy } of flock.boids.read(0, count)) {
      const turn = Math.atan2(vy, vx) / (2 * Math.PI) + 0.5;
      const pixel = Math.floor(y * scale) * side + Math.floor(x * scale);
      frame.fill(1 + Math.floor(turn * (colours - 1.01)), pixel, pixel + 2);
    }
    frames.push(frame);
  }
  const headings = gradient([0x56b4e9, 0x5ee6a8, 0xf0e442, 0xf08a5d, 0xcc79e0, 0x56b4e9], colours);
  writeImage(path, frames, headings.with(0, 0x0d1117));
}

run(async () => {
  const { card, isGpu } = findHardware();
  const options = readOptions({ count: isGpu ? 1e6 : 1e4, charts: '', animation: '' });
  const boids = randomBoids(options.count);
  for (const [name, method] of Object.entries(METHODS)) {
    const result = await measure(boids, method, card);
    if (!result) continue;
    const flock = `${figure(boids.length)} boids with ${figure(result.neighbours)} neighbours each`;
    console.log(`${name.padEnd(20)} ${figure(result.rate)} steps a second, ${flock}`);
  }
  if (options.charts) await chart(options.charts, boids, card);
  if (options.animation) await animate(options.animation, card);
});
