// The calls that the model test mixes, each with what it means for a plain array.
const { withSnapshot } = require('../../dist/array/transfer/snapshot');
const { range } = require('../support/helpers');
const { vma } = require('../support/rig');

const { Records, struct, u8, u32, f64, bytes } = vma;

const Pair = struct({ id: u32, weight: f64 });
const Odd = struct({ tag: u8, id: u32, rest: bytes(2) }, { packed: true });

/** `make` turns a number below 2^32 into an element, and `idOf` gives it back. */
const KINDS = {
  scalar: { codec: u32, make: (n) => n, idOf: (value) => value },
  aligned: {
    codec: Pair,
    field: 'id',
    make: (n) => ({ id: n, weight: n / 3 }),
    idOf: ({ id }) => id,
  },
  packed: {
    codec: Odd,
    field: 'id',
    make: (n) => ({ tag: n % 256, id: n, rest: Uint8Array.of(n >>> 8, n >>> 16) }),
    idOf: ({ id }) => id,
  },
};

const run = (start, count) => range(count, (i) => start + i);
const list = (records) => (records.then ? records.then(list) : [...records]);

/**
 * Each call is described by:
 * - `act()`, which makes it on the array;
 * - `changes()`, if it writes: what to give the model's `write`;
 * - `check(result)`, if it has a result.
 *
 * The last two run later, in the order of the calls, when it is known which of them failed.
 */
function callsOn(array, model, { codec, field, make, idOf }, newPath) {
  const valuesFor = (count, seed) => range(count, (i) => make((seed + i * 7919) >>> 0));
  const change = (value) => make((idOf(value) + 1) >>> 0);
  const withId = (value, id) => (field ? { ...value, id } : id);
  const visitor = (view) => range(view.length, (i) => view.set(i, change(view.get(i)))).length;

  const reads = (indices) => (values) => model.observe(indices, values);
  const readsOne = (index, partOf) => (value) => model.observe([index], [value], partOf);
  const stores = (indices, values) => () => indices.map((index, i) => [index, [values[i]]]);
  const alters = (indices, alter) => () =>
    indices.map((index) => [index, model.at(index).map((value) => alter(value, index))]);

  const getWith =
    (method) =>
    ({ index }) => ({ act: () => array[method](index), check: readsOne(index) });
  const setWith =
    (method) =>
    ({ index, seed }) => ({
      act: () => array[method](index, make(seed)),
      changes: stores([index], [make(seed)]),
    });

  const both = (suffix) => ({
    [`get${suffix}`]: getWith(`get${suffix}`),
    [`set${suffix}`]: setWith(`set${suffix}`),
    [`update${suffix}`]: ({ index }) => ({
      act: () => array[`update${suffix}`](index, change),
      changes: alters([index], change),
      check: readsOne(index),
    }),
    [`read${suffix}`]: ({ start, count, seed }) => {
      const into = seed % 2 ? new Records(codec, count) : undefined;
      return {
        act: () => list(array[`read${suffix}`](start, count, into)),
        check: reads(run(start, count)),
      };
    },
    [`write${suffix}`]: ({ start, count, seed }) => {
      const values = valuesFor(count, seed);
      const source = seed % 2 ? Records.from(codec, values) : values;
      return {
        act: () => array[`write${suffix}`](start, source),
        changes: stores(run(start, count), values),
      };
    },
    [`getMany${suffix}`]: ({ indices }) => ({
      act: () => list(array[`getMany${suffix}`](indices)),
      check: reads(indices),
    }),
    [`setMany${suffix}`]: ({ indices, seed }) => {
      const values = valuesFor(indices.length, seed);
      return {
        act: () => array[`setMany${suffix}`](Uint32Array.from(indices), values),
        changes: stores(indices, values),
      };
    },
    [`mappedReadWrite${suffix}`]: ({ start, count }) => ({
      act: () => array[`mappedReadWrite${suffix}`](start, count, visitor),
      changes: alters(run(start, count), change),
      check: (visited) => expect(visited).toBe(count),
    }),
    [`mappedRead${suffix}`]: ({ start, count }) => ({
      act: () => array[`mappedReadWrite${suffix}`](start, count, list, { mode: 'read' }),
      check: reads(run(start, count)),
    }),
  });

  return {
    ...both(''),
    ...both('Async'),
    getUncached: getWith('getUncached'),
    setUncached: setWith('setUncached'),
    getField: ({ index }) => ({
      act: () => array.field(field).get(index),
      check: readsOne(index, idOf),
    }),
    setField: ({ index, seed }) => ({
      act: () => array.field(field).set(index, seed),
      changes: alters([index], (value) => withId(value, seed)),
    }),
    fill: ({ start, count, seed }) => ({
      act: () => array.fill(make(seed), { start, count }),
      changes: stores(run(start, count), Array(count).fill(make(seed))),
    }),
    iterate: () => ({ act: () => [...array], check: reads(run(0, array.length)) }),
    prefetch: ({ start, count }) => ({ act: () => array.prefetch(start, count) }),
    flush: () => ({ act: () => array.flush() }),
    sum: () => ({ act: () => array.sum({ field }), check: (sum) => model.observeSum(sum, idOf) }),
    addMany: ({ indices, seed }) => {
      const timesOf = (index) => indices.filter((other) => other === index).length;
      const add = (value, index) => withId(value, (idOf(value) + seed * timesOf(index)) >>> 0);
      return { act: () => array.addMany(indices, seed, { field }), changes: alters(indices, add) };
    },
    updateThatReads: ({ index, seed }) => {
      const other = seed % array.length;
      const add = (value, otherValue) => make((idOf(value) + idOf(otherValue) + 1) >>> 0);
      return {
        act: () => array.updateAsync(index, (value) => add(value, array.get(other))),
        changes: () => {
          const sums = model.at(index).flatMap((a) => model.at(other).map((b) => add(a, b)));
          return [[index, sums]];
        },
        check: readsOne(index),
      };
    },
    // It reads what a save would write.
    save: ({ start, count, seed }) => ({
      act() {
        const settings = { start, count, chunkSize: 1 + (seed % 97), spillPath: newPath() };
        return withSnapshot(array, settings, async (chunks) => {
          const values = [];
          for await (const records of chunks) values.push(...records);
          return values;
        });
      },
      check: reads(run(start, count)),
    }),
    filter: ({ start, count }) => ({
      async act() {
        const kept = await array.filter(field ? { [field]: { gte: 0 } } : { gte: 0 }, {
          start,
          count,
        });
        try {
          return [...kept];
        } finally {
          kept.close();
        }
      },
      check: reads(run(start, count)),
    }),
    sort: ({ start, count }) => ({
      act: () => array.sort({ by: field, start, count }),
      changes() {
        const values = run(start, count).map((index) => model.at(index)[0]);
        return values.sort((a, b) => idOf(a) - idOf(b)).map((value, i) => [start + i, [value]]);
      },
    }),
    copyFrom: ({ start, count, seed }) => {
      const to = seed % (array.length - count + 1);
      return {
        act: () => array.copyFrom(array, { start, count, to }),
        changes: () => range(count, (i) => [to + i, model.at(start + i)]),
      };
    },
  };
}

module.exports = { CALL_NAMES: Object.keys(callsOn(undefined, undefined, {})), KINDS, callsOn };
