// Elements and files for the suites on files.
const { existsSync } = require('node:fs');
const { join } = require('node:path');
const { ROOT, range } = require('../support/helpers');
const { vma } = require('../support/rig');

const { arrayOf, bool, bytes, f16, f32, f64, i16, i64, struct, u8, u64, utf8 } = vma;

const fields = {
  id: u8,
  größe: f64,
  on: bool,
  half: f16,
  big: i64,
  name: utf8(5),
  hash: bytes(3),
  pos: struct({ x: f32, flag: u8 }),
  grid: arrayOf(arrayOf(i16, 2), 3),
};
const rowOf = (i) => ({
  id: i % 256,
  größe: i / 3,
  on: i % 3 === 0,
  half: (i % 64) / 4,
  big: BigInt(i) - 2n ** 62n,
  name: ['', 'añb', 'abcde'][i % 3],
  hash: Uint8Array.of(i, 0, 255),
  pos: { x: -i, flag: 1 },
  grid: range(3, (n) => Int16Array.of(n, -(i % 999))),
});

/** [name, codec, the element at an index] */
const KINDS = [
  ['a struct', struct(fields), rowOf],
  ['a packed struct', struct(fields, { packed: true }), rowOf],
  ['u64', u64, (i) => 2n ** 64n - 1n - BigInt(i)],
  ['rows of f32', arrayOf(f32, 3), (i) => Float32Array.of(i, NaN, -0)],
  ['text', utf8(4), (i) => 'ü'.repeat(i % 3)],
];

const SAMPLES = join(ROOT, '..', 'shared', 'samples');

/** Other projects' files, which a checkout may have beside it. */
function describeSamples(folder, suite) {
  const path = join(SAMPLES, folder);
  if (existsSync(path)) return describe(`public ${folder} files`, () => suite(path));
  process.stderr.write(`The public ${folder} files are skipped: ${path} is missing.\n`);
  return test.skip(`public ${folder} files`, () => {});
}

/** Typed arrays become plain ones. */
function untyped(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Symbol.iterator in value) return Array.from(value, untyped);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, untyped(item)]));
}

module.exports = { KINDS, describeSamples, untyped };
