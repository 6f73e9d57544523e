// A card keeps freed VRAM for a moment, for the next array or job.
const { setTimeout } = require('node:timers/promises');
const { closing } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host } = require('../support/setups');

const { VirtualMultiArray, u8 } = vma;
const keep = closing();
const MiB = 2 ** 20;

let card;
beforeEach(() => (card = rig(host, { memoryBytes: 64 * MiB, hasVram: true })));
const make = (length) => keep(new VirtualMultiArray(u8, length, { cards: [card] }));

test('an array of about the same size takes it over, zeroed', () => {
  const first = make(8 * MiB);
  first.fill(7);
  first.close();
  expect(inspectCard(card)).toMatchObject({ allocatedBytes: 0, spareBytes: 8 * MiB });
  make(4 * MiB);
  make(9 * MiB);
  expect(inspectCard(card).spareBytes).toBe(8 * MiB);
  const { bytes } = make(8 * MiB - 1000).read(0, 8 * MiB - 1000);
  expect([inspectCard(card).spareBytes, bytes.includes(7)]).toEqual([0, false]);
});

test('it is at most a quarter of the card, and makes way for an array that needs the room', () => {
  for (const array of [make(10 * MiB), make(11 * MiB), make(20 * MiB)]) array.close();
  expect(inspectCard(card).spareBytes).toBe(11 * MiB);
  make(55 * MiB);
  expect(inspectCard(card).spareBytes).toBe(0);
});

test('it goes back to the driver when nothing takes it', async () => {
  make(MiB).close();
  expect(inspectCard(card).spareBytes).toBe(MiB);
  while (inspectCard(card).spareBytes > 0) await setTimeout(50);
});
