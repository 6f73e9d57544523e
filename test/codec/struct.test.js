const { execFileSync } = require('node:child_process');
const { arrayOf, bool, bytes, f32, f64, i16, struct, u8, u16, u32, u64, utf8 } = require('../..');
const { fingerprint, layoutOf, sameLayout } = require('../../dist/codec/layout');
const { storerOf } = require('../../dist/codec/store');
const { coded, decoded, dirtyView, encoded, hex, refusal, thrown } = require('./helpers');

const date = {
  size: 8,
  alignment: 8,
  decode: (view, at) => new Date(view.getFloat64(at, true)),
  encode: (view, at, value) => view.setFloat64(at, value.getTime(), true),
};

describe('layout', () => {
  const fields = { a: u8, b: u32, c: i16 };
  const value = { a: 1, b: 2, c: -3 };

  test('padding is written as zeros', () => {
    expect(encoded(struct(fields), value)).toBe('0100000002000000fdff0000');
  });

  test('a packed struct has none', () => {
    const codec = struct(fields, { packed: true });
    expect(encoded(codec, value)).toBe('0102000000fdff');
    expect(codec.alignment).toBe(1);
  });

  test('offsetOf follows a path, and lists the fields where it ends', () => {
    const codec = struct({ id: u64, pos: struct({ x: f32, y: f32 }) });
    expect(codec.offsetOf('pos.y')).toBe(12);
    expect(thrown(() => codec.offsetOf('pos.z'))).toEqual(
      coded('INVALID_ARG', "'pos.z' in path; there are 'pos.x', 'pos.y'"),
    );
    expect(thrown(() => codec.offsetOf('toString'))).toEqual(coded('INVALID_ARG'));
    expect(thrown(() => codec.offsetOf())).toEqual(coded('INVALID_ARG'));
  });

  test('layouts are the same when names, types and offsets are', () => {
    const pair = struct({ x: f32, y: f32 });
    expect(sameLayout(pair, struct({ x: f32, y: f32 }, { packed: true }))).toBe(true);
    for (const other of [struct({ y: f32, x: f32 }), struct({ x: f32, y: u32 }), arrayOf(f32, 2)]) {
      expect(sameLayout(pair, other)).toBe(false);
    }
    expect(sameLayout(struct(fields), struct(fields, { packed: true }))).toBe(false);
    expect(sameLayout(bytes(4), utf8(4))).toBe(false);
  });

  test.each([65, 257, 1000])('a struct of %i fields works', (count) => {
    const names = Array.from({ length: count }, (_, i) => `f${i}`);
    const wide = struct(Object.fromEntries(names.map((name) => [name, u16])));
    const codec = struct({ flag: bool, wide });
    const all = { flag: true, wide: Object.fromEntries(names.map((name, i) => [name, i])) };
    expect(decoded(codec, encoded(codec, all))).toEqual(all);
    all.wide.f64 = -1;
    expect(refusal(codec, all)).toEqual(coded('OUT_OF_RANGE', 'value.wide.f64'));
  });
});

describe('a value that does not fit is named, and nothing is written', () => {
  const codec = struct({ id: u8, at: arrayOf(struct({ x: i16 }), 2), 'a b': utf8(2) });
  const good = { id: 1, at: [{ x: 1 }, { x: 2 }], 'a b': 'ok' };

  test.each([
    [null, 'INVALID_ARG', 'an object for value,'],
    [{ ...good, id: undefined }, 'INVALID_ARG', 'value.id'],
    [{ ...good, at: [{ x: 1 }] }, 'OUT_OF_RANGE', 'length 2 for value.at'],
    [{ ...good, at: [{ x: 1 }, 5] }, 'INVALID_ARG', 'an object for value.at[1]'],
    [{ ...good, at: [{ x: 1 }, { x: 1e6 }] }, 'OUT_OF_RANGE', 'value.at[1].x'],
    [{ ...good, 'a b': 'long' }, 'OUT_OF_RANGE', 'value["a b"]'],
  ])('%j', (value, code, text) => {
    expect(refusal(codec, value)).toEqual(coded(code, text));
  });
});

describe('field names', () => {
  test.each([
    'a"b',
    "a'b",
    'a\\',
    '__proto__',
    'constructor',
    'größe',
    'a\nb\u2028',
    '${view}',
    '"]; throw 1; //',
    'a.b',
    'offset',
    '\ud800',
  ])('%j stays text', (name) => {
    const codec = struct({ first: u8, [name]: u16 });
    expect(encoded(codec, { first: 1, [name]: 2 })).toBe('01000200');
    expect(Object.entries(decoded(codec, '01000200'))).toEqual([
      ['first', 1],
      [name, 2],
    ]);
    expect(codec.offsetOf(name)).toBe(2);
    expect(refusal(codec, { first: 1 })).toEqual(coded('INVALID_ARG'));
  });

  test.each([
    [{ __proto__: u8, a: u8 }, "'__proto__' sets the object's prototype"],
    [{ a: u8, 7: u8 }, "'7' is an integer"],
    [{ '': u8 }, "'' is empty"],
    [{ [Symbol('s')]: u8 }, 'Symbol(s) is not a string'],
    [{ a: struct({ b: u8 }), 'a.b': u8 }, "'a.b' reads as a path"],
    [{ a: 'u8' }, 'fields.a'],
    [{}, 'at least one field'],
  ])('case %# is refused by name', (fields, text) => {
    expect(thrown(() => struct(fields))).toEqual(coded('INVALID_ARG', text));
  });
});

