// Jobs that are built by hand. They launch no kernels, so nothing is compiled.
const { closing, coded, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');
const { coreOf } = require('../../dist/array/core');
const { Submission } = require('../../dist/array/schedule/submission');
const { Job } = require('../../dist/job/job');
const { downloadRange, rangesOf, uploadRange } = require('../../dist/job/shards');

const { VirtualMultiArray, u8 } = vma;
const keep = closing();
const WHOLE = { start: 0, count: 64 };

const counterOf = (count) => new Uint8Array(BigUint64Array.of(BigInt(count)).buffer);

function make(card) {
  const array = keep(VirtualMultiArray.from(u8, range(64), { cards: [card], pageSize: 8 }));
  const core = coreOf('array', array);
  return { array, core, rangeOf: (span) => rangesOf(core, span)[0] };
}

describe.each([...new Set([host, mainCard])])('a job on the $kind card', (card) => {
  test('runs the commands of a list in order', () => {
    const job = new Job('a test');
    const commands = job.on(card);
    const scratch = commands.scratchWith(new Uint8Array(32).fill(9));
    const before = commands.download(scratch, 4, 14);
    commands.zero(scratch, 16);
    commands.upload(Uint8Array.of(5), scratch, 15);
    const after = commands.download(scratch, 4, 14);
    job.runSync();
    expect([...before, ...after]).toEqual([9, 9, 9, 9, 0, 5, 9, 9]);
  });

  test('begins a stage when the one before has ended, on every card', async () => {
    const slow = rig(card, { bytesPerSecond: 2 ** 30, latencyMicros: 20_000 });
    const job = new Job('a test');
    const first = job.on(slow);
    const between = first.download(first.scratchWith(Uint8Array.of(1, 2, 3)), 3);
    job.nextStage();
    const second = job.on(card);
    const result = second.download(second.scratchWith(between), 3);
    await new Submission(job.start).toPromise();
    expect([...result]).toEqual([1, 2, 3]);
  });

  test.each([
    [2, false],
    [3, true],
    [5, true],
    [6, false],
    [2 ** 32 + 4, false],
  ])('continueIf from 3 to 5, at %d, goes on: %s', (count, goesOn) => {
    const job = new Job('a test');
    const commands = job.on(card);
    commands.continueIf(commands.download(commands.scratchWith(counterOf(count)), 8), 3, 5);
    const rest = commands.download(commands.scratchWith(Uint8Array.of(1)), 1);
    job.nextStage();
    const next = job.on(card);
    const later = next.download(next.scratchWith(Uint8Array.of(1)), 1);
    job.runSync();
    expect([rest[0], later[0]]).toEqual([Number(goesOn), 1]);
  });

  test.each([
    [0, []],
    [2, [0, 1, 2, 3]],
    [99, [0, 1, 2, 3, 4, 5]],
  ])('downloads what was counted, up to a limit: %d', (count, expected) => {
    const job = new Job('a test');
    const commands = job.on(card);
    const counter = commands.download(commands.scratchWith(counterOf(count)), 8);
    const source = commands.scratchWith(Uint8Array.from(range(16)));
    const output = commands.downloadCounted(source, { counter, most: 3, unitBytes: 2 });
    job.runSync();
    expect([...output.bytes]).toEqual(expected);
  });

  test('sees what is only in the cache, and the cache sees what it writes', () => {
    const { array, core, rangeOf } = make(card);
    array.set(9, 99);
    const seen = new Uint8Array(3);
    const job = new Job('a test');
    job.use(core, WHOLE, 'write');
    const commands = job.on(card);
    downloadRange(commands, rangeOf({ start: 8, count: 3 }), seen);
    uploadRange(commands, Uint8Array.of(77), rangeOf({ start: 10, count: 1 }));
    job.runSync();
    expect([...seen, array.get(9), array.get(10)]).toEqual([8, 99, 10, 99, 77]);
  });

  test('takes all its scratch memory first, so that a lack of it changes nothing', () => {
    const small = rig(card, { memoryBytes: 2 ** 20 });
    const { array, core, rangeOf } = make(small);
    const { allocatedBytes } = inspectCard(small);
    const job = new Job('a test');
    job.use(core, WHOLE, 'write');
    uploadRange(job.on(small), Uint8Array.of(77), rangeOf({ start: 0, count: 1 }));
    job.nextStage();
    const commands = job.on(small);
    for (let n = 0; n < 8; n++) commands.zeroedScratch(2 ** 18);
    expect(() => job.runSync()).toThrow(coded('OUT_OF_MEMORY'));
    expect([array.get(0), inspectCard(small).allocatedBytes]).toEqual([0, allocatedBytes]);
  });
});

describe('a job is refused', () => {
  const refusal = (message) =>
    expect.objectContaining({
      code: expect.stringMatching(/^ERR_VMA_/),
      message: expect.stringMatching(message),
    });

  test('an array that it does not use', () => {
    const [used, other] = [make(host), make(host)];
    const job = new Job('a test');
    job.use(used.core, WHOLE, 'write');
    uploadRange(job.on(host), Uint8Array.of(77), other.rangeOf({ start: 0, count: 1 }));
    expect(() => job.runSync()).toThrow(refusal(/an array in use/));
    expect(other.array.get(0)).toBe(0);
  });

  test('a use past the end of the array', () => {
    const job = new Job('a test');
    job.use(make(host).core, { start: 60, count: 5 }, 'read');
    expect(() => job.runSync()).toThrow(refusal(/./));
  });

  test.each([
    ['bytes past the end of a buffer', (list) => list.download(list.scratch(16), 16, 2 ** 20)],
    ['scratch memory that it has not taken', (list) => list.download(3, 1)],
    ["another card's buffer", (list) => list.download(list.job.scratch(rig(host), 16), 1)],
  ])('%s', (name, plan) => {
    const job = new Job('a test');
    plan(job.on(host));
    expect(() => job.runSync()).toThrow(refusal(/buffer/));
  });
});
