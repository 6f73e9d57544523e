import { f32, VirtualMultiArray } from 'virtual-multi-array';

using array = new VirtualMultiArray(f32, 10_000);
array.mappedReadWrite(0, 100, (view) => view.as(Float32Array).fill(2));

for await (const { start, records } of array.chunks({ mode: 'readwrite', chunkSize: 4000 })) {
  records.set(0, start);
}
console.log(array.get(1), array.get(8000)); // 2 8000
