// The files that release 0.1.0 saved still load, with the same elements.
const { join } = require('node:path');
const { GraphicsCardSupplyDepot, loadNpy } = require('virtual-multi-array');
const { loadArrow } = require('virtual-multi-array/arrow');
const { closing } = require('../support/helpers');
const { RELEASE } = require('./helpers');
const contents = require('./0.1.0/contents');

const keep = closing();
const cards = new GraphicsCardSupplyDepot().list().filter(({ kind }) => kind === 'host');

/** Without a codec, Arrow's rows are structs: an element that was none is the field `value`. */
const asRow = (codec, value) => ('offsetOf' in codec ? value : { value });

describe.each(contents)('$name', ({ name, codec, values }) => {
  const pathOf = (extension) => join(RELEASE, 'files', name + extension);

  test('.npy loads with its codec, and without', async () => {
    const given = keep(await loadNpy(pathOf('.npy'), { cards, codec }));
    const derived = keep(await loadNpy(pathOf('.npy'), { cards }));
    expect([...given]).toEqual(values);
    expect([...derived]).toEqual(values);
    expect(derived.codec.size).toBe(codec.size);
  });

  test.each(['.arrow', '.arrows'])('%s loads with its codec, and without', async (extension) => {
    const given = keep(await loadArrow(pathOf(extension), { cards, codec }));
    const derived = keep(await loadArrow(pathOf(extension), { cards }));
    expect([...given]).toEqual(values);
    expect([...derived]).toEqual(values.map((value) => asRow(codec, value)));
  });
});
