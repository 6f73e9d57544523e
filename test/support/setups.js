// The sets of cards that suites run on: the host card and PoCL, under `test:rig` the real GPUs, and
// under `test:driver` that driver's device.
const { realCards, rig } = require('./rig');
const { chooseFastPaths, fastPathsOf, PORTABLE } = require('../../dist/job/policy');
const { elementPrograms } = require('../../dist/ops/sort/elements');

const onRig = process.env.VMA_TEST_RIG === '1';
const onDriver = Boolean(process.env.VMA_TEST_DRIVER);
const isSmall = process.env.VMA_TEST_SMALL === '1';
const isLong = onRig || process.env.VMA_TEST_LONG === '1';
const withoutFp64 = JSON.parse(process.env.VMA_TEST_WITHOUT_FP64 ?? '[]');

// The sort's self-test makes some twenty passes, each of which takes a simulator many seconds.
if (isSmall) elementPrograms.definition.selfTest = () => [];

const [host] = realCards('host');
const cpus = realCards('cpu');
const gpus = realCards('gpu');
/** A driver's device may call itself a GPU, as Oclgrind's does. */
const devices = onDriver ? [...gpus, ...cpus] : cpus;

/** A new card in front of a real one, whose programs take just these fast paths. */
function withFastPaths(card, fastPaths, rigging) {
  const rigged = rig(card, rigging);
  chooseFastPaths(rigged, fastPaths);
  return rigged;
}

/**
 * The first card on the path that it doesn't take by itself. PoCL gives each group that has begun a
 * thread until it ends, so it can look back. Other drivers' CPU devices are not known to.
 */
function otherPathSetups() {
  if (onRig) return [{ name: 'the portable path', cards: [withFastPaths(gpus[0], PORTABLE)] }];
  if (onDriver || cpus.length === 0) return [];
  const cards = [withFastPaths(cpus[0], { ...PORTABLE, looksBack: true })];
  return [{ name: 'the look-back path', cards }];
}

function rigSetups() {
  const together = gpus.length > 1 ? gpus : [gpus[0], gpus[0]];
  return [
    ...gpus.map((gpu) => ({ name: gpu.name, cards: [gpu] })),
    { name: 'GPUs together', cards: together },
    { name: 'a GPU and a CPU', cards: [gpus[0], cpus[0] ?? host] },
  ];
}

function localSetups() {
  const three = [0, 1, 2].map((n) => devices[n % devices.length]);
  return [
    ...(onDriver ? [] : [{ name: 'the host card', cards: [host] }]),
    { name: 'one OpenCL device', cards: devices.slice(0, 1) },
    { name: 'three OpenCL devices', cards: devices.length > 0 ? three : [] },
  ];
}

const setups = onRig ? rigSetups() : localSetups();
const runsKernels = ({ cards }) => cards.every((card) => card.kind !== 'host');

/** Declares the suite for each setup, as `suite(cards)`. One without cards is skipped. */
function describeOn(chosen, title, suite) {
  for (const { name, cards } of chosen) {
    const declare = cards.length > 0 ? describe : describe.skip;
    declare(`${title}, on ${name}`, () => suite(cards.length > 0 ? cards : [host]));
  }
}

const openClSetups = setups.filter(runsKernels);
const smallSlabs = new Map();

/** The same cards with buffers of at most `maxBufferBytes`, so that small arrays have many slabs. */
function withSlabs(cards, maxBufferBytes) {
  return cards.map((card) => {
    const key = `${card.id} ${maxBufferBytes}`;
    if (!smallSlabs.has(key)) {
      smallSlabs.set(key, withFastPaths(card, fastPathsOf(card), { maxBufferBytes }));
    }
    return smallSlabs.get(key);
  });
}

module.exports = {
  onRig,
  onDriver,
  /** Whether VMA_TEST_SMALL=1 asks for little work, because the device is a slow simulator. */
  isSmall,
  /** Whether the run may take its time, as on a rig or before a release. */
  isLong,
  /** Whether kernels can compute in double on this real card. */
  hasFp64: (card) => !withoutFp64.includes(card.name),
  host,
  /** The card for tests that need only one: the best that there is. */
  mainCard: (onRig ? gpus[0] : devices[0]) ?? host,
  onEverySetup: (title, suite) => describeOn(setups, title, suite),
  onOpenClSetups: (title, suite) => describeOn(openClSetups, title, suite),
  onOneOpenClCard: (title, suite) => describeOn(openClSetups.slice(0, 1), title, suite),
  /** For what has fast paths: one OpenCL card as it is, and again on its other path. */
  onBothPaths: (title, suite) =>
    describeOn([...openClSetups.slice(0, 1), ...otherPathSetups()], title, suite),
  withSlabs,
};
