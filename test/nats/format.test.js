// The parts of the format that need no server.
const { hashAt } = require('../../dist/nats/format/hash');
const { decodeValue, encodeValue } = require('../../dist/nats/format/values');
const { coded } = require('../support/helpers');

test.each([
  ['', 0],
  ['\0\0\0\0', 0x2362f9de],
  ['\xff\xff\xff\xff', 0x76293b50],
  ['!', 0x72661cf4],
  ['!C', 0xa0f7b07a],
  ['!Ce', 0x7e4a8634],
  ['The quick brown fox jumps over the lazy dog', 0x2e4ff723],
])('the hash of %j is MurmurHash3', (text, hash) => {
  const bytes = Buffer.from(`x${text}x`, 'latin1');
  expect(hashAt({ bytes, offset: 1, stride: 0, size: text.length, count: 1 }, 0) >>> 0).toBe(hash);
});

test('values come back as they went', () => {
  const value = {
    numbers: [NaN, -0, Infinity, -Infinity, 0.1, -(2n ** 70n)],
    lookalikes: [['bigint', '1'], ['list'], 'NaN', undefined, null],
    arrays: [Uint8Array.of(0, 255), Float32Array.of(0.1, NaN)],
    ['__proto__']: { polluted: true },
  };
  const back = decodeValue(encodeValue(value));
  expect(back).toEqual(value);
  expect(Object.keys(back)).toContain('__proto__');
  expect(back.polluted).toBeUndefined();
});

test('values that are no plain data, or too deep, are refused', () => {
  const circle = {};
  circle.$not = circle;
  expect(() => encodeValue(circle)).toThrow(coded('OUT_OF_RANGE', /160 deep/));
  expect(() => encodeValue({ at: new Date() })).toThrow(coded('INVALID_ARG', /plain data/));
  const deep = `${'["list",'.repeat(100_000)}1${']'.repeat(100_000)}`;
  for (const text of [deep, '[]', '["bigint","1e9"]', '["floats","AA=="]', '["number","1"]', '{']) {
    expect(() => decodeValue(Buffer.from(text))).toThrow(coded('INVALID_ARG', /refused/));
  }
});
