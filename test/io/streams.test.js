const { AsyncLocalStorage } = require('node:async_hooks');
const { randomBytes } = require('node:crypto');
const { Readable } = require('node:stream');
const { buffer } = require('node:stream/consumers');
const { finished, pipeline } = require('node:stream/promises');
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

test('a write stream takes a lent view as it was at the call', async () => {
  const [source, target] = [make(4), make(4)];
  const stream = createWriteStream(target);
  for await (const { start, records } of source.chunks({ chunkSize: 1, mode: 'overwrite' })) {
    records.bytes.fill(start + 1);
    if (start === 0) stream.cork();
    if (start < 3) stream.write(records.bytes);
    else stream.end(records.bytes);
    records.bytes.fill(9);
  }
  await finished(stream);
  expect([...target].map((element) => element[6])).toEqual([1, 2, 3, 4]);
});

test("a write's callback runs in its caller's async context", async () => {
  const storage = new AsyncLocalStorage();
  const stream = createWriteStream(make(3));
  const users = ['a', 'b', 'c'];
  const write = (resolve) => stream.write(Buffer.alloc(7), () => resolve(storage.getStore()));
  const seen = users.map((user) => storage.run(user, () => new Promise(write)));
  expect(await Promise.all(seen)).toEqual(users);
});

test('a write stream that has been destroyed overtakes no later write', async () => {
  const array = make(2);
  const stream = createWriteStream(array);
  await new Promise((resolve) => stream.write(Buffer.alloc(3, 1), resolve));
  await new Promise(setImmediate);
  const written = new Promise((resolve) => stream.write(Buffer.alloc(11, 1), resolve));
  stream.destroy();
  array.set(1, Buffer.alloc(7, 2));
  await written;
  expect(array.get(1)[0]).toBe(2);
});
