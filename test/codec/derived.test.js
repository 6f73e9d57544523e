// nullable, enumOf and describeCodec.
const { inspect } = require('node:util');
const { closing, coded, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { Records, VirtualMultiArray, arrayOf, bool, bytes, describeCodec, enumOf, nullable } = vma;
const { f16, f32, f64, i16, struct, u8, u64, utf8 } = vma;
const keep = closing();
const cards = [host];
const bytesOf = (codec, values) => [...Records.from(codec, values).bytes];

describe('nullable', () => {
  test('is the value, a flag and padding, and null is all zeros', () => {
    expect(bytesOf(nullable(i16), [-2, 0, null])).toEqual([254, 255, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0]);
    expect(bytesOf(nullable(utf8(2)), ['a', '', null])).toEqual([97, 0, 1, 0, 0, 1, 0, 0, 0]);
    expect(nullable(f64)).toMatchObject({ size: 16, alignment: 8 });
  });

  test.each([
    [bool, false],
    [f16, NaN],
    [u64, 0n],
    [utf8(3), ''],
    [enumOf(['a', 'b']), 'b'],
    [bytes(20), new Uint8Array(20).fill(7)],
  ])('%p goes through the cache, alone and as a field', (inner, value) => {
    const alone = keep(new VirtualMultiArray(nullable(inner), 2, { cards }));
    const rows = keep(new VirtualMultiArray(struct({ id: u8, x: nullable(inner) }), 2, { cards }));
    alone.set(1, value);
    rows.set(1, { id: 0, x: value });
    expect([...alone]).toEqual([null, value]);
    expect([rows.get(0).x, rows.field('x').get(1)]).toEqual([null, value]);

    alone.set(1, null);
    rows.field('x').set(1, null);
    expect([alone, rows].map((it) => it.read(0, 2).bytes.some(Boolean))).toEqual([false, false]);
  });

  test('refuses undefined and a bad value, and keeps the old one', () => {
    const records = Records.from(struct({ x: nullable(u8) }), [{ x: 5 }]);
    expect(() => records.set(0, {})).toThrow(coded('INVALID_ARG', /value\.x/));
    expect(() => records.set(0, { x: 256 })).toThrow(coded('OUT_OF_RANGE', /value\.x/));
    expect(records.get(0)).toEqual({ x: 5 });
  });

  test.each([[struct({ x: u8 })], [arrayOf(u8, 2)], [nullable(u8)], [{ ...u8 }], ['u8']])(
    'of %p is refused',
    (codec) => expect(() => nullable(codec)).toThrow(coded('INVALID_ARG', /codec/)),
  );
});

describe('enumOf', () => {
  test.each([
    [256, [255]],
    [257, [0, 1]],
    [65_536, [255, 255]],
    [65_537, [0, 0, 1, 0]],
  ])('of %d values stores the last as %j', (count, expected) => {
    const records = Records.from(enumOf(range(count, String)), [`${count - 1}`]);
    expect([[...records.bytes], records.get(0)]).toEqual([expected, `${count - 1}`]);
  });

  test('keeps its own copy of the list, and refuses what is not in it', () => {
    const values = ['view', 'click'];
    const records = new Records(enumOf(values), 1);
    values.unshift('buy');
    expect(() => records.set(0, 'buy')).toThrow(coded('OUT_OF_RANGE', /'view', 'click'.*'buy'/));
    expect(() => records.set(0, 1)).toThrow(coded('INVALID_ARG'));
    expect(records.get(0)).toBe('view');
  });

  test.each([
    [[], 'INVALID_ARG'],
    ['ab', 'INVALID_ARG'],
    [['a', 'a'], 'INVALID_ARG'],
    [['a', 1], 'INVALID_ARG'],
    [['\ud800'], 'OUT_OF_RANGE'],
  ])('of %j is refused', (values, code) => expect(() => enumOf(values)).toThrow(coded(code)));
});

describe('describeCodec', () => {
  test('gives the expression, which console.log shows too', () => {
    const codec = struct({ id: u64, town: utf8(12) });
    expect(describeCodec(codec)).toBe('struct({ id: u64, town: utf8(12) })');
    expect(inspect({ codec })).toBe('{ codec: struct({ id: u64, town: utf8(12) }) }');
    expect(describeCodec(arrayOf({ ...f32 }, 2))).toMatch(/^arrayOf\(custom/);
  });

  test('gives code that builds the same layout, whatever the names', () => {
    const texts = ["it's", '"`${x}`"', '*/ }); throw 1; ({', 'a\nb\\', '__proto__', 'größe', '1a'];
    const inner = struct({ a: u8, b: nullable(enumOf(texts)), c: bytes(3) }, { packed: true });
    const codec = struct(Object.fromEntries(texts.map((name) => [name, arrayOf(inner, 2)])));
    const built = new Function(...Object.keys(vma), `return ${describeCodec(codec)}`);
    const array = keep(new VirtualMultiArray(built(...Object.values(vma)), 1, { cards }));
    array.write(0, new Records(codec, 1));
    expect(Object.keys(array.get(0))).toEqual(texts);
  });
});

describe('a mismatch of codecs names the field', () => {
  const kind = enumOf(['a', 'b']);
  const codec = struct({ pos: struct({ x: f32 }), kind });

  test.each([
    [{ pos: struct({ x: f64 }), kind }, /'pos\.x' is f64, where f32 is needed/],
    [{ pos: struct({ x: nullable(f32) }), kind }, /'pos\.x' is nullable\(f32\)/],
    [{ pos: struct({ x: f32 }), kind: enumOf(['b', 'a']) }, /'kind' has 'b' at position 0/],
    [{ pos: struct({ x: f32 }) }, /'kind' is missing/],
    [{ pos: struct({ x: f32 }), kind, more: u8 }, /'more' is one too many/],
    [{ kind, pos: struct({ x: f32 }) }, /'pos' is at byte 4, where 0/],
  ])('%p', async (fields, message) => {
    const array = keep(new VirtualMultiArray(codec, 1, { cards, shared: true }));
    const other = keep(new VirtualMultiArray(struct(fields), 1, { cards }));
    const refusal = coded('INVALID_ARG', message);
    expect(() => array.write(0, other.read(0, 1))).toThrow(refusal);
    expect(() => VirtualMultiArray.attach(other.codec, array.share())).toThrow(refusal);
    await expect(array.copyFrom(other)).rejects.toEqual(refusal);
  });
});
