// Two installs of the package in one program, each with its own addon.
const fs = require('node:fs');
const { join } = require('node:path');
const { ROOT, closing, coded, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');
const { saveArrow, toArrow } = require('../../dist/io/arrow');

const { Records, VirtualMultiArray } = vma;
const keep = closing();
const pathOf = temporaryFolder();

/** Not a temporary folder: Windows can't remove an addon that is loaded. */
const COPY = join(ROOT, 'out', 'other');

let other;
beforeAll(() => {
  fs.rmSync(COPY, { recursive: true, force: true });
  for (const part of ['dist', join('build', 'Release', 'vma.node')]) {
    fs.cpSync(join(ROOT, part), join(COPY, part), { recursive: true });
  }
  other = require(join(COPY, 'dist'));
});

describe("the other copy's codecs", () => {
  const cards = [mainCard];

  test('serve in queries, files and Records', async () => {
    const pair = ({ struct, u32, utf8 }) => struct({ n: u32, inner: struct({ name: utf8(3) }) });
    const rows = [4, 5].map((n) => ({ n, inner: { name: `n${n}` } }));
    const array = keep(
      VirtualMultiArray.from(pair(other), Records.from(pair(vma), rows), { cards }),
    );
    expect(await array.sum({ field: 'n' })).toBe(9);
    expect(array.field('inner.name').get(1)).toBe('n5');
    await vma.saveNpy(array, pathOf('pairs.npy'));
    expect([...keep(await vma.loadNpy(pathOf('pairs.npy'), { cards }))]).toEqual(rows);
    expect(() => array.set(0, { ...rows[0], n: -1 })).toThrow(coded('OUT_OF_RANGE', /\.n\b/));
  });

  test('mean what our own do', () => {
    const halves = Float32Array.from({ length: 20 }, (_, n) => n / 2);
    const array = keep(VirtualMultiArray.from(vma.arrayOf(other.f16, 20), halves, { cards }));
    expect(array.get(0)).toEqual(halves);
  });

  test("are not mistaken for a user's codec that extends one", async () => {
    const doubled = Object.create(other.u32, {
      decode: { value: (view, at) => 2 * view.getUint32(at, true) },
    });
    const array = keep(VirtualMultiArray.from(doubled, [4], { cards }));
    await expect(array.sum()).rejects.toEqual(coded('UNSUPPORTED', /custom codec/));
  });
});

test("the other copy's cards serve", () => {
  const cards = new other.GraphicsCardSupplyDepot().list().filter(({ kind }) => kind === 'host');
  expect(keep(new VirtualMultiArray(vma.u32, 1, { cards })).cards).toEqual([host]);
});

test.each([
  ['write', (ours, theirs) => ours.write(0, theirs.read(0, 1))],
  ['read', (ours, theirs) => ours.read(0, 1, theirs.read(0, 1))],
  ['toArrow', (_, theirs) => toArrow(theirs.read(0, 1))],
  ['copyFrom', (ours, theirs) => ours.copyFrom(theirs)],
  ['saveNpy', (_, theirs) => vma.saveNpy(theirs, pathOf('never'))],
  ['saveArrow', (_, theirs) => saveArrow(theirs, pathOf('never'))],
  ['createReadStream', (_, theirs) => vma.createReadStream(theirs)],
  ['attach', (_, theirs) => VirtualMultiArray.attach(vma.u32, structuredClone(theirs.share()))],
])('%s names the copy that made its argument', async (_, call) => {
  const options = { cards: [host], shared: true };
  const ours = keep(new VirtualMultiArray(vma.u32, 1, options));
  const theirs = keep(new other.VirtualMultiArray(other.u32, 1, options));
  const refusal = coded('INVALID_ARG', /another copy of virtual-multi-array.*other\b/);
  await expect((async () => call(ours, theirs))()).rejects.toEqual(refusal);
});

test("a refusal of this copy's own object speaks of no other", () => {
  const records = new Records(vma.u32, 1);
  expect(() => vma.createReadStream(records)).toThrow(coded('INVALID_ARG', /received Records/));
});
