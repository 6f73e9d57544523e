// Searches that wait together share a pass, and keep their places in the order of calls.
const { setImmediate: nextTurn } = require('node:timers/promises');
const { closing, coded, range } = require('../../support/helpers');
const { rig, vma } = require('../../support/rig');
const { host } = require('../../support/setups');
const search = require('../../../dist/ops/nearest/search');

const { VirtualMultiArray, arrayOf, f32, struct, u8 } = vma;
const keep = closing();
const Point = struct({ kind: u8, at: arrayOf(f32, 1) });
const REASON = new Error('No longer wanted');
const slow = rig(host, { bytesPerSecond: 2 ** 34, latencyMicros: 20_000 });

let array;
let passes;
beforeEach(() => {
  const points = range(300, (i) => ({ kind: i % 2, at: [i] }));
  array = keep(VirtualMultiArray.from(Point, points, { cards: [slow] }));
  passes = jest.spyOn(search, 'searchShards');
});
afterEach(() => jest.restoreAllMocks());

const ask = (at, options) => array.nearest([at], { field: 'at', k: 1, ...options });
const hit = (index, value = 0) => [{ index, value }];
const queriesInPasses = () => passes.mock.calls.map(([, , { queries }]) => queries.length);

test('calls that are made together share a pass, up to 256 queries', async () => {
  expect(await Promise.all(range(300, (n) => ask(n)))).toEqual(range(300, (n) => hit(n)));
  expect(queriesInPasses()).toEqual([256, 44]);
});

test('calls that come one by one during a pass share the next', async () => {
  const calls = [];
  for (let n = 0; n < 5; n++) {
    calls.push(ask(n));
    await null;
  }
  expect(await Promise.all(calls)).toEqual(range(5, (n) => hit(n)));
  expect(queriesInPasses()).toEqual([1, 4]);
});

test('each gets its own k, and nearestMany joins in', async () => {
  const many = array.nearestMany([[7], [9]], { field: 'at', k: 1 });
  const found = await Promise.all([ask(0, { k: 2 }), many, ask(5)]);
  expect(found).toEqual([[...hit(0), ...hit(1, 1)], [hit(7), hit(9)], hit(5)]);
  expect(queriesInPasses()).toEqual([4]);
});

test("a table's searches share a pass too, and each gets keys", async () => {
  const codec = struct({ name: vma.utf8(4), at: arrayOf(f32, 1) });
  const table = keep(new vma.VirtualTable(codec, { key: 'name', cards: [host] }));
  table.setMany(range(9, (n) => ({ name: `n${n}`, at: [n] })));
  const calls = range(3, (n) => table.nearest([n], { field: 'at', k: 1 }));
  const deleted = table.deleteAsync('n1');
  expect(await Promise.all(calls)).toEqual(range(3, (n) => [{ key: `n${n}`, value: 0 }]));
  expect(await deleted).toBe(true);
  // The first may learn the table's lengths sooner than the others, and go ahead.
  expect(queriesInPasses().length).toBeLessThan(3);
});

test('only equal conditions, ranges and metrics share', async () => {
  const [odd, even] = [1, 0].map((kind) => ({ where: { kind } }));
  const calls = [ask(0, odd), ask(0, even), ask(3, odd), ask(0, { start: 9 }), ask(0)];
  calls.push(ask(1, { metric: 'dot' }));
  expect(await Promise.all(calls)).toEqual([
    hit(1, 1),
    hit(0),
    hit(3),
    hit(9, 9),
    hit(0),
    hit(299, 299),
  ]);
  expect(queriesInPasses()).toEqual([2, 1, 1, 1, 1]);
});

test.each(['set', 'setAsync'])(
  'a %s between two searches is seen by the later only',
  async (set) => {
    const running = ask(1000);
    await nextTurn();
    const before = ask(1000);
    const written = array[set](4, { kind: 0, at: [1000] });
    const after = [ask(1000), ask(1000)];
    const found = await Promise.all([running, before, ...after]);
    expect(found).toEqual([hit(299, 701), hit(299, 701), hit(4), hit(4)]);
    expect(queriesInPasses()).toEqual([1, 1, 2]);
    await written;
  },
);

test.each([
  ['before the pass', async () => {}],
  ['during the pass', nextTurn],
])('an abort %s ends only its own call, also the first', async (_, wait) => {
  const controller = new AbortController();
  const { signal } = controller;
  const calls = Promise.allSettled([ask(1, { signal }), ask(2), ask(3, { signal })]);
  await wait();
  controller.abort(REASON);
  const aborted = { status: 'rejected', reason: REASON };
  expect(await calls).toEqual([aborted, { status: 'fulfilled', value: hit(2) }, aborted]);
  await nextTurn();
  expect(array.stats().pendingCalls).toBe(0);
});

test('a pass that all have left is not run, and the next call gets a new one', async () => {
  const controller = new AbortController();
  const left = Promise.allSettled(range(2, (n) => ask(n, { signal: controller.signal })));
  controller.abort(REASON);
  expect(await ask(8)).toEqual(hit(8));
  expect((await left).map(({ reason }) => reason)).toEqual([REASON, REASON]);
  expect(queriesInPasses()).toEqual([1]);
});

test('close rejects every waiting call, and closeAsync answers them', async () => {
  const answered = Promise.all(range(3, (n) => ask(n)));
  await array.closeAsync();
  expect(await answered).toEqual(range(3, (n) => hit(n)));

  array = keep(new VirtualMultiArray(Point, 9, { cards: [slow] }));
  const refused = Promise.allSettled(range(3, (n) => ask(n)));
  array.close();
  expect((await refused).map(({ reason }) => reason)).toEqual(range(3, () => coded('CLOSED')));
});
