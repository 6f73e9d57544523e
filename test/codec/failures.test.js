// Failures that JavaScript itself would report without a code.
const { coded, runNode } = require('../support/helpers');
const { arrayOf, bytes, f16, f64, struct, u8, utf8 } = require('../../dist');

const wide = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`field${n}`, u8]));

describe.each([
  ['a scalar', f64, 1],
  ['a struct', struct({ x: f64 }), { x: 1 }],
  ['a struct with an inherited name', struct({ valueOf: f64 }), { valueOf: 1 }],
  ['a wide struct', struct(wide), {}],
  ['a short array', arrayOf(f16, 2), [1, 2]],
  ['an array of structs', arrayOf(struct({ x: f64 }), 1), [{ x: 1 }]],
  ['bytes', bytes(20), new Uint8Array(20)],
  ['text', utf8(4), 'a'],
])('%s', (_, codec, value) => {
  test('refuses a view or an offset that it cannot use', () => {
    const view = new DataView(new ArrayBuffer(400));
    expect(() => codec.decode(view, 400)).toThrow(coded('OUT_OF_RANGE', /byteOffset/));
    expect(() => codec.decode([], 0)).toThrow(coded('INVALID_ARG', /DataView/));
    structuredClone(view.buffer, { transfer: [view.buffer] });
    expect(() => codec.decode(view, 0)).toThrow(coded('INVALID_ARG', /transferred/));
    expect(() => codec.encode(view, 0, value)).toThrow(coded('INVALID_ARG', /transferred/));
  });
});

test("an error from a user's decode passes through a struct unchanged", () => {
  const own = { size: 1, alignment: 1, decode: () => JSON.parse('{'), encode() {} };
  expect(() => struct({ own }).decode(new DataView(new ArrayBuffer(1)), 0)).toThrow(SyntaxError);
});

test('an allocation that fails is out of memory', async () => {
  const script = `
    const refusing = (Type) => new Proxy(Type, {
      construct: (_, args) => new Type(...(args[0] === 1200 ? [2 ** 52] : args)),
    });
    for (const name of ['Float32Array', 'SharedArrayBuffer', 'Uint8Array']) {
      globalThis[name] = refusing(globalThis[name]);
    }
    const { Records, arrayOf, bool, f16, f32, u8 } = require('./dist');
    const view = new DataView(new ArrayBuffer(4800));
    for (const call of [
      () => arrayOf(f32, 1200).decode(view, 0),
      () => arrayOf(f16, 1200).decode(view, 0),
      () => arrayOf(bool, 1200).encode(view, 0, Array(1200).fill(true)),
      () => Records.from(u8, Array(1200).fill(1).values()),
    ]) {
      try { call(); } catch (error) { console.log(error.code); }
    }`;
  const { stdout } = await runNode(['-e', script]);
  expect(stdout).toBe('ERR_VMA_OUT_OF_MEMORY\n'.repeat(4));
});
