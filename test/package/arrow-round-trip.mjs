// Runs in a folder where the package is installed beside some release of apache-arrow.
import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { tableFromIPC } from 'apache-arrow';
import { f32, struct, utf8, VirtualMultiArray } from 'virtual-multi-array';
import { loadArrow, saveArrow } from 'virtual-multi-array/arrow';

const codec = struct({ city: utf8(8), fare: f32 });
const rows = [{ city: 'Oslo', fare: 12.5 }];

await saveArrow(VirtualMultiArray.from(codec, rows), 'trips.arrow');
assert.deepStrictEqual(tableFromIPC(readFileSync('trips.arrow')).get(0).toJSON(), rows[0]);
assert.deepStrictEqual([...(await loadArrow('trips.arrow', { codec }))], rows);
console.log('Rows come back from an Arrow file');
