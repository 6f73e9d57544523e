// What release 0.1.0 saved in files/: each of these as NAME.npy, NAME.arrow and, in Arrow's stream
// format, NAME.arrows.
const vma = require('virtual-multi-array');

const { arrayOf, bool, bytes, struct, utf8 } = vma;
const { f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 } = vma;

const Scalars = struct({ i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, bool });
const Nested = struct({
  id: u64,
  name: utf8(7),
  key: bytes(3),
  pos: struct({ x: f32, y: f64 }),
  scores: arrayOf(i16, 2),
});
const Packed = struct({ tag: u8, weight: f64, count: u16 }, { packed: true });

module.exports = [
  { name: 'empty', codec: u32, values: [] },
  { name: 'i64', codec: i64, values: [-(2n ** 63n), -1n, 2n ** 53n + 1n, 2n ** 63n - 1n] },
  { name: 'f16', codec: f16, values: [-0, 2 ** -24, 1.5, 65504, -Infinity, NaN] },
  { name: 'f64', codec: f64, values: [-0, 5e-324, 0.1, Number.MAX_VALUE, Infinity, NaN] },
  { name: 'bool', codec: bool, values: [true, false, false, true, true, false, true, false, true] },
  { name: 'text', codec: utf8(6), values: ['', 'größ', 'annika', '日本'] },
  {
    name: 'vectors',
    codec: arrayOf(f32, 3),
    values: [Float32Array.of(1, -2.5, 0.1), Float32Array.of(4, 5, 6)],
  },
  {
    name: 'matrices',
    codec: arrayOf(arrayOf(u16, 2), 2),
    values: [
      [Uint16Array.of(1, 2), Uint16Array.of(3, 4)],
      [Uint16Array.of(5, 6), Uint16Array.of(7, 65535)],
    ],
  },
  {
    name: 'scalars',
    codec: Scalars,
    values: [
      {
        i8: -128, u8: 1, i16: -32768, u16: 2, i32: -(2 ** 31), u32: 3, i64: -(2n ** 63n), u64: 4n,
        f16: -0.5, f32: -(2 ** -149), f64: -1 / 3, bool: false,
      },
      {
        i8: 127, u8: 255, i16: 32767, u16: 65535, i32: 2 ** 31 - 1, u32: 2 ** 32 - 1,
        i64: 2n ** 63n - 1n, u64: 2n ** 64n - 1n, f16: 65504, f32: 2 ** 127, f64: 1e300, bool: true,
      },
    ],
  },
  {
    name: 'nested',
    codec: Nested,
    values: [
      { id: 1n, name: 'Tromsø', key: Uint8Array.of(0, 255, 0), pos: { x: 1.5, y: 0.1 }, scores: Int16Array.of(-1, 2) },
      { id: 2n, name: '', key: Uint8Array.of(1, 2, 3), pos: { x: -2, y: 1e-9 }, scores: Int16Array.of(300, -400) },
    ],
  },
  {
    name: 'packed',
    codec: Packed,
    values: [
      { tag: 1, weight: 0.25, count: 513 },
      { tag: 255, weight: -1e100, count: 0 },
    ],
  },
];
