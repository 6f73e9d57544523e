const fc = require('fast-check');
const { arrayOf, bool, bytes, f16, i16, u8, utf8 } = require('../..');
const { coded, decoded, encoded, refusal, thrown } = require('./helpers');
const { codecOf, typeWithin } = require('./random-types');

// Short rows are copied by a loop, long ones as a block.
describe.each([3, 200])('arrayOf(i16, %i)', (length) => {
  const codec = arrayOf(i16, length);
  const items = new Int16Array(length).fill(-2);
  const text = 'feff'.repeat(length);

  test('takes its typed array or a plain one, and gives the typed array', () => {
    expect(encoded(codec, items)).toBe(text);
    expect(encoded(codec, [...items])).toBe(text);
    expect(decoded(codec, text)).toStrictEqual(items);
  });

  test('gives a copy', () => {
    const view = new DataView(new ArrayBuffer(codec.size));
    codec.decode(view, 0).fill(1);
    expect(view.getInt16(0)).toBe(0);
  });

  test('refuses another kind, another length or a bad last item', () => {
    expect(refusal(codec, new Uint16Array(length))).toEqual(coded('INVALID_ARG', 'Int16Array'));
    expect(refusal(codec, new Int16Array(length + 1))).toEqual(coded('OUT_OF_RANGE'));
    expect(refusal(codec, [...items].with(-1, 0.5))).toEqual(
      coded('OUT_OF_RANGE', `value[${length - 1}]`),
    );
  });

  test('is not fooled by a length property', () => {
    const liar = Object.defineProperty(new Int16Array(length + 1), 'length', { value: length });
    expect(refusal(codec, liar)).toEqual(coded('OUT_OF_RANGE'));
  });
});

test('rows of f16 are converted from and to Float32Array', () => {
  const items = new Float32Array(20).fill(1.5);
  expect(encoded(arrayOf(f16, 20), items)).toBe('003e'.repeat(20));
  expect(decoded(arrayOf(f16, 20), '003e'.repeat(20))).toStrictEqual(items);
});

test('rows of anything else are plain arrays', () => {
  expect(decoded(arrayOf(bool, 2), '0100')).toEqual([true, false]);
  expect(decoded(arrayOf(arrayOf(u8, 1), 2), '0102')).toEqual([Uint8Array.of(1), Uint8Array.of(2)]);
});

test('bytes takes a Buffer of exactly its length', () => {
  expect(encoded(bytes(2), Buffer.from('hi'))).toBe('6869');
  expect(refusal(bytes(2), Buffer.from('h'))).toEqual(coded('OUT_OF_RANGE'));
  expect(refusal(bytes(2), 'hi')).toEqual(coded('INVALID_ARG'));
});

test.each([0, -1, 1.5, '2', undefined])('a length of %p is refused', (length) => {
  expect(thrown(() => arrayOf(u8, length)).message).toContain('for length');
  expect(thrown(() => bytes(length)).message).toContain('for length');
  expect(thrown(() => utf8(length)).message).toContain('for maxBytes');
});

describe('utf8', () => {
  test.each([
    ['', '00000000'],
    ['ab', '61620000'],
    ['a\0b', '61006200'],
    ['aß', '61c39f00'],
    ['🙂', 'f09f9982'],
    ['\ufeffa', 'efbbbf61'],
  ])('stores %j as %s', (text, stored) => {
    expect(encoded(utf8(4), text)).toBe(stored);
    expect(decoded(utf8(4), stored)).toBe(text);
  });

  test.each(['abcde', 'ab€', 'a\0', '\ud83d'])('refuses %j, which would not come back', (text) => {
    expect(refusal(utf8(4), text)).toEqual(coded('OUT_OF_RANGE'));
  });

  test('keeps any text that fits', () => {
    const codec = utf8(400);
    const texts = fc.string({ unit: fc.oneof(fc.constant('a'), fc.constant('é')), maxLength: 99 });
    fc.assert(
      fc.property(fc.oneof(texts, fc.string({ maxLength: 99, size: 'max' })), (text) => {
        expect(decoded(codec, encoded(codec, text))).toBe(text);
      }),
      { seed: 1 },
    );
  });

  test('reads bytes that are not UTF-8 as U+FFFD', () => {
    expect(decoded(utf8(2), '61ff')).toBe('a\ufffd');
  });
});

test('whatever the bytes, they decode', () => {
  const cases = typeWithin(3).chain((type) => {
    const codec = codecOf(type);
    const memory = fc.uint8Array({ minLength: codec.size, maxLength: codec.size });
    return fc.tuple(fc.constant(codec), memory);
  });
  fc.assert(
    fc.property(cases, ([codec, memory]) => {
      expect(codec.decode(new DataView(memory.buffer), 0)).toBeDefined();
    }),
    { seed: 1, numRuns: 200 },
  );
});
