const { randomFillSync } = require('node:crypto');
const fs = require('node:fs');
const { join } = require('node:path');
const fc = require('fast-check');
const { fingerprint } = require('../../dist/codec/layout');
const { closing, coded, range, runNode, temporaryFolder } = require('../support/helpers');
const { inspectCard, rig, vma } = require('../support/rig');
const { host, mainCard } = require('../support/setups');
const { isWindows } = require('../support/system');
const { KINDS, describeSamples, untyped } = require('./values');

const { VirtualMultiArray, loadNpy, saveNpy, struct, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const cards = [mainCard];
/** More than three of a save's chunks. */
const LONG = 7_000_000;

const randomArray = (length) =>
  keep(VirtualMultiArray.from(u32, randomFillSync(new Uint32Array(length)), { cards }));
const bytesOf = (array) => array.read(0, array.length).bytes;

function npyFile(dict, data = Buffer.alloc(0)) {
  const start = Buffer.from('\x93NUMPY\x02\x00\0\0\0\0', 'latin1');
  start.writeUInt32LE(Buffer.byteLength(dict), 8);
  return Buffer.concat([start, Buffer.from(dict), data]);
}

describe('a round trip', () => {
  test.each(KINDS)('of %s gives an equal codec and equal bytes', async (_, codec, rowOf) => {
    const array = keep(VirtualMultiArray.from(codec, range(50, rowOf), { cards }));
    await saveNpy(array, pathOf('trip.npy'));
    const loaded = keep(await loadNpy(pathOf('trip.npy'), { cards }));
    expect(fingerprint(loaded.codec)).toBe(fingerprint(codec));
    expect(bytesOf(loaded)).toEqual(bytesOf(array));
  });

  test('of a long range reports progress, and can leave room to grow', async () => {
    const array = randomArray(LONG);
    const reports = [];
    const onProgress = (done, total) => reports.push(done / total);
    await saveNpy(array, pathOf('long.npy'), { start: 5, onProgress });
    const loaded = keep(await loadNpy(pathOf('long.npy'), { cards, length: LONG, onProgress }));
    const expected = Buffer.concat([bytesOf(array).subarray(20), Buffer.alloc(20)]);
    expect(Buffer.compare(bytesOf(loaded), expected)).toBe(0);
    expect(reports.filter((share) => share === 1)).toHaveLength(2);
    expect(reports.length).toBeGreaterThan(8);
  });
});

describe('a save', () => {
  test('holds earlier writes, and no later ones', async () => {
    const array = randomArray(LONG);
    array.setAsync(LONG - 1, 7);
    const saved = saveNpy(array, pathOf('live.npy'));
    const before = bytesOf(array);
    const sorted = array.sort({ start: LONG - 1000 });
    await Promise.all([saved, sorted, array.closeAsync()]);
    const loaded = keep(await loadNpy(pathOf('live.npy'), { cards }));
    expect([loaded.get(LONG - 1), Buffer.compare(bytesOf(loaded), before)]).toEqual([7, 0]);
  });

  test('fetches each byte once, however often it is written meanwhile', async () => {
    const array = randomArray(LONG);
    const saved = saveNpy(array, pathOf('busy.npy'));
    for (let turn = 0; turn < 20; turn++) {
      array.setUncached(0, turn);
      await new Promise(setImmediate);
    }
    await saved;
    const oldValue = array.codec.size;
    expect(array.stats().bytesFromCards).toBe(array.byteLength + oldValue);
  });

  describe('that fails leaves the old file whole', () => {
    let path;
    beforeEach(() => {
      path = join(fs.mkdtempSync(pathOf('save-')), 'old.npy');
      fs.writeFileSync(path, 'the old file');
    });
    const folderOf = () => fs.readdirSync(join(path, '..'));
    afterEach(() => expect(fs.readFileSync(path, 'utf8')).toBe('the old file'));

    test('when it is aborted', async () => {
      const controller = new AbortController();
      const onProgress = (done) => done > 0 && controller.abort('stop');
      const saved = saveNpy(randomArray(LONG), path, { signal: controller.signal, onProgress });
      await expect(saved).rejects.toBe('stop');
      expect(folderOf()).toEqual(['old.npy']);
    });

    test('when the array is closed', async () => {
      const array = randomArray(LONG);
      const saved = saveNpy(array, path, { onProgress: (done) => done > 0 && array.close() });
      await expect(saved).rejects.toEqual(coded('CLOSED'));
      expect(folderOf()).toEqual(['old.npy']);
    });

    test('when the disk is full', async () => {
      const handle = await fs.promises.open(path);
      await handle.close();
      const prototype = Object.getPrototypeOf(handle);
      const { write } = prototype;
      let writes = 0;
      const spy = jest.spyOn(prototype, 'write').mockImplementation(function (...args) {
        if (++writes < 3) return write.apply(this, args);
        return Promise.reject(Object.assign(new Error('no space left'), { code: 'ENOSPC' }));
      });
      await expect(
        saveNpy(randomArray(LONG), path).finally(() => spy.mockRestore()),
      ).rejects.toThrow('no space');
      expect(folderOf()).toEqual(['old.npy']);
    });

    test('when the process is killed', async () => {
      const script = `
        const { VirtualMultiArray, saveNpy, u32 } = require('./dist');
        const onProgress = (done) => done > 0 && process.kill(process.pid, 'SIGKILL');
        saveNpy(new VirtualMultiArray(u32, ${LONG}), process.argv[1], { onProgress });`;
      const ended = await runNode(['-e', script, path], { env: { VMA_DEVICE: 'host' } });
      expect(ended).toMatchObject(isWindows ? { code: 1, stderr: '' } : { signal: 'SIGKILL' });
      expect(folderOf()).toHaveLength(2);
    });

    test('when a field has a custom codec', async () => {
      const codec = struct({ own: { size: 1, alignment: 1, decode: () => 0, encode() {} } });
      const saved = saveNpy(keep(new VirtualMultiArray(codec, 1, { cards })), path);
      await expect(saved).rejects.toEqual(coded('UNSUPPORTED', /'own'/));
    });
  });
});

describe('a bad file is refused before any VRAM is taken', () => {
  const card = rig(host);
  const DICT =
    "{'descr': [('a', '<u2', (2,)), ('b', '|S3')], 'fortran_order': False, 'shape': (2,), }";
  const load = (bytes) => {
    fs.writeFileSync(pathOf('bad.npy'), bytes);
    return loadNpy(pathOf('bad.npy'), { cards: [card] });
  };

  test.each([
    ['an empty file', Buffer.alloc(0), /too short/],
    ['another format', Buffer.from('\x7fELF\x02\x01\x01\0'), /not a \.npy/],
    ['short data', npyFile(DICT, Buffer.alloc(13)), /too short/],
    ['a huge shape', npyFile(DICT.replace("': (2,)", "': (99999999999,)")), /too short/],
    ['a header past 1 MiB', npyFile(DICT.padEnd(2 ** 20 + 1)), /1 MiB/],
    ['deep nesting', npyFile('['.repeat(100_000)), /too deep/],
    ['code', npyFile("__import__('os')"), /header/],
  ])('%s', async (_, bytes, cause) => {
    const { calls } = inspectCard(card);
    await expect(load(bytes)).rejects.toEqual(coded('FILE_FORMAT', cause));
    expect(inspectCard(card).calls).toBe(calls);
  });

  test('a mangled header loads or gets a coded refusal', async () => {
    const tokens = [
      ...`()[]{},:'"\\-09 Lu\0é`,
      "'<f8'",
      "'|O'",
      "'>U2'",
      '99999999999',
      'True',
      "''",
    ];
    const edit = fc.tuple(fc.nat(DICT.length), fc.nat(6), fc.constantFrom('', ...tokens));
    const outcomes = new Set();
    const property = fc.asyncProperty(
      fc.array(edit, { minLength: 1, maxLength: 3 }),
      async (edits) => {
        const cut = (text, [at, length, token]) =>
          text.slice(0, at) + token + text.slice(at + length);
        const outcome = await load(npyFile(edits.reduce(cut, DICT), Buffer.alloc(400))).then(
          (array) => array.close() ?? 'loaded',
          (error) => error.code,
        );
        outcomes.add(outcome);
        expect(['loaded', 'ERR_VMA_FILE_FORMAT', 'ERR_VMA_UNSUPPORTED']).toContain(outcome);
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 2000 });
    expect([...outcomes]).toEqual(expect.arrayContaining(['loaded', 'ERR_VMA_FILE_FORMAT']));
  });
});

describeSamples('npy', (folder) => {
  const load = async (name) => untyped(keep(await loadNpy(join(folder, `${name}.npy`), { cards })));
  const rows = (count, width, valueAt) => range(count, (r) => range(width, (c) => valueAt(r, c)));

  test.each([
    ['data_float32_2x3_corder', rows(2, 3, (r, c) => 3 * r + c)],
    ['data_float32_2x3_forder', rows(2, 3, (r, c) => r + 2 * c)],
    ['data_float64_2x3x4_corder', range(2, (n) => rows(3, 4, (r, c) => 12 * n + 4 * r + c))],
    ['data_float64_scalar_corder', [42]],
    ['data_int16_6x1_forder', rows(6, 1, (r) => r)],
    ['data_int64_2x3_corder', rows(2, 3, (r, c) => BigInt(3 * r + c))],
    ['data_uint64_1x1_corder', [[42n]]],
    ['data_uint8_2x3_forder', rows(2, 3, (r, c) => r + 2 * c)],
    ['nans_inf', [NaN, -Infinity, 0, Infinity]],
    ['npyz_f-order', range(2, (n) => rows(3, 4, (r) => BigInt(3 * n + r + 1)))],
    ['npyz_plain', [1, 3.5, -6, 2.3]],
    [
      'npyz_structured',
      [
        { a: 1, b: 2.5, c: 4n },
        { a: 2, b: Math.fround(3.1), c: 5n },
      ],
    ],
    ['npyz_unicode_ok', ['αβout']],
  ])('%s', async (name, expected) => expect(await load(name)).toEqual(expected));

  test.each(['npyz_pickle', 'ragged-array'])('%s is refused', (name) =>
    expect(load(name)).rejects.toEqual(coded('FILE_FORMAT', /pickled/)),
  );
});
