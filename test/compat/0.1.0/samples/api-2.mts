import { u32, VirtualMultiArray } from 'virtual-multi-array';

using array = new VirtualMultiArray(u32, 1000);
array.write(10, Uint32Array.of(1, 2, 3));
array.setMany([500, 999], [7, 8]);
console.log([...array.getMany([999, 11])]); // [ 8, 2 ]

using pinned = array.allocate(100);
const records = await array.readAsync(10, 3, pinned);
console.log(records.as(Uint32Array)); // Uint32Array(3) [ 1, 2, 3 ]
