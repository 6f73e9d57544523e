// Loads that add to an array or a table.
const { tableFromArrays } = require('apache-arrow');
const { closing, coded, range, temporaryFolder } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { host } = require('../../support/setups');
const { fromArrow, loadArrow, saveArrow } = require('../../../dist/io/arrow');
const { load } = require('../../../dist/io/load');
const { loadParquet, saveParquet } = require('../../../dist/io/parquet');
const { safetensors, writingInto } = require('./writers');

const { Records, VirtualMultiArray, VirtualTable, loadNpy, loadSafetensors, saveNpy } = vma;
const { f32, f64, struct, u8, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const cards = [host];

const Row = struct({ id: u32, score: f64 });
const ROWS = [1, 2, 1].map((id, score) => ({ id, score }));
const OLD = { id: 2, score: -1 };

function growable(codec, values = [], options = {}) {
  return keep(VirtualMultiArray.from(codec, values, { cards, maxLength: Infinity, ...options }));
}

describe.each([
  ['npy', saveNpy, loadNpy],
  ['Arrow', saveArrow, loadArrow],
  ['Parquet', saveParquet, loadParquet],
])('%s', (name, save, loadFile) => {
  const path = pathOf(name);
  beforeAll(async () => {
    const array = VirtualMultiArray.from(Row, ROWS, { cards });
    await save(array, path).finally(() => array.close());
  });

  test('appends to an array, with cast and defaults', async () => {
    const old = { ...OLD, stars: 0 };
    const into = growable(struct({ score: f32, id: u8, stars: u8 }), [old]);
    expect(await loadFile(path, { into, cast: true, defaults: { stars: 3 } })).toBe(into);
    expect([...into]).toEqual([old, ...ROWS.map((row) => ({ ...row, stars: 3 }))]);
  });

  test("sets a table's rows, and the last of a key wins", async () => {
    const into = keep(new VirtualTable(Row, { cards, key: 'id' }));
    into.setMany([OLD, { id: 9, score: 9 }]);
    expect(await loadFile(path, { into })).toBe(into);
    expect([1, 2, 9].map((id) => into.get(id).score)).toEqual([2, 1, 9]);
    expect(into.size).toBe(3);
  });

  test("changes nothing where the file doesn't fit", async () => {
    const other = growable(struct({ id: u32, score: f32 }));
    await expect(loadFile(path, { into: other })).rejects.toThrow(/score/);
    const short = growable(Row, [], { maxLength: 2 });
    await expect(loadFile(path, { into: short })).rejects.toEqual(coded('OUT_OF_RANGE', /room/));
    expect([other.length, short.length]).toEqual([0, 0]);
  });
});

test('safetensors and batches take it too', async () => {
  const into = growable(f32, [1], { maxPendingCalls: 1 });
  const file = safetensors({ a: { dtype: 'F32', shape: [2], data: Float32Array.of(2, 3) } });
  await loadSafetensors(writingInto(pathOf)('a.safetensors', file), { into });
  const { batches } = tableFromArrays({ x: Float32Array.of(4) });
  await fromArrow(new Set(batches), { into });
  expect(await fromArrow([], { into })).toBe(into);
  expect([...into]).toEqual([1, 2, 3, 4]);
});

test('a later failure says how many rows have landed', async () => {
  const values = new Uint32Array(5_000_000).map((_, i) => i % 200);
  values[values.length - 1] = 256;
  await saveNpy(keep(VirtualMultiArray.from(u32, values, { cards })), pathOf('late.npy'));
  const into = growable(u8);
  const error = await loadNpy(pathOf('late.npy'), { into, cast: true }).catch((it) => it);
  expect(into.length).toBeGreaterThan(0);
  expect(error.message).toMatch(new RegExp(`4999999.*first ${into.length} rows had landed`));
  const expected = Uint8Array.from(values.subarray(0, into.length));
  expect(Buffer.compare(into.read(0, into.length).bytes, expected)).toBe(0);
});

test('blocks land in order, however their reads end', async () => {
  const failure = Object.assign(new Error('The disk failed'), { code: 'EIO', syscall: 'read' });
  const blocks = range(9, (start) => ({
    start,
    count: 1,
    async read(target) {
      await new Promise((resolve) => setTimeout(resolve, 9 - start));
      if (start === 7) throw failure;
      target.set(Records.from(u32, [start]).bytes);
    },
  }));
  const into = growable(u32);
  const decoder = { codec: u32, length: 9, perBlock: 1, blocks: blocks.values() };
  const message = expect.stringMatching(/disk failed.*first 7 rows/);
  await expect(load(decoder, { into })).rejects.toMatchObject({ code: 'EIO', message });
  expect([...into]).toEqual(range(7));
  expect(failure.message).toBe('The disk failed');
});

test("an error of the caller's batches comes back as it is", async () => {
  const failure = Object.assign(new Error('The query failed'), { code: '57014' });
  async function* batches() {
    yield* tableFromArrays({ x: Float32Array.of(4) }).batches;
    throw failure;
  }
  await expect(fromArrow(batches(), { into: growable(f32) })).rejects.toBe(failure);
  expect(failure.message).toBe('The query failed');
});

test.each([
  [() => ({ into: [] }), /VirtualTable/],
  [() => ({ into: growable(u32, [], { maxLength: undefined }) }), /maxLength/],
  [() => ({ into: growable(u32), codec: u32 }), /codec/],
  [() => ({ into: growable(u32), cards }), /cards/],
  [
    () => ({ into: keep(new VirtualTable(Row, { cards, key: 'id' })), defaults: { id: 0 } }),
    /key 'id'/,
  ],
])('a bad `into` is refused: %#', async (options, message) => {
  await expect(loadNpy('unread.npy', options())).rejects.toEqual(coded('INVALID_ARG', message));
});
