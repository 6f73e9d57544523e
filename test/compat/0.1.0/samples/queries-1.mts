import { f32, struct, u32, utf8, VirtualMultiArray } from 'virtual-multi-array';

const Trip = struct({ city: utf8(8), km: f32, fare: u32 });
using trips = VirtualMultiArray.from(Trip, [
  { city: 'Oslo', km: 2.5, fare: 120 },
  { city: 'Bergen', km: 9, fare: 310 },
  { city: 'Oslo', km: 14, fare: 450 },
]);

console.log(await trips.find({ city: 'Oslo', km: { gt: 10 } })); // [ 2 ]
console.log(await trips.sum({ field: 'fare', where: { km: { lt: 10 } } })); // 430
await trips.sort({ by: 'fare', descending: true });
console.log(await trips.min({ field: 'km' })); // { index: 2, value: 2.5 }
