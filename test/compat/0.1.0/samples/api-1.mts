import { f32, GraphicsCardSupplyDepot, VirtualMultiArray } from 'virtual-multi-array';

const cards = new GraphicsCardSupplyDepot().requestGpus();
using zeros = new VirtualMultiArray(f32, 1_000_000, { cards, cacheBytes: 2 ** 20 });
using three = VirtualMultiArray.from(f32, [1, 2, 3]);
console.log(zeros.byteLength, three.get(2)); // 4000000 3
