const { enumOf, f32, i64, nullable, struct, u32, utf8 } = require('virtual-multi-array');

const codec = struct({
  name: utf8(7),
  plan: enumOf(['free', 'pro']),
  views: u32,
  balance: i64,
  score: nullable(f32),
});

module.exports = { name: 'sample', codec, key: 'name' };
