// Prints, as JSON, how this process lays out, encodes and refuses the sample structs.
const { deepStrictEqual, throws } = require('node:assert');
const { readerOf } = require('../../dist/codec/definition');
const { struct, u8 } = require('../..');
const { dirtyView, hex } = require('./helpers');
const { codecOf, sampleStructs } = require('./random-types');

const structs = [];
const refusals = [];
for (const { type, value } of sampleStructs(Number(process.argv[2]))) {
  const codec = codecOf(type);
  const view = dirtyView(codec.size);
  const names = Object.keys(value);
  throws(
    () => codec.encode(view, 0, { ...value, [names.at(-1)]: null }),
    (error) => refusals.push(`${error.code} ${error.message}`) > 0,
  );
  deepStrictEqual(hex(view), hex(dirtyView(codec.size)));
  codec.encode(view, 0, value);
  deepStrictEqual(codec.decode(view, 0), value);
  const offsets = names.map((name) => codec.offsetOf(name));
  structs.push([codec.size, codec.alignment, ...offsets, hex(view)].join(' '));
}

const odd = struct({ ['__proto__']: u8, 'a"b': u8 });
const oddValue = { ['__proto__']: 1, 'a"b': 2 };
const view = dirtyView(2);
odd.encode(view, 0, oddValue);
deepStrictEqual(odd.decode(view, 0), oddValue);

const isGenerated = readerOf(odd).toString().includes('a\\"b');
console.log(JSON.stringify({ structs, refusals, isGenerated }));
