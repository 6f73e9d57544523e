const vma = require('../..');
const { coded, decoded, dirtyView, encoded, hex, refusal, thrown } = require('./helpers');

const { bool, f16, f32, u16 } = vma;

test.each([
  ['i8', -128, '80'],
  ['i8', 127, '7f'],
  ['u8', 255, 'ff'],
  ['i16', -32768, '0080'],
  ['u16', 0xfedc, 'dcfe'],
  ['i32', -(2 ** 31), '00000080'],
  ['u32', 0xfedcba98, '98badcfe'],
  ['i64', -(2n ** 63n), '0000000000000080'],
  ['u64', 0xfedcba9876543210n, '1032547698badcfe'],
  ['f16', -2.5, '00c1'],
  ['f32', -2.5, '000020c0'],
  ['f32', -0, '00000080'],
  ['f64', 0.1, '9a9999999999b93f'],
  ['f64', -Infinity, '000000000000f0ff'],
  ['bool', true, '01'],
  ['bool', false, '00'],
])('%s stores %p as %s', (name, value, bytes) => {
  expect(encoded(vma[name], value)).toBe(bytes);
  expect(decoded(vma[name], bytes)).toBe(value);
  expect([vma[name].size, vma[name].alignment]).toEqual([bytes.length / 2, bytes.length / 2]);
});

describe.each([
  ['i8', -128, 127],
  ['u8', 0, 255],
  ['i16', -32768, 32767],
  ['u16', 0, 65535],
  ['i32', -(2 ** 31), 2 ** 31 - 1],
  ['u32', 0, 2 ** 32 - 1],
  ['i64', -(2n ** 63n), 2n ** 63n - 1n],
  ['u64', 0n, 2n ** 64n - 1n],
])('%s', (name, min, max) => {
  const codec = vma[name];
  const isBig = typeof min === 'bigint';

  test('holds its extremes', () => {
    for (const value of [min, max]) expect(decoded(codec, encoded(codec, value))).toBe(value);
  });

  test('refuses what lies beyond them', () => {
    const beyond = isBig ? [min - 1n, max + 1n] : [min - 1, max + 1, 2 ** 32, 0.5, NaN, Infinity];
    for (const value of beyond) expect(refusal(codec, value)).toEqual(coded('OUT_OF_RANGE'));
  });

  test('converts no other type', () => {
    for (const value of [isBig ? 1 : 1n, '1', true, null, undefined, { valueOf: () => 1 }]) {
      expect(refusal(codec, value)).toEqual(coded('INVALID_ARG', 'for value'));
    }
  });
});

test.each(['f16', 'f32', 'f64', 'bool'])('%s converts no other type', (name) => {
  for (const value of [name === 'bool' ? 1 : true, 1n, '1', null, undefined]) {
    expect(refusal(vma[name], value)).toEqual(coded('INVALID_ARG'));
  }
});

test('any byte but zero is true', () => {
  expect(decoded(bool, '80')).toBe(true);
});

test('f32 rounds as Math.fround does', () => {
  for (const value of [0.1, 1e300, 1e-300, NaN]) {
    expect(decoded(f32, encoded(f32, value))).toBe(Math.fround(value));
  }
});

describe('f16', () => {
  const view = dirtyView(2);
  const bitsOf = (value) => (f16.encode(view, 0, value), view.getUint16(0, true));
  const valueOf = (bits) => (view.setUint16(0, bits, true), f16.decode(view, 0));
  const finite = Array.from({ length: 0x7c00 }, (_, bits) => bits);
  const byDefinition = (bits) =>
    bits < 1024 ? bits * 2 ** -24 : (1 + (bits % 1024) / 1024) * 2 ** ((bits >> 10) - 15);

  test('reads and writes every finite half exactly', () => {
    const wrong = finite.filter((bits) => {
      const value = byDefinition(bits);
      const isRead = valueOf(bits) === value && Object.is(valueOf(bits | 0x8000), -value);
      return !isRead || bitsOf(value) !== bits || bitsOf(-value) !== (bits | 0x8000);
    });
    expect(wrong).toEqual([]);
  });

  test('rounds once, to the nearest, ties to even, at every step up to infinity', () => {
    const wrong = finite.filter((bits) => {
      const tie = (byDefinition(bits) + byDefinition(bits + 1)) / 2;
      const found = [tie * (1 - 2 ** -50), tie, tie * (1 + 2 ** -50)].map(bitsOf);
      return found.join() !== [bits, bits + (bits & 1), bits + 1].join();
    });
    expect(wrong).toEqual([]);
  });

  test('keeps NaN and the infinities', () => {
    expect([NaN, Infinity, -1e300].map(bitsOf)).toEqual([0x7e00, 0x7c00, 0xfc00]);
    expect([0x7c01, 0x7c00, 0xfc00].map(valueOf)).toEqual([NaN, Infinity, -Infinity]);
  });
});

test('encode checks the view and the offset', () => {
  const view = dirtyView(4);
  for (const offset of [-1, 0.5, NaN, 3]) {
    expect(thrown(() => u16.encode(view, offset, 1))).toEqual(coded('OUT_OF_RANGE', 'byteOffset'));
  }
  expect(hex(view)).toBe('aaaaaaaa');
  expect(thrown(() => u16.encode(new Uint8Array(4), 0, 1))).toEqual(coded('INVALID_ARG', 'view'));
});
