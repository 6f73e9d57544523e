// For pinning.test.js: moves elements through pinned RAM that is larger than any buffer of the card.
const assert = require('node:assert');
const { GraphicsCardSupplyDepot, VirtualMultiArray, u8 } = require('../../dist');
const { descriptionOf } = require('../../dist/cards/card');

const card = new GraphicsCardSupplyDepot().list().find(({ kind }) => kind === 'cpu');
const limit = descriptionOf(card).maxBufferBytes;
assert(limit <= 2 ** 28, `The card's largest buffer has ${limit} bytes`);

const length = limit + 2 ** 20;
const array = new VirtualMultiArray(u8, length, { cards: [card], cacheBytes: length });
const pinned = array.allocate(length);

// These lie on both sides of the limit, in RAM and on the card.
const [start, count] = [limit - 2 ** 18, 2 ** 19];
const sent = pinned.subarray(start, start + count);
sent.bytes.fill(7);
array.write(start, sent);
assert.deepStrictEqual([array.get(start - 1), array.get(limit - 1), array.get(limit)], [0, 7, 7]);
array.set(limit, 8);
array.read(start, count, sent);
assert.deepStrictEqual([pinned.get(limit - 1), pinned.get(limit)], [7, 8]);
pinned[Symbol.dispose]();

const mapped = array.mappedReadWrite(0, length, (view) => view.get(limit), { mode: 'read' });
assert.strictEqual(mapped, 8);
console.log('ok');
