import { u32, VirtualMultiArray } from 'virtual-multi-array';

using array = new VirtualMultiArray(u32, 100);
const before = array.getAsync(5);
const written = array.writeAsync(5, [1]);
console.log(array.get(5), await before); // 1 0
await written;
