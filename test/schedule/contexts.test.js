// A user's code runs in the AsyncLocalStorage context of the call that was given it.
const { AsyncLocalStorage } = require('node:async_hooks');
const { closing, range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u32 } = vma;
const keep = closing();
const storage = new AsyncLocalStorage();
afterAll(() => storage.disable());

const USERS = ['ann', 'ben', 'cy'];
const make = (codec) =>
  keep(new VirtualMultiArray(codec, 1000, { cards: [host], pageSize: 10, activePages: 2 }));

/** Makes one call for each user, all in one turn and each on a page of its own. */
const callForEach = (call) =>
  Promise.all(USERS.map((user, n) => storage.run(user, () => call(100 * n, user))));

const CALLS = {
  updateAsync: (array, index, note) =>
    array.updateAsync(index, (value) => {
      note();
      return value + 1;
    }),
  'a visitor': (array, index, note) => array.mappedReadWriteAsync(index, 4, note),
  'a visitor after its await': (array, index, note) =>
    array.mappedReadWriteAsync(index, 4, async () => {
      await array.getAsync(999);
      note();
    }),
  "an update that a visitor's code makes": (array, index, note) =>
    array.mappedReadWriteAsync(index, 4, () => CALLS.updateAsync(array, index + 50, note)),
};

describe.each(Object.keys(CALLS))('%s', (name) => {
  test.each([false, true])(
    "has its caller's context (a sync call forces it: %s)",
    async (forces) => {
      const array = make(u32);
      const seen = {};
      const calls = callForEach((index, user) =>
        CALLS[name](array, index, () => (seen[user] = storage.getStore())),
      );
      if (forces) {
        storage.run('dee', () => {
          array.get(999);
          expect(storage.getStore()).toBe('dee');
        });
      }
      await calls;
      expect(seen).toEqual({ ann: 'ann', ben: 'ben', cy: 'cy' });
    },
  );

  test("has no context if its caller had none, also behind another's call", async () => {
    const array = make(u32);
    const seen = [];
    const note = () => seen.push(storage.getStore());
    const calls = [storage.run('ann', CALLS[name], array, 0, note), CALLS[name](array, 100, note)];
    storage.run('ben', () => array.get(999));
    await Promise.all(calls);
    expect(seen.sort()).toEqual(['ann', undefined]);
  });
});

describe('a custom codec', () => {
  test("decodes each getAsync in its caller's context", async () => {
    const array = make({ size: 4, alignment: 4, decode: () => storage.getStore(), encode() {} });
    expect(await callForEach((index) => array.getAsync(index))).toEqual(USERS);
  });

  test("decodes and encodes each updateAsync in its caller's context", async () => {
    const encoded = [];
    const array = make({
      size: 4,
      alignment: 4,
      decode: () => storage.getStore(),
      encode: (view, at, value) => encoded.push([value, storage.getStore()]),
    });
    await callForEach((index) => array.updateAsync(index, (decodedFor) => decodedFor));
    expect(encoded).toEqual(range(USERS.length, (n) => [USERS[n], USERS[n]]));
  });
});
