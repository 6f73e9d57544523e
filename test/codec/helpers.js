/** The byte with which tests fill memory, to see what was and wasn't written. */
const UNTOUCHED = 0xaa;

function dirtyView(size) {
  return new DataView(new Uint8Array(size).fill(UNTOUCHED).buffer);
}

function hex(view) {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString('hex');
}

/** Encodes at an odd offset of dirty memory, and checks that the neighbours were left alone. */
function encoded(codec, value) {
  const view = dirtyView(codec.size + 2);
  codec.encode(view, 1, value);
  const text = hex(view);
  expect(text.slice(0, 2) + text.slice(-2)).toBe('aaaa');
  return text.slice(2, -2);
}

function decoded(codec, text) {
  return codec.decode(new DataView(Uint8Array.from(Buffer.from(`aa${text}`, 'hex')).buffer), 1);
}

function thrown(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error('Expected an error');
}

/** The error with which a value is refused, after checking that no byte was written. */
function refusal(codec, value) {
  const view = dirtyView(codec.size);
  const error = thrown(() => codec.encode(view, 0, value));
  expect(hex(view)).toBe('aa'.repeat(codec.size));
  return error;
}

/** Matches a coded error whose message contains some text. */
function coded(code, text = '') {
  return expect.objectContaining({
    code: `ERR_VMA_${code}`,
    message: expect.stringContaining(text),
  });
}

module.exports = { coded, decoded, dirtyView, encoded, hex, refusal, thrown };
