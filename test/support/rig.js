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

/** A new card in front of a real one. `Rigging` in test/native/rigged_device.h has the options. */
function rig(real, options = {}) {
  const id = addon.addRiggedCard(real.id, { ...options, name: `${RIGGED} ${real.name}` });
  return new vma.GraphicsCardSupplyDepot().list().find((card) => card.id === id);
}

/** Lets `after` device calls pass, and fails the next `count`. */
function failCalls(card, { after = 0, count = 1, atTheWait = false, lacksMemory = false } = {}) {
  addon.failCalls(card.id, after, Math.min(count, 2 ** 50), atTheWait, lacksMemory);
}

/** The card's compiler turns the text `right` into `wrong`. Without a text, it spoils `fill`. */
function miscompile(card, { right = '', wrong = '', alsoUnoptimized = false }) {
  addon.miscompile(card.id, right, wrong, alsoUnoptimized);
}

module.exports = {
  vma,
  realCards,
  rig,
  failCalls,
  miscompile,
  lose: (card) => failCalls(card, { count: Infinity, atTheWait: true }),
  mend: (card) => failCalls(card, { count: 0 }),
  /** { calls, failures, launches, batches, rehearsals, pins, allocatedBytes, spareBytes } */
  inspectCard: (card) => addon.inspectCard(card.id),
};
