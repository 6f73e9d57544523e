// Every call, sync or async and not awaited, must act as it does on a plain array in the order made.
// While cards fail, a call may throw a coded error instead: then each element that it would have
// written holds the old or the new value, and no other changes.
const { setImmediate: nextTurn } = require('node:timers/promises');
const fc = require('fast-check');
const { undoLog } = require('../../dist/array/transfer/snapshot');
const { deviceFailure, temporaryFolder } = require('../support/helpers');
const { failCalls, inspectCard, mend, rig, vma } = require('../support/rig');
const { REPLAY, SEED } = require('../support/seed');
const { isLong, isSmall, onEverySetup } = require('../support/setups');
const { allowing } = require('../support/system');
const { CALL_NAMES, KINDS, callsOn } = require('./model-calls');
const { PlainModel } = require('./plain-model');

const RUNS = Number(process.env.MODEL_RUNS ?? (isSmall ? 15 : isLong ? 100 : 50));
const TIMEOUT = allowing(Math.max(240_000, RUNS * 2400));

/** On the slow cards, calls are still under way when the next ones are made. */
const RIGGINGS = [
  {},
  { lacksMappedMemory: true, hasVram: true },
  { launchMicros: 100, batchMicros: 100, bytesPerSecond: 1e8, latencyMicros: 50 },
];
const SMALL_CALLS = ['get', 'set', 'update', 'getMany', 'setMany'].map((name) => `${name}Async`);

const pathOf = temporaryFolder();
let paths = 0;
undoLog.ramBytes = 256;

const callStep = fc.record({
  name: fc.oneof(
    { arbitrary: fc.constantFrom(...CALL_NAMES, 'awaitAll', 'nextTurn', 'chunks'), weight: 3 },
    { arbitrary: fc.constantFrom(...SMALL_CALLS), weight: 2 },
  ),
  position: fc.nat(),
  extent: fc.oneof(fc.nat(4), fc.nat()),
  scattered: fc.array(fc.nat(), { maxLength: 12 }),
  seed: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
});

/** It replaces the card's earlier fault, so a count of 0 mends the card. Infinity loses it. */
const faultStep = fc.record({
  name: fc.constant('fault'),
  card: fc.nat(2),
  after: fc.nat(8),
  count: fc.constantFrom(1, 1, 2, 5, Infinity, 0),
  atTheWait: fc.boolean(),
});

function scenarioOn(cards) {
  const step = fc.oneof({ arbitrary: callStep, weight: 7 }, { arbitrary: faultStep, weight: 1 });
  return fc.record({
    kind: fc.constantFrom(...Object.keys(KINDS)),
    length: fc.oneof(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 100, max: 400 })),
    pageSize: fc.constantFrom(1, 2, 7, 16, 61),
    cachedPages: fc.constantFrom(1, 2, 5, 40),
    memMult: fc.tuple(...cards.map((_, n) => fc.integer({ min: n === 0 ? 1 : 0, max: 3 }))),
    shared: fc.boolean(),
    lowLatency: fc.boolean(),
    rigging: fc.nat(RIGGINGS.length - 1),
    steps: fc.array(step, { minLength: 24, maxLength: 70 }),
  });
}

const failuresOn = (cards) => cards.reduce((sum, card) => sum + inspectCard(card).failures, 0);

/** Calls `act` at once, and resolves to `{ result }` or `{ error }`. */
async function outcomeOf(act) {
  try {
    return { result: await act() };
  } catch (error) {
    return { error };
  }
}

async function play(cards, scenario) {
  const { length, pageSize, cachedPages, memMult, shared, lowLatency, steps } = scenario;
  const kind = KINDS[scenario.kind];
  const cacheBytes = cachedPages * pageSize * kind.codec.size;
  const options = { cards, pageSize, cacheBytes, memMult, shared, lowLatency };
  const array = new vma.VirtualMultiArray(kind.codec, length, options);
  const model = new PlainModel(length, kind.make(0));
  const calls = callsOn(array, model, kind, () => pathOf(`${paths++}`));
  const failuresBefore = failuresOn(cards);
  const unchecked = [];
  const begin = (call) => unchecked.push({ ...call, outcome: outcomeOf(call.act) });

  async function checkAll({ mayFail }) {
    for (const { outcome, changes, check } of unchecked.splice(0)) {
      const { result, error } = await outcome;
      if (error) {
        if (!mayFail || failuresOn(cards) === failuresBefore) throw error;
        expect(error).toEqual(deviceFailure());
      }
      if (changes) model.write(changes(), Boolean(error));
      if (check && !error) check(result);
    }
  }

  // It changes each chunk's first element, and between chunks one that is already being fetched.
  async function stream(start, count, seed) {
    const outcome = outcomeOf(async () => {
      for await (const chunk of array.chunks({ start, count, chunkSize: 31, mode: 'readwrite' })) {
        const { records } = chunk;
        const read = calls.read({ start: chunk.start, count: records.length, seed });
        begin({ ...read, act: () => [...records] });
        records.set(0, kind.make(seed));
        // Only the loop's end tells whether its chunks were written back.
        unchecked.push({ ...calls.set({ index: chunk.start, seed }), outcome });
        const index = chunk.start + records.length;
        if (index < start + count) begin(calls[seed % 2 ? 'set' : 'setAsync']({ index, seed }));
      }
    });
    await outcome;
    unchecked.push({ outcome });
  }

  try {
    for (const step of steps) {
      if (step.name === 'fault') {
        failCalls(cards[step.card % cards.length], step);
        continue;
      }
      const { name, position, extent, scattered, seed } = step;
      const start = position % length;
      const count = extent % (length - start + 1);
      const indices = scattered.map((index) => index % length);
      if (name === 'awaitAll') await checkAll({ mayFail: true });
      else if (name === 'nextTurn') await nextTurn();
      else if (name === 'chunks') await stream(start, count, seed);
      else begin(calls[name]({ index: start, start, count, indices, seed }));
    }
    await checkAll({ mayFail: true });

    // Once the cards work again, so does the array, and its cache agrees with them.
    cards.forEach(mend);
    begin(calls.read({ start: 0, count: length, seed: 0 }));
    for (const name of ['iterate', 'flush', 'sum']) begin(calls[name]());
    await checkAll({ mayFail: false });
  } finally {
    cards.forEach(mend);
    array.close();
  }
  expect(cards.map((card) => inspectCard(card).allocatedBytes)).toEqual(cards.map(() => 0));
}

onEverySetup('a mix of all calls', (realCards) => {
  test(
    'acts like a plain array, and keeps its promises when cards fail',
    async () => {
      const rigs = RIGGINGS.map((rigging) =>
        realCards.map((card) => rig(card, { ...rigging, maxBufferBytes: 1024 })),
      );
      const property = fc.asyncProperty(scenarioOn(realCards), async (scenario) => {
        const cards = rigs[scenario.rigging];
        const without = (left) => scenario.steps.filter(({ name }) => name !== left);
        await play(cards, { ...scenario, steps: without('fault') });
        // A sort that fails may leave any values in its range.
        await play(cards, { ...scenario, steps: without('sort') });
      });
      await fc.assert(property, { seed: SEED, numRuns: RUNS }).catch((error) => {
        error.message = `${REPLAY}\n${error.message}`;
        throw error;
      });
      expect(failuresOn(rigs.flat())).toBeGreaterThan(0);
    },
    TIMEOUT,
  );
});
