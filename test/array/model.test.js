// Every call, sync or async and not awaited, must act as it does on a plain array in the order made.
const fc = require('fast-check');
const { range } = require('../support/helpers');
const { vma } = require('../support/rig');
const { onEverySetup, withSlabs } = require('../support/setups');

const { VirtualMultiArray, Records, struct, u8, u32, f64, bytes } = vma;

const Pair = struct({ id: u32, weight: f64 });
const Odd = struct({ tag: u8, id: u32, rest: bytes(2) }, { packed: true });

/** `make` turns a number below 2^32 into an element, and `idOf` gives it back. */
const KINDS = [
  { codec: u32, make: (n) => n, idOf: (value) => value },
  { codec: Pair, field: 'id', make: (n) => ({ id: n, weight: n / 3 }), idOf: ({ id }) => id },
  {
    codec: Odd,
    field: 'id',
    make: (n) => ({ tag: n % 256, id: n, rest: Uint8Array.of(n >>> 8, n >>> 16) }),
    idOf: ({ id }) => id,
  },
];

/** Each returns [what the array gives, what the model gives]; the first may be a promise. */
function callsOn(array, model, { codec, field, make, idOf }) {
  const valuesFor = (count, seed) => range(count, (i) => make((seed + i * 7919) >>> 0));
  const change = (value) => make((idOf(value) + 1) >>> 0);
  const list = (records) => (records.then ? records.then(list) : [...records]);
  const withId = (value, id) => (field ? { ...value, id } : id);
  const visitor = (view) => range(view.length, (i) => view.set(i, change(view.get(i)))).length;

  const both = (suffix) => ({
    [`get${suffix}`]: ({ index }) => [array[`get${suffix}`](index), model[index]],
    [`set${suffix}`]: ({ index, seed }) => [
      array[`set${suffix}`](index, (model[index] = make(seed))),
    ],
    [`update${suffix}`]: ({ index }) => [
      array[`update${suffix}`](index, change),
      (model[index] = change(model[index])),
    ],
    [`read${suffix}`]: ({ start, count, seed }) => [
      list(array[`read${suffix}`](start, count, seed % 2 ? new Records(codec, count) : undefined)),
      model.slice(start, start + count),
    ],
    [`write${suffix}`]: ({ start, count, seed }) => {
      const values = valuesFor(count, seed);
      model.splice(start, count, ...values);
      return [array[`write${suffix}`](start, seed % 2 ? Records.from(codec, values) : values)];
    },
    [`getMany${suffix}`]: ({ indices }) => [
      list(array[`getMany${suffix}`](indices)),
      indices.map((index) => model[index]),
    ],
    [`setMany${suffix}`]: ({ indices, seed }) => {
      const values = valuesFor(indices.length, seed);
      indices.forEach((index, i) => (model[index] = values[i]));
      return [array[`setMany${suffix}`](Uint32Array.from(indices), values)];
    },
    [`mappedReadWrite${suffix}`]: ({ start, count }) => {
      for (let i = start; i < start + count; i++) model[i] = change(model[i]);
      return [array[`mappedReadWrite${suffix}`](start, count, visitor), count];
    },
    [`mappedRead${suffix}`]: ({ start, count }) => [
      array[`mappedReadWrite${suffix}`](start, count, list, { mode: 'read' }),
      model.slice(start, start + count),
    ],
  });

  return {
    ...both(''),
    ...both('Async'),
    getUncached: ({ index }) => [array.getUncached(index), model[index]],
    setUncached: ({ index, seed }) => [array.setUncached(index, (model[index] = make(seed)))],
    getField: ({ index }) => [array.field(field).get(index), idOf(model[index])],
    setField: ({ index, seed }) => {
      model[index] = withId(model[index], seed);
      return [array.field(field).set(index, seed)];
    },
    fill: ({ start, count, seed }) => {
      model.fill(make(seed), start, start + count);
      return [array.fill(make(seed), { start, count })];
    },
    iterate: () => [[...array], [...model]],
    prefetch: ({ start, count }) => [array.prefetch(start, count)],
    flush: () => [array.flush()],
    sum: () => [array.sum({ field }), model.reduce((total, value) => total + idOf(value), 0)],
    addMany: ({ indices, seed }) => {
      for (const at of indices) model[at] = withId(model[at], (idOf(model[at]) + seed) >>> 0);
      return [array.addMany(indices, seed, { field })];
    },
    copyFrom: ({ start, count, seed }) => {
      const to = seed % (model.length - count + 1);
      model.copyWithin(to, start, start + count);
      return [array.copyFrom(array, { start, count, to })];
    },
  };
}

const CALL_NAMES = Object.keys(callsOn(undefined, [], KINDS[0]));

const step = fc.record({
  name: fc.constantFrom(...CALL_NAMES, 'awaitAll', 'chunks'),
  position: fc.nat(),
  extent: fc.oneof(fc.nat(4), fc.nat()),
  scattered: fc.array(fc.nat(), { maxLength: 12 }),
  seed: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
});

function scenarioOn(cards) {
  return fc.record({
    kind: fc.constantFrom(...KINDS),
    length: fc.oneof(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 100, max: 400 })),
    pageSize: fc.constantFrom(1, 2, 7, 16, 61),
    cachedPages: fc.constantFrom(1, 2, 5, 40),
    memMult: fc.tuple(...cards.map((_, n) => fc.integer({ min: n === 0 ? 1 : 0, max: 3 }))),
    shared: fc.boolean(),
    steps: fc.array(step, { minLength: 20, maxLength: 60 }),
  });
}

async function play(cards, { kind, length, pageSize, cachedPages, memMult, shared, steps }) {
  const cacheBytes = cachedPages * pageSize * kind.codec.size;
  const options = { cards, pageSize, cacheBytes, memMult, shared };
  const array = new VirtualMultiArray(kind.codec, length, options);
  const model = range(length, () => kind.make(0));
  const calls = callsOn(array, model, kind);
  const outcomes = [];
  const checkAll = async () => {
    const expected = outcomes.map((outcome) => outcome[1]);
    expect(await Promise.all(outcomes.splice(0).map(([actual]) => actual))).toEqual(expected);
  };

  // Between chunks it writes to one that is already being fetched.
  async function stream(start, count, seed) {
    const end = start + count;
    for await (const chunk of array.chunks({ start, count, chunkSize: 31, mode: 'readwrite' })) {
      const after = chunk.start + chunk.records.length;
      expect([...chunk.records]).toEqual(model.slice(chunk.start, after));
      chunk.records.set(0, (model[chunk.start] = kind.make(seed)));
      if (after < end) outcomes.push(calls[seed % 2 ? 'set' : 'setAsync']({ index: after, seed }));
    }
  }

  try {
    for (const { name, position, extent, scattered, seed } of steps) {
      const start = position % length;
      const count = extent % (length - start + 1);
      const indices = scattered.map((index) => index % length);
      if (name === 'awaitAll') await checkAll();
      else if (name === 'chunks') await stream(start, count, seed);
      else outcomes.push(calls[name]({ index: start, start, count, indices, seed }));
    }
    outcomes.push(calls.read({ start: 0, count: length, seed: 0 }));
    await checkAll();
  } finally {
    array.close();
  }
}

onEverySetup('a mix of all calls', (cards) => {
  test('acts like a plain array', async () => {
    const small = withSlabs(cards, 1024);
    const property = fc.asyncProperty(scenarioOn(small), (scenario) => play(small, scenario));
    await fc.assert(property, { seed: 20261225, numRuns: Number(process.env.MODEL_RUNS ?? 100) });
  }, 120_000);
});
