const { inspect } = require('node:util');
const { runInNewContext } = require('node:vm');
const { arrayOf, f16, f32, f64, Records, struct, u8, u16 } = require('../..');
const { checkRecords, revocableRecords } = require('../../dist/codec/records');
const { packSource } = require('../../dist/codec/source');
const { coded, hex, thrown } = require('./helpers');

const point = struct({ id: u8, pos: struct({ x: u16, y: u16 }) });
const at = (id, x, y) => ({ id, pos: { x, y } });

describe('Records', () => {
  test("give copies also where a user's decode keeps a view of its bytes", () => {
    const viewed = {
      size: 2,
      alignment: 1,
      decode: (view, offset) => new Uint8Array(view.buffer, view.byteOffset + offset, 2),
      encode: (view, offset, pair) => pair.forEach((byte, n) => view.setUint8(offset + n, byte)),
    };
    const records = Records.from(struct({ pair: viewed }), [{ pair: [1, 2] }]);
    const pairs = [records.get(0).pair, records.field('pair').get(0)];
    records.bytes.fill(9);
    expect(pairs.map((pair) => [...pair])).toEqual([
      [1, 2],
      [1, 2],
    ]);
  });

  test('start zeroed, and get what was set', () => {
    const records = new Records(point, 2);
    records.set(1, at(1, 2, 3));
    expect([...records]).toEqual([at(0, 0, 0), at(1, 2, 3)]);
    expect(hex(records.bytes)).toBe('000000000000010002000300');
  });

  test('view memory at any alignment, without a copy', () => {
    const memory = new Uint8Array(new SharedArrayBuffer(9));
    const records = new Records(f32, memory.subarray(1));
    records.subarray(1).set(0, 1);
    expect(hex(memory)).toBe('00000000000000803f');
    expect(thrown(() => records.as(Float32Array))).toEqual(coded('OUT_OF_RANGE', 'offset 1'));
  });

  test('as() is the same memory', () => {
    const records = Records.from(struct({ x: f32 }), [{ x: 1 }, { x: 2 }]);
    records.subarray(1, 2).as(Float32Array)[0] = 5;
    expect([...records.as(Float32Array)]).toEqual([1, 5]);
    expect(thrown(() => records.as(Array))).toEqual(coded('INVALID_ARG', 'type'));
  });

  test('a field leaves the other bytes alone', () => {
    const records = new Records(point, new Uint8Array(6).fill(0xaa));
    records.field('pos.x').set(0, 1);
    expect(hex(records.bytes)).toBe('aaaa0100aaaa');
    expect(records.field('pos').get(0)).toEqual({ x: 1, y: 0xaaaa });
    expect(thrown(() => records.field('z'))).toEqual(coded('INVALID_ARG', "'z'"));
  });

  test('from() encodes what a generator yields as it comes', () => {
    function* counting() {
      for (const value = at(0, 0, 0); value.id < 5; value.id++) yield value;
    }
    expect([...Records.from(point, counting())].map(({ id }) => id)).toEqual([0, 1, 2, 3, 4]);
    expect(Records.from(point, new Set()).length).toBe(0);
  });

  test('from() names the value that does not fit', () => {
    const values = [at(0, 0, 0), at(0, 0, -1)];
    for (const source of [values, new Set(values)]) {
      const error = thrown(() => Records.from(point, source));
      expect(error).toEqual(coded('OUT_OF_RANGE', 'values[1].pos.y'));
    }
  });

  test.each([-1, 2, 0.5, NaN, '0', 0n, undefined])('the index %p is refused', (index) => {
    const records = new Records(struct({ a: u8 }), 2);
    const error = coded(typeof index === 'number' ? 'OUT_OF_RANGE' : 'INVALID_ARG', 'index');
    expect(thrown(() => records.get(index))).toEqual(error);
    expect(thrown(() => records.set(index, { a: 1 }))).toEqual(error);
    expect(thrown(() => records.field('a').set(index, 1))).toEqual(error);
    expect(hex(records.bytes)).toBe('0000');
  });

  test.each([
    [() => new Records('f32', 1), 'INVALID_ARG'],
    [() => new Records(f32, -1), 'OUT_OF_RANGE'],
    [() => new Records(f32, new ArrayBuffer(4)), 'INVALID_ARG'],
    [() => new Records(f32, new Uint8Array(5)), 'OUT_OF_RANGE'],
    [() => new Records(f64, 2 ** 49), 'OUT_OF_MEMORY'],
    [() => new Records(f32, 2).subarray(1, 3), 'OUT_OF_RANGE'],
    [() => Records.from(f32, 2), 'INVALID_ARG'],
  ])('%s is refused', (make, code) => {
    expect(thrown(make)).toEqual(coded(code));
  });

  test('say so when their memory has been transferred', () => {
    const records = new Records(u8, 4);
    const { buffer } = records.bytes;
    structuredClone(buffer, { transfer: [buffer] });
    expect(thrown(() => records.get(0))).toEqual(coded('INVALID_ARG', 'transferred'));
    expect(thrown(() => records.bytes)).toEqual(coded('INVALID_ARG', 'transferred'));
  });

  test('are not made from values that have been transferred', () => {
    const values = new Uint8Array(4);
    structuredClone(values.buffer, { transfer: [values.buffer] });
    expect(thrown(() => Records.from(u8, values))).toEqual(coded('INVALID_ARG', 'transferred'));
  });

  test('once revoked, they and all taken from them throw', () => {
    const { records, revoke } = revocableRecords(point, new Uint8Array(12), 'Too late');
    const [part, id, iterator] = [
      records.subarray(1),
      records.field('id'),
      records[Symbol.iterator](),
    ];
    revoke();
    for (const use of [
      () => records.set(0, at(1, 1, 1)),
      () => records.as(Uint8Array),
      () => part.get(0),
      () => id.get(0),
      () => iterator.next(),
      () => checkRecords('into', records, point),
    ]) {
      expect(thrown(use)).toEqual(coded('CLOSED', 'Too late'));
    }
  });

  test('console.log shows the first few', () => {
    expect(inspect(Records.from(u8, [1, 2]))).toBe('Records(2) [ 1, 2 ]');
    expect(inspect(new Records(u8, 1000))).toMatch(/and 990 more$/);
  });
});

