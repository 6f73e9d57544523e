// Elements that show when they are torn: every word is made from the first.
const { arrayOf, u32 } = require('../../dist');

const WORDS = { small: 11, large: 1500 };

function selfChecking(size) {
  const words = WORDS[size];
  const wordOf = (seed, position) => (seed + Math.imul(position, 0x9e3779b1) * (seed && 1)) >>> 0;
  return {
    codec: arrayOf(u32, words),
    make: (seed) => Uint32Array.from({ length: words }, (_, position) => wordOf(seed, position)),
    isWhole: (element) => element.every((word, position) => word === wordOf(element[0], position)),
  };
}

module.exports = { selfChecking };
