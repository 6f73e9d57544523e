// Real NumPy opens what we save, and we open what it saves.
const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { join } = require('node:path');
const { closing, coded, range, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');
const { expectCodedOutcomes } = require('./formats/damage');
const { KINDS, untyped } = require('./values');

const { VirtualMultiArray, loadNpy, saveNpy, struct, arrayOf, bool, f32, f64, i16, u8, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const cards = [mainCard];

const python = ['python3', '/usr/bin/python3'].find(
  (program) => spawnSync(program, ['-c', 'import numpy']).status === 0,
);
if (!python && process.env.VMA_TEST_STRICT === '1') throw new Error('NumPy is required');
if (!python) process.stderr.write('The NumPy suite is skipped: `apt-get install python3-numpy`.\n');

/** Undoes `plain` of numpy-peer.py. */
function revive(_key, value) {
  if (typeof value?.text?.valueOf() === 'string') return value.text;
  if (typeof value !== 'string' || _key === 'text') return value;
  if (/^-?\d+n$/.test(value)) return BigInt(value.slice(0, -1));
  return Number(value.replace('inf', 'Infinity'));
}

function numpy(...args) {
  const options = { encoding: 'utf8', maxBuffer: 2 ** 26 };
  return JSON.parse(
    execFileSync(python, [join(__dirname, 'numpy-peer.py'), ...args], options),
    revive,
  );
}

(python ? describe : describe.skip)('NumPy', () => {
  let written;
  beforeAll(() => (written = numpy('write', pathOf())));

  test('its files load with the right values', async () => {
    expect(Object.keys(written).length).toBeGreaterThan(40);
    for (const [name, rows] of Object.entries(written)) {
      const array = keep(await loadNpy(pathOf(name), { cards }));
      expect([name, untyped(array.read(0, array.length))]).toEqual([name, rows]);
    }
  });

  test('it reads equal values from our files', async () => {
    const paths = KINDS.map((_, n) => pathOf(`ours-${n}.npy`));
    for (const [n, [, codec, rowOf]] of KINDS.entries()) {
      await saveNpy(keep(VirtualMultiArray.from(codec, range(7, rowOf), { cards })), paths[n]);
    }
    const opened = numpy('read', ...paths);
    expect(opened.map(({ rows }) => rows)).toEqual(KINDS.map(([, , it]) => untyped(range(7, it))));
    expect(opened.slice(0, 2).map((it) => it.itemsize)).toEqual([
      KINDS[0][1].size,
      KINDS[1][1].size,
    ]);
    expect(opened[3].shape).toEqual([7, 3]);
  });

  test('with a codec, fields match by name, and a mismatch names the field', async () => {
    const d = struct({ f: u32, e: bool });
    const fields = { d, c: arrayOf(arrayOf(i16, 2), 2), b: f64, a: u8 };
    const load = (changed) => loadNpy(pathOf('swapped-v1.npy'), { cards, codec: struct(changed) });
    expect(untyped(keep(await load(fields)))).toEqual(written['swapped-v1.npy']);

    const { b: _, ...fewer } = fields; // eslint-disable-line no-unused-vars
    await expect(load(fewer)).rejects.toEqual(coded('FILE_FORMAT', /'b'/));
    await expect(load({ ...fields, z: u8 })).rejects.toEqual(coded('FILE_FORMAT', /'z'/));
    const retyped = { ...fields, d: struct({ e: bool, f: f32 }) };
    await expect(load(retyped)).rejects.toEqual(coded('FILE_FORMAT', /'d\.f' is u32/));
  });

  test.each(['stored', 'deflated', 'zip64'])('the arrays of a %s .npz load', async (kind) => {
    for (const name of ['swapped', 'fortran', 'unicode', 'empty', 'zero-d']) {
      const array = keep(await loadNpy(pathOf(`${kind}.npz`), { cards, name }));
      expect([name, untyped(array)]).toEqual([name, written[`${name}-v1.npy`]]);
    }
  });

  test('a lone array of an .npz needs no name, and has its checksum checked', async () => {
    expect([...keep(await loadNpy(pathOf('lone.npz'), { cards }))]).toEqual([1, 2, 3]);
    const bytes = fs.readFileSync(pathOf('lone.npz'));
    bytes[bytes.indexOf(Buffer.of(1, 2, 3))] = 9;
    fs.writeFileSync(pathOf('changed.npz'), bytes);
    const loading = loadNpy(pathOf('changed.npz'), { cards });
    await expect(loading).rejects.toEqual(coded('FILE_FORMAT', /checksum/));
  });

  test('an .npz whose size lies is refused', async () => {
    const bytes = fs.readFileSync(pathOf('lone-deflated.npz'));
    const PLAIN_SIZE_AT = 24;
    bytes.writeUInt32LE(2 ** 31, bytes.indexOf('PK\x01\x02') + PLAIN_SIZE_AT);
    fs.writeFileSync(pathOf('lying.npz'), bytes);
    const loading = loadNpy(pathOf('lying.npz'), { cards });
    await expect(loading).rejects.toEqual(coded('FILE_FORMAT', /cannot hold the 2147483648/));
  });

  test.each(['lone.npz', 'lone-deflated.npz'])('a damaged %s loads or is refused', (name) => {
    fs.copyFileSync(pathOf(name), pathOf('damaged.npz'));
    const load = (path) => loadNpy(path, { cards: [host] });
    return expectCodedOutcomes(pathOf('damaged.npz'), 100, load);
  });

  test.each([
    ['stored.npz', 'INVALID_ARG', /set `name` to one of 'i1-little'/],
    ['pickled.npy', 'FILE_FORMAT', /pickled/],
    ['zero-width.npy', 'UNSUPPORTED', /\(3, 0\) are empty/],
  ])('%s is refused with its cause', async (name, code, cause) => {
    await expect(loadNpy(pathOf(name), { cards })).rejects.toEqual(coded(code, cause));
  });
});
