// Heat: npm run example:heat -- [--size N] [--tolerance X] [--workers N] [--image FILE.gif]
import type { Card, VirtualMultiArray } from 'virtual-multi-array';
import { gradient, writeImage } from '../common/image';
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';
import { stepOnCpu } from './on-cpu';
import { solve, Strip } from './plate';
import { solveSplit } from './split';

/** Plate-sized arrays in use: three for the plate, three for its strips, one result. */
const ARRAYS = 7;

/** The least that a step could take, since it too reads and writes each point once. */
async function secondsPerCopy(plate: Strip): Promise<number> {
  const copies = (count: number): Promise<unknown> =>
    Promise.all(Array.from({ length: count }, () => plate.next.copyFrom(plate.now)));
  await copies(1);
  return (await secondsOf(() => copies(20))) / 20;
}

async function countDifferences(plate: Strip, other: VirtualMultiArray<number>): Promise<number> {
  await plate.next.transform('x = a != b;', { inputs: { a: plate.now, b: other } });
  return plate.next.count(1);
}

function compareOrders(size: number, card: Card): void {
  for (const order of ['rows', 'tiles'] as const) {
    const { misses, bytesFetched } = stepOnCpu(size, 1, order, card);
    const fetched = `each point fetched ${figure(bytesFetched / (4 * size * size))} times`;
    console.log(`CPU, one step of ${size}² in ${order}: ${misses} misses, ${fetched}`);
  }
}

function draw(path: string, field: VirtualMultiArray<number>, size: number): void {
  const side = Math.min(size, 256);
  const pick = (n: number): number => Math.floor((n * size) / side);
  const indices = Array.from({ length: side * side }, (_, pixel) => {
    return pick(Math.floor(pixel / side)) * size + pick(pixel % side);
  });
  const pixels = Uint8Array.from(field.getMany(indices), (heat) => 255 * Math.sqrt(heat));
  writeImage(path, [pixels], gradient([0x000004, 0x57106e, 0xbc3754, 0xf98e09, 0xfcffa4], 256));
}

run(async () => {
  const { card, cards, isGpu, roomBytes } = findHardware();
  const fitting = 2 ** Math.floor(Math.log2(roomBytes / ARRAYS / 4) / 2);
  const { size, tolerance, workers, image } = readOptions({
    size: isGpu ? Math.min(fitting, 16_384) : 128,
    tolerance: 2e-4,
    workers: Math.max(cards.length, 2),
    image: 'out/heat.gif',
  });

  using plate = new Strip(size, size, true, card);
  await plate.relax(1, size - 2); // These two compile the kernels.
  await plate.residual();
  let steps = 0;
  const seconds = await secondsOf(async () => (steps = await solve(plate, tolerance)));
  const share = (await secondsPerCopy(plate)) / (seconds / steps);
  const rate = `${figure((8 * size * size * steps) / seconds / 1e9)} GB/s`;
  console.log(`${size}² on one card: ${steps} steps in ${figure(seconds)} s, ${rate}`);
  console.log(`That is ${figure(100 * share)}% of the card's copy rate, residuals included`);

  const split = await solveSplit({ size, tolerance }, workers, cards);
  using field = split.field;
  const differences = await countDifferences(plate, field);
  console.log(`Split among ${workers} workers: ${split.steps} steps, ${differences} points differ`);
  if (differences > 0) process.exitCode = 1;

  compareOrders(Math.min(size, 512), card);
  draw(image, field, size);
});
