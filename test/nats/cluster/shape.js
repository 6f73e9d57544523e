const { struct, u32 } = require('../../../dist');

/** Keys below this are counters that all clients add to. Each client has as many of its own above. */
const SHARED_KEYS = 16;
const shape = { name: 'load', codec: struct({ id: u32, added: u32, updated: u32 }), key: 'id' };

module.exports = { SHARED_KEYS, shape };
