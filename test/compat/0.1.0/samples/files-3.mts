import { createReadStream as readFile, createWriteStream as writeFile } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { createReadStream, createWriteStream, u32, VirtualMultiArray } from 'virtual-multi-array';

using array = VirtualMultiArray.from(u32, [1, 2, 0, 0]);
await pipeline(createReadStream(array, { count: 2 }), createGzip(), writeFile('words.gz'));
await pipeline(readFile('words.gz'), createGunzip(), createWriteStream(array, { start: 2 }));
console.log([...array]); // [ 1, 2, 1, 2 ]
