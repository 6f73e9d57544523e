import { f32, struct, u32, VirtualMultiArray } from 'virtual-multi-array';

const Reading = struct({ sensor: u32, celsius: f32 });
const readings = new VirtualMultiArray(Reading, 10_000_000);

readings.set(123, { sensor: 7, celsius: 21.5 });
console.log(readings.get(123).celsius); // 21.5
console.log(await readings.count({ celsius: { gt: 20 } })); // 1
readings.close();