describe('limits', () => {
  test('an element takes at most 64 MiB', () => {
    const most = 64 * 2 ** 20;
    expect(arrayOf(f64, most / 8).size).toBe(most);
    for (const make of [
      () => arrayOf(f64, most / 8 + 1),
      () => struct({ a: bytes(most), b: u8 }),
      () => bytes(most + 1),
      () => utf8(most + 1),
    ]) {
      expect(thrown(make)).toEqual(coded('OUT_OF_RANGE', String(most)));
    }
  });

  test('codecs nest at most 32 deep', () => {
    let [codec, value] = [u8, 7];
    for (let i = 0; i < 32; i++) [codec, value] = [struct({ a: codec }), { a: value }];
    expect(decoded(codec, encoded(codec, value))).toEqual(value);
    expect(thrown(() => struct({ a: codec }))).toEqual(coded('OUT_OF_RANGE', '32 deep'));
    expect(thrown(() => arrayOf(codec, 1))).toEqual(coded('OUT_OF_RANGE', '32 deep'));
  });

  test('a struct that doubles at each level is cheap to make and to compare', () => {
    let codec = u8;
    for (let i = 0; i < 26; i++) codec = struct({ a: codec, b: codec });
    expect(layoutOf(codec).size).toBe(2 ** 26);
    expect(fingerprint(codec).length).toBeLessThan(100);
  });

  test('a misspelt option is refused', () => {
    expect(thrown(() => struct({ a: u8 }, { pack: true }))).toEqual(coded('INVALID_ARG', 'pack'));
  });
});

describe("a user's own codec", () => {
  test('is a field like any other, but has no layout', () => {
    const codec = struct({ id: u8, when: date });
    const value = { id: 1, when: new Date(2) };
    expect(encoded(codec, value)).toBe('01000000000000000000000000000040');
    expect(decoded(codec, encoded(codec, value))).toEqual(value);
    expect(layoutOf(codec)).toBeUndefined();
  });

  test('leaves nothing behind when it throws halfway, and its error is kept', () => {
    const failure = new Error('no');
    const encode = (view, at) => {
      view.setUint8(at, 1);
      throw failure;
    };
    expect(refusal(struct({ a: u8, b: { ...date, encode } }), { a: 1, b: 0 })).toBe(failure);
  });

  test.each([{ size: 0 }, { size: 1.5 }, { alignment: 3 }, { alignment: 16 }, { encode: 1 }])(
    'with %j is refused',
    (fault) => {
      const error = thrown(() => struct({ a: { ...date, ...fault } }));
      expect(error.message).toContain(`fields.a.${Object.keys(fault)[0]}`);
    },
  );
});

describe.each([
  ['scalars', struct({ a: u8, b: u8 }), 2],
  ['other members', struct({ a: u8, b: utf8(1) }), '\x02'],
])('storing a struct of %s', (_, codec, b) => {
  test('reads each field once, before it asks where to write', () => {
    const events = [];
    const value = new Proxy({ a: 1, b }, { get: (it, key) => (events.push(key), it[key]) });
    const view = dirtyView(4);
    storerOf(codec)(view, (index) => (events.push('locate'), index * 2), 1, value);
    expect(events).toEqual(['a', 'b', 'locate']);
    expect(hex(view)).toBe('aaaa0102');
  });

  test('survives a getter that encodes with the same codec', () => {
    const value = {
      a: 1,
      get b() {
        encoded(codec, { a: 9, b });
        return b;
      },
    };
    expect(encoded(codec, value)).toBe('0102');
  });
});

test.each([
  ['decode', 16],
  ['store', 12],
])('the generated %s for %i floats is small enough for V8 to inline', (name, count) => {
  const script = `
    const { f32, struct } = require(${JSON.stringify(require.resolve('../..'))});
    const names = Array.from({ length: ${count} }, (_, i) => 'f' + i);
    const codec = struct(Object.fromEntries(names.map((name) => [name, f32])));
    const view = new DataView(new ArrayBuffer(codec.size));
    codec.encode(view, 0, codec.decode(view, 0));`;
  const node = (...args) => execFileSync(process.execPath, args, { encoding: 'utf8' });
  const listing = node('--print-bytecode', `--print-bytecode-filter=${name}`, '-e', script);
  const limit = /--max-inlined-bytecode-size=(\d+)/.exec(node('--v8-options'))[1];
  expect(Number(/Bytecode length: (\d+)/.exec(listing)[1])).toBeLessThanOrEqual(Number(limit));
});
