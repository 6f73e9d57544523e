const { closing, coded, temporaryFolder } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { host } = require('../../support/setups');
const { untyped } = require('../values');
const { expectCodedOutcomes } = require('./damage');
const { safetensors, writingInto } = require('./writers');

const { arrayOf, describeCodec, f16, loadSafetensors } = vma;
const keep = closing();
const write = writingInto(temporaryFolder());
const cards = [host];

const TENSORS = {
  ids: { dtype: 'I64', shape: [2], data: BigInt64Array.of(-1n, 2n) },
  mask: { dtype: 'BOOL', shape: [], data: Uint8Array.of(1) },
  brain: { dtype: 'BF16', shape: [1, 2], data: Uint16Array.of(0x3fc0, 0xc120) },
  tiny: { dtype: 'F8_E4M3', shape: [1], data: Uint8Array.of(0) },
  empty: { dtype: 'F32', shape: [3, 0], data: new Uint8Array(0) },
  lying: { dtype: 'U8', shape: [2], data: Uint8Array.of(0) },
  outside: { dtype: 'U8', shape: [1], data: Uint8Array.of(0), data_offsets: [900, 901] },
};
const load = (options, tensors = TENSORS) =>
  loadSafetensors(write('model.safetensors', safetensors(tensors)), { cards, ...options });

test.each([
  ['ids', 'i64', [-1n, 2n]],
  ['mask', 'bool', [true]],
  ['brain', 'arrayOf(f32, 2)', [[1.5, -10]]],
])('the tensor %s loads as %s', async (name, codec, rows) => {
  const array = keep(await load({ name }));
  expect([describeCodec(array.codec), untyped(array)]).toEqual([codec, rows]);
});

test('a lone tensor needs no name, and can be cast', async () => {
  const array = keep(await load({ codec: arrayOf(f16, 2), cast: true }, { it: TENSORS.brain }));
  expect(untyped(array)).toEqual([[1.5, -10]]);
});

test.each([
  [undefined, 'INVALID_ARG', /7 arrays: set `name` to one of 'ids', 'mask'/],
  ['constructor', 'INVALID_ARG', /Unknown array 'constructor'/],
  ['tiny', 'UNSUPPORTED', /'tiny' has the type 'F8_E4M3'.*save it as/],
  ['empty', 'UNSUPPORTED', /\(3, 0\) are empty/],
  ['lying', 'FILE_FORMAT', /offsets of the tensor 'lying'/],
  ['outside', 'FILE_FORMAT', /too short/],
])('the name %s is refused', (name, code, message) =>
  expect(load({ name })).rejects.toEqual(coded(code, message)),
);

test('a damaged file loads or gets a coded refusal', () => {
  const path = write('damaged', safetensors({ brain: TENSORS.brain }));
  return expectCodedOutcomes(path, 300, () => loadSafetensors(path, { cards }));
});
