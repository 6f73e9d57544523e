// Runs in a folder where the package is installed without its optional peers.
import assert from 'node:assert';
import { createRequire } from 'node:module';
import * as imported from 'virtual-multi-array';

const require = createRequire(import.meta.url);
const required = require('virtual-multi-array');

assert(Object.keys(required).length > 25);
for (const [name, value] of Object.entries(required)) assert.strictEqual(imported[name], value);
assert.throws(() => require('virtual-multi-array/arrow'), /npm install apache-arrow/);
assert.throws(() => require('virtual-multi-array/opencl').getPlatformIDs(), /npm install @2060/);
console.log('require and import give the same classes');
