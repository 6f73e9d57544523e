// What people are told about a file: by the wrong loader, and by `vma info`.
const fs = require('node:fs');
const { closing, coded, runNode, temporaryFolder } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { host } = require('../../support/setups');
const { duckDb, safetensors, writingInto } = require('./writers');
const { loadArrow, saveArrow } = require('../../../dist/io/arrow');
const { loadParquet, saveParquet } = require('../../../dist/io/parquet');

const { VirtualMultiArray, f32, loadNpy, loadSafetensors, nullable, saveNpy, struct, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const write = writingInto(pathOf);
const cards = [host];

const LOADERS = { loadNpy, loadSafetensors, loadArrow, loadParquet };

// Each file has the name of its loader.
beforeAll(async () => {
  const codec = struct({ id: u32, x: nullable(f32) });
  const array = keep(new VirtualMultiArray(codec, 2048, { cards }));
  await saveNpy(array, pathOf('loadNpy'));
  await saveArrow(array, pathOf('loadArrow'));
  await saveParquet(array, pathOf('loadParquet'));
  const data = Uint8Array.of(1, 2);
  const tensors = { a: { dtype: 'U8', shape: [2], data }, b: { dtype: 'F4', shape: [4], data } };
  write('loadSafetensors', safetensors(tensors));
});

test.each(Object.keys(LOADERS))('the other loaders say to use %s', async (right) => {
  for (const [name, load] of Object.entries(LOADERS)) {
    if (name === right) continue;
    await expect(load(pathOf(right))).rejects.toEqual(coded('FILE_FORMAT', `use ${right}`));
  }
});

describe('the DuckDB line makes a file that loads', () => {
  async function follow(path) {
    const { message } = await loadParquet(path).catch((error) => error);
    const [, query] = /duckdb -c "(COPY .*) TO '.*\.parquet'"$/.exec(message);
    await duckDb(`${query} TO '${pathOf('made.parquet')}'`);
    return [...keep(await loadParquet(pathOf('made.parquet'), { cards }))];
  }

  test.each([
    ["it's.csv", '\ufeffid;town\r\n7;Köln\r\n'],
    ['lines.json', '{"id": 7, "town": "Köln"}\n'],
  ])('of %s', async (name, text) => {
    expect(await follow(write(name, text))).toEqual([{ id: 7n, town: 'Köln' }]);
  });

  test('of a folder', async () => {
    fs.mkdirSync(pathOf('parts/a'), { recursive: true });
    fs.copyFileSync(pathOf('loadParquet'), pathOf('parts/a/0.parquet'));
    fs.copyFileSync(pathOf('loadParquet'), pathOf('parts/1.parquet'));
    expect(await follow(pathOf('parts'))).toHaveLength(4096);
  });
});

describe('vma info', () => {
  const info = (...args) => runNode(['dist/cli/main.js', 'info', ...args]);

  test.each(['loadArrow', 'loadParquet'])('describes a file for %s', async (loader) => {
    const { code, stdout } = await info(pathOf(loader));
    expect([code, ...stdout.trim().split(/\s{2,}|\n/)]).toEqual([
      0,
      ...['Loader', loader, 'Rows', '2,048'],
      ...['Codec', 'struct({ id: u32, x: nullable(f32) })', 'VRAM', '24 KiB, at 12 B a row'],
    ]);
  });

  test('lists every array, also one that is refused', async () => {
    expect(JSON.parse((await info('--json', pathOf('loadSafetensors'))).stdout).arrays).toEqual([
      { name: 'a', rows: 2, codec: 'u8', elementBytes: 1, vramBytes: 2 },
      { name: 'b', refusal: expect.stringMatching(/'F4'/) },
    ]);
  });

  test('fails for a file that no loader reads', async () => {
    const run = await info(write('table.csv', 'a,b\n1,2\n'));
    expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/duckdb -c/) });
  });
});
