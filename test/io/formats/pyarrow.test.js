// We load what pyarrow saves, and it finds the same types and values in what we save of that.
const { execFileSync, spawnSync } = require('node:child_process');
const { join } = require('node:path');
const { closing, temporaryFolder } = require('../../support/helpers');
require('../../support/rig');
const { host } = require('../../support/setups');
const { loadArrow, saveArrow } = require('../../../dist/io/arrow');
const { loadParquet, saveParquet } = require('../../../dist/io/parquet');

const keep = closing();
const pathOf = temporaryFolder();

const python = process.env.VMA_TEST_PYARROW ?? 'python3';
const isThere = spawnSync(python, ['-c', 'import pyarrow']).status === 0;
if (!isThere && process.env.VMA_TEST_PYARROW) throw new Error(`${python} has no pyarrow`);
if (!isThere) {
  process.stderr.write(
    'The pyarrow suite is skipped: name a Python with it in VMA_TEST_PYARROW.\n',
  );
}

function pyarrow(...args) {
  const script = join(__dirname, 'pyarrow-peer.py');
  return JSON.parse(execFileSync(python, [script, ...args], { encoding: 'utf8' }));
}

(isThere ? test : test.skip)('a table keeps its values, types, units and zones', async () => {
  const options = { cards: [host], times: 'keep', dictionaries: 'enum' };
  const saved = [];
  for (const name of pyarrow('write', pathOf())) {
    const load = name.endsWith('.parquet') ? loadParquet : loadArrow;
    const array = keep(await load(pathOf(name), options));
    const last = { at: 69_998n, day: 69_998, town: 'Köln 69998', amount: 17_499.5, kind: 'buy' };
    expect(array.get(69_998)).toEqual(last);
    const paths = ['arrow', 'parquet'].map((extension) => pathOf(`${name}.${extension}`));
    await Promise.all([saveArrow(array, paths[0]), saveParquet(array, paths[1])]);
    saved.push(...paths);
  }
  expect(pyarrow('check', ...saved)).toEqual([[], [], [], [], [], []]);
});
