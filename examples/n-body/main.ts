// Tiled n-body: npm run example:n-body -- [--count N] [--tile N]
import { Records, VirtualMultiArray } from 'virtual-multi-array';
import { figure, findHardware, readOptions, run, secondsOf } from '../common/options';
import { accelerate, acceleratePlain, Body } from './gravity';

const ROUNDS = 3;

run(async () => {
  const { card } = findHardware();
  const { count, tile } = readOptions({ count: 8192, tile: 1024 });
  if (tile < 1) throw new Error('--tile must be at least 1');
  const { random } = Math;
  const plain = new Records(Body, count);
  for (let i = 0; i < count; i++) {
    plain.set(i, { x: random(), y: random(), z: random(), mass: random(), ax: 0, ay: 0, az: 0 });
  }
  using bodies = VirtualMultiArray.from(Body, plain, { cards: [card] });

  let [onCard, inRam] = [Infinity, Infinity];
  for (let round = 0; round < ROUNDS; round++) {
    onCard = Math.min(onCard, await secondsOf(() => accelerate(bodies, tile)));
    inRam = Math.min(inRam, await secondsOf(() => acceleratePlain(plain.as(Float32Array), tile)));
  }
  if (Buffer.compare(bodies.read(0, count).bytes, plain.bytes) !== 0) {
    throw new Error('The two results differ');
  }
  console.log(`${count} bodies in tiles of ${tile}, the best of ${ROUNDS} rounds:`);
  console.log(`mappedReadWrite ${figure(onCard)} s, a typed array ${figure(inRam)} s`);
  console.log(`That is ${figure(onCard / inRam)} times as long, with equal results`);
});
