import {
  f32,
  PcieBandwidthBenchmarker,
  primeChannelCounts,
  VirtualMultiArray,
} from 'virtual-multi-array';

const links = new PcieBandwidthBenchmarker({ megabytesPerCard: 4 });
const memMult = primeChannelCounts(links.bestBandwidth(2));
using array = new VirtualMultiArray(f32, 1_000_000, { memMult });

console.log(primeChannelCounts([2, 4, 2])); // [ 2, 3, 2 ]