describe('a source', () => {
  const pack = (codec, source) => {
    const { bytes, length, borrowed } = packSource('source', codec, source);
    return [hex(bytes), length, borrowed];
  };

  test('is borrowed where it has the bytes already, and encoded where not', () => {
    expect(pack(u16, Records.from(u16, [1]))).toEqual(['0100', 1, true]);
    expect(pack(u16, runInNewContext('Uint16Array.of(1)'))).toEqual(['0100', 1, true]);
    expect(pack(arrayOf(u8, 2), Uint8Array.of(1, 2, 3, 4))).toEqual(['01020304', 2, true]);
    expect(pack(u16, [1, 2])).toEqual(['01000200', 2, false]);
    expect(pack(f16, Float32Array.of(1.5))).toEqual(['003e', 1, false]);
  });

  test.each([
    [f32, new Float64Array(1), 'INVALID_ARG', 'Float32Array'],
    [point, new Uint8Array(6), 'INVALID_ARG', 'new Records(codec, bytes)'],
    [u16, new Records(f16, 1), 'INVALID_ARG', 'same codec'],
    [arrayOf(u8, 2), new Uint8Array(3), 'OUT_OF_RANGE', 'a multiple of 2'],
    [u8, [1, 300], 'OUT_OF_RANGE', 'source[1]'],
    [u8, 'text', 'INVALID_ARG', 'source'],
  ])('case %# is refused', (codec, source, code, text) => {
    expect(thrown(() => pack(codec, source))).toEqual(coded(code, text));
  });
});
