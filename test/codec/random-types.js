// Seeded random element types with a value each, as plain data from which tests build codecs, C
// declarations and NumPy arrays.
const fc = require('fast-check');
const vma = require('../..');

const integer = (min, max) => fc.integer({ min, max });

const SCALAR_VALUES = {
  i8: integer(-128, 127),
  u8: integer(0, 255),
  i16: integer(-32768, 32767),
  u16: integer(0, 65535),
  i32: integer(-(2 ** 31), 2 ** 31 - 1),
  u32: integer(0, 2 ** 32 - 1),
  i64: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  u64: fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }),
  f16: integer(-2048, 2048).map((n) => n / 8),
  f32: fc.float({ noNaN: true, noDefaultInfinity: true }),
  f64: fc.double({ noNaN: true, noDefaultInfinity: true }),
  bool: fc.boolean(),
};

function typeWithin(depth) {
  const scalar = fc.record({
    kind: fc.constant('scalar'),
    name: fc.constantFrom(...Object.keys(SCALAR_VALUES)),
  });
  const text = fc.record({ kind: fc.constantFrom('bytes', 'utf8'), size: integer(1, 40) });
  if (depth === 0) return fc.oneof(scalar, scalar, scalar, text);
  const inner = typeWithin(depth - 1);
  return fc.oneof(
    { weight: 4, arbitrary: typeWithin(0) },
    fc.record({ kind: fc.constant('array'), element: inner, length: integer(1, 3) }),
    fc.record({ kind: fc.constant('array'), element: scalar, length: integer(15, 19) }),
    { weight: 2, arbitrary: structWithin(depth) },
  );
}

/** Fields are called f0, f1 and so on. */
function structWithin(depth) {
  return fc.record({
    kind: fc.constant('struct'),
    packed: fc.boolean(),
    fields: fc.array(typeWithin(depth - 1), { minLength: 1, maxLength: 5 }),
  });
}

function byField(type, make) {
  return Object.fromEntries(type.fields.map((field, i) => [`f${i}`, make(field)]));
}

function valuesOf(type) {
  const row = (item, length) => fc.array(item, { minLength: length, maxLength: length });
  switch (type.kind) {
    case 'scalar':
      return SCALAR_VALUES[type.name];
    case 'bytes':
      return row(SCALAR_VALUES.u8, type.size).map((items) => Uint8Array.from(items));
    case 'utf8':
      return fc
        .string({ unit: fc.constantFrom('a', 'Z', '"', 'ß', '€', '🙂'), maxLength: type.size })
        .filter((text) => Buffer.byteLength(text) <= type.size);
    case 'array': {
      const { TypedArray } = codecOf(type.element);
      const items = row(valuesOf(type.element), type.length);
      return TypedArray ? items.map((it) => TypedArray.from(it)) : items;
    }
    default:
      return fc.record(byField(type, valuesOf), { noNullPrototype: true });
  }
}

function codecOf(type) {
  switch (type.kind) {
    case 'scalar':
      return vma[type.name];
    case 'array':
      return vma.arrayOf(codecOf(type.element), type.length);
    case 'struct':
      return vma.struct(byField(type, codecOf), { packed: type.packed });
    default:
      return vma[type.kind](type.size);
  }
}

/** The same `count` structs and values on every call. */
function sampleStructs(count) {
  const cases = structWithin(3).chain((type) => valuesOf(type).map((value) => ({ type, value })));
  return fc.sample(cases, { seed: 20_26, numRuns: count });
}

module.exports = { codecOf, sampleStructs, typeWithin, valuesOf };
