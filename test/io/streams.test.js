const { randomBytes } = require('node:crypto');
const { Readable } = require('node:stream');
const { buffer } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { closing, coded, seededRandom } = require('../support/helpers');
const { vma } = require('../support/rig');
const { mainCard } = require('../support/setups');

const { VirtualMultiArray, bytes, createReadStream, createWriteStream } = vma;
const keep = closing();
const make = (length) => keep(new VirtualMultiArray(bytes(7), length, { cards: [mainCard] }));

test('bytes that are cut anywhere go in, and come out the same', async () => {
  const array = make(400_003);
  const data = randomBytes(7 * 400_000);
  const random = seededRandom(3);
  function* pieces() {
    for (let at = 0; at < data.length;) {
      yield data.subarray(at, (at += 1 + random.below(random.pick([3, 20, 300_000]))));
    }
  }
  await pipeline(pieces, createWriteStream(array, { start: 2 }));
  const back = await buffer(createReadStream(array, { start: 1 }));
  expect(Buffer.compare(back, Buffer.concat([Buffer.alloc(7), data, Buffer.alloc(7)]))).toBe(0);
});

test.each([
  [15, /more than the 14 bytes/],
  [9, /2 bytes into an element/],
])('%d bytes for a range of 14 fail the stream', async (size, message) => {
  const array = make(3);
  const written = pipeline(
    Readable.from([Buffer.alloc(size, 1)]),
    createWriteStream(array, { count: 2 }),
  );
  await expect(written).rejects.toEqual(coded('OUT_OF_RANGE', message));
  expect([...array.get(1), ...array.get(2)]).not.toContain(1);
});

test('a stream of a closed array fails, and a bad range throws at once', async () => {
  const array = make(3);
  expect(() => createReadStream(array, { count: 4 })).toThrow(coded('OUT_OF_RANGE', /count/));
  expect(() => createWriteStream([])).toThrow(coded('INVALID_ARG', /array/));
  const stream = createReadStream(array);
  array.close();
  await expect(buffer(stream)).rejects.toEqual(coded('CLOSED'));
});
