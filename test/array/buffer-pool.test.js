// The pinned buffers behind async calls are used again while they are needed, and then given back.
const { closing, range } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { mainCard, onOneOpenClCard } = require('../support/setups');

const { VirtualMultiArray, u8 } = vma;
const keep = closing();
const SOURCE = new Uint8Array(2 ** 18);
const BURST = 40;

beforeEach(() => jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick', 'queueMicrotask'] }));
afterEach(() => jest.useRealTimers());

// The host card pins nothing.
onOneOpenClCard('the buffer pool', () => {
  async function make() {
    const card = rig(mainCard);
    const array = keep(new VirtualMultiArray(u8, 16 * SOURCE.length, { cards: [card] }));
    const burst = () => Promise.all(range(BURST, () => array.writeAsync(0, SOURCE)));
    await burst();
    const { pins } = inspectCard(card);
    /** Counts from the end of the first burst, which took a buffer for each call. */
    const buffers = () => BURST + inspectCard(card).pins - pins;
    return { array, card, burst, buffers };
  }

  test('serves the next burst with the same buffers, and frees them in a silence', async () => {
    const { burst, buffers } = await make();
    jest.advanceTimersByTime(1000);
    expect(buffers()).toBe(BURST);
    await burst();
    expect(buffers()).toBe(BURST);
    jest.advanceTimersByTime(3000);
    await expectToReach(buffers, 0);
    expect(jest.getTimerCount()).toBe(0);
  });

  test('keeps only what a trickle of calls needs', async () => {
    const { array, buffers } = await make();
    for (let second = 0; second < 5; second++) {
      jest.advanceTimersByTime(1000);
      await array.writeAsync(0, SOURCE);
    }
    await expectToReach(buffers, 1);
  });

  test('does not grow with calls of ever new sizes', async () => {
    const { array, buffers } = await make();
    for (const times of [3, 5, 9, 16]) {
      await array.writeAsync(0, new Uint8Array(times * SOURCE.length));
    }
    await expectToReach(buffers, BURST);
  });
});

/** A pin is ended by one of the engine's threads, a little after it has been given up. */
async function expectToReach(count, expected) {
  for (let turn = 0; turn < 200_000 && count() !== expected; turn++) {
    await new Promise(setImmediate);
  }
  expect(count()).toBe(expected);
}
