// Puts plain OpenCL C in the place of the PTX instructions in screening.cl, so that the rest of
// that kernel can be tested without an NVIDIA card. Its sums are truncated, as a tensor core's are.
const { rig } = require('../../support/rig');
const { chooseFastPaths, PORTABLE } = require('../../../dist/job/policy');
const programCache = require('../../../dist/job/programs/program-cache');

const CONVERT = 'ushort2 halves; vstore_half2(items, 0, (half*)&halves); bits = as_uint(halves);';

const MULTIPLY = `
  const uint item = get_local_id(0);
  exchange[item] = (uint8)(upper, lower, column, column);
  SYNC();
  for (uint n = 0; n < 4; ++n) {
    for (uint member = 0; member < 4; ++member) {
      const uint8 ofRow = exchange[item / 4 * 4 + member];
      const uint2 a = n < 2 ? ofRow.s01 : ofRow.s23;
      const uint2 b = exchange[item / 32 * 32 + (item % 4 * 2 + n % 2) * 4 + member].s45;
      const float sum = sums[n] + dot(vload_half4(0, (half*)&a), vload_half4(0, (half*)&b));
      sums[n] = as_float(as_uint(sum) & ~1U);
    }
  }
  SYNC();`;

function emulate(source) {
  return source
    .replace(/__asm__\("cvt[^]*?\)\);/, CONVERT)
    .replace(/uint x, y, z, w;[^}]*}[^}]*/, 'return load_16_bytes(at);')
    .replace(/__asm__ volatile\([^]*?\)\);/, MULTIPLY)
    .replace(/\b(multiply(?:_half)?)\((float\*)?/g, (_, name, type) =>
      type ? `${name}(local uint8* exchange, ${type}` : `${name}(exchange, `,
    )
    .replace('local float2 limits', 'local uint8 exchange[GROUP]; $&');
}

/** A card in front of `real` that takes the tensor cores' path, while the spy that this sets lasts. */
function withEmulatedMma(real) {
  const card = rig(real);
  chooseFastPaths(card, { ...PORTABLE, hasPtx: true });
  const { compile } = programCache;
  jest.spyOn(programCache, 'compile').mockImplementation((on, source, optimizes) => {
    return compile(on, source.includes('mma.sync') ? emulate(source) : source, optimizes);
  });
  return card;
}

module.exports = { withEmulatedMma };
