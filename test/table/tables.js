// What the table's suites share.
const { vma } = require('../support/rig');
const { hashing } = require('../../dist/table/core');

const { arrayOf, Records, struct, u32, u64, VirtualTable } = vma;

/** 32 bytes. Each of its words follows from its key and its version, so a torn row shows. */
const Row = struct({ id: u64, version: u32, hits: u32, words: arrayOf(u32, 4) });

const wordOf = (n, version) => Math.imul(n + 1, 0x9e3779b1) ^ Math.imul(version, 0x85ebca6b);

/** The keys `first` and up. */
const keysFrom = (first, count) =>
  BigUint64Array.from({ length: count }, (_, n) => BigInt(first + n));

function rowsFrom(first, count, version = 1) {
  const words = new Uint32Array(count * 8);
  for (let n = 0; n < count; n++) {
    words.set([first + n, 0, version], 8 * n);
    words.fill(wordOf(first + n, version), 8 * n + 4, 8 * n + 8);
  }
  return new Records(Row, words);
}

/** For each record its version, or 0 where it is zeros. Throws if one is not whole. */
function versionsIn(records, keys) {
  const words = new Uint32Array(records.bytes.slice().buffer);
  return Array.from({ length: records.length }, (_, n) => {
    const [id, high, version] = [words[8 * n], words[8 * n + 1], words[8 * n + 2]];
    const word = version === 0 ? 0 : wordOf(id, version) >>> 0;
    const isOwn = !keys || id === (version === 0 ? 0 : Number(keys[n]));
    if (isOwn && high === 0 && words[8 * n + 4] === word && words[8 * n + 7] === word)
      return version;
    throw new Error(`Record ${n} is not whole: ${words.subarray(8 * n, 8 * n + 8)}`);
  });
}

function versionsOf(table, keys) {
  const { found, records } = table.getMany(keys);
  const versions = versionsIn(records, keys);
  if (versions.every((version, n) => found[n] === Number(version > 0))) return versions;
  throw new Error('The flags disagree with the records');
}

/** A table whose probes go by these bits of the hash alone. */
function withProbeMask(probeMask, codec, options) {
  const usual = hashing.probeMask;
  hashing.probeMask = probeMask;
  try {
    return new VirtualTable(codec, options);
  } finally {
    hashing.probeMask = usual;
  }
}

module.exports = { keysFrom, Row, rowsFrom, versionsIn, versionsOf, withProbeMask };
