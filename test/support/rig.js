// Loads the library on the test addon, whose rigged cards are small, slow or failing.
const { substituteAddon } = require('../../dist/native');
const addon = require('../../build/Release/vma_test.node');

substituteAddon(addon);
const vma = require('../../dist');

const RIGGED = 'Rigged';

/** The machine's own cards of one kind. */
function realCards(kind) {
  const cards = new vma.GraphicsCardSupplyDepot().list();
  return cards.filter((card) => card.kind === kind && !card.name.startsWith(RIGGED));
}

/** A new card in front of a real one. */
function rig(real, options = {}) {
  const { memoryBytes = 0, maxBufferBytes = 0, bytesPerSecond = 0, latencyMicros = 0 } = options;
  const limits = [memoryBytes, maxBufferBytes, bytesPerSecond, latencyMicros];
  const id = addon.addRiggedCard(real.id, `${RIGGED} ${real.name}`, ...limits);
  return new vma.GraphicsCardSupplyDepot().list().find((card) => card.id === id);
}

/** Lets `after` device calls pass, and fails the next `count`. */
function failCalls(card, { after = 0, count = 1, atTheWait = false } = {}) {
  addon.failCalls(card.id, after, Math.min(count, 2 ** 50), atTheWait);
}

module.exports = {
  vma,
  realCards,
  rig,
  failCalls,
  lose: (card) => failCalls(card, { count: Infinity, atTheWait: true }),
  mend: (card) => failCalls(card, { count: 0 }),
  /** { calls, failures, pins, allocatedBytes } */
  inspectCard: (card) => addon.inspectCard(card.id),
};
