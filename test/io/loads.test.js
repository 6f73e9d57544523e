// What loads cost, how they stop, and how they fail.
const fs = require('node:fs');
const arrow = require('apache-arrow');
const { closing, coded, range, seededRandom, temporaryFolder } = require('../support/helpers');
const { vma } = require('../support/rig');
const { host } = require('../support/setups');
const { fromArrow, loadArrow, saveArrow } = require('../../dist/io/arrow');
const { InputFile } = require('../../dist/io/input-file');

const { VirtualMultiArray, arrayOf, bytes, loadNpy, saveNpy, struct, u8, u32, utf8 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const cards = [host];
afterEach(() => jest.restoreAllMocks());

const wordsType = () => new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32());
const wordsOf = (batch) => [`word ${batch}`, `word ${batch >> 1}`, 'word 0'];

/** IPC data in which every batch adds one word to the dictionary. */
function growingDictionary(Writer, batches) {
  const builder = arrow.makeBuilder({ type: wordsType() });
  const writer = new Writer();
  for (const batch of range(batches)) {
    wordsOf(batch).forEach((word) => builder.append(word));
    writer.write(new arrow.RecordBatch({ word: builder.flush() }));
  }
  return writer.finish().toUint8Array(true);
}

describe('a dictionary that grows with every batch', () => {
  /** How often any column's length is looked at, by us or by apache-arrow. */
  async function countLooks(load) {
    let looks = 0;
    const lengths = new WeakMap();
    Object.defineProperty(arrow.Data.prototype, 'length', {
      configurable: true,
      get() {
        looks++;
        return lengths.get(this);
      },
      set(length) {
        lengths.set(this, length);
      },
    });
    try {
      return { array: keep(await load()), looks };
    } finally {
      delete arrow.Data.prototype.length;
    }
  }

  test.each([
    ['a stream', arrow.RecordBatchStreamWriter],
    ['a file', arrow.RecordBatchFileWriter],
  ])('takes linear work in %s', async (_, Writer) => {
    const looks = [];
    for (const batches of [30, 300]) {
      fs.writeFileSync(pathOf('words'), growingDictionary(Writer, batches));
      const result = await countLooks(() => loadArrow(pathOf('words'), { cards }));
      expect([...result.array].map(({ word }) => word)).toEqual(range(batches).flatMap(wordsOf));
      looks.push(result.looks);
    }
    expect(looks[1] / looks[0]).toBeLessThan(11);
  });

  test('takes linear work in a table', async () => {
    const looks = [];
    for (const batches of [30, 300]) {
      const table = arrow.tableFromIPC(growingDictionary(arrow.RecordBatchStreamWriter, batches));
      const result = await countLooks(() => fromArrow(table, { cards }));
      expect([...result.array].map(({ word }) => word)).toEqual(range(batches).flatMap(wordsOf));
      looks.push(result.looks);
    }
    expect(looks[1] / looks[0]).toBeLessThan(11);
  });
});

test('a dictionary that is replaced gives each batch its own words', async () => {
  const type = wordsType();
  const words = [['a', 'b'], ['a longer one', 'c', 'c'], ['d']];
  const batches = words.map(
    (list) => new arrow.RecordBatch({ word: arrow.vectorFromArray(list, type).data[0] }),
  );
  const table = new arrow.Table(batches);
  fs.writeFileSync(pathOf('replaced'), arrow.tableToIPC(table, 'stream'));
  for (const loading of [fromArrow(table, { cards }), loadArrow(pathOf('replaced'), { cards })]) {
    expect([...keep(await loading)].map(({ word }) => word)).toEqual(words.flat());
  }
});

test.each([5, 300, 600])('a load that is aborted at read %d reads no more', async (last) => {
  fs.writeFileSync(pathOf('long'), growingDictionary(arrow.RecordBatchStreamWriter, 50));
  const controller = new AbortController();
  const { readInto } = InputFile.prototype;
  let reads = 0;
  let lateReads = 0;
  jest.spyOn(InputFile.prototype, 'readInto').mockImplementation(async function (...args) {
    // Reads that were under way at the abort may still end.
    const isLate = controller.signal.aborted;
    await readInto.apply(this, args);
    if (isLate) lateReads++;
    if (++reads === last) controller.abort('stop');
  });
  await expect(loadArrow(pathOf('long'), { cards, signal: controller.signal })).rejects.toBe(
    'stop',
  );
  expect(lateReads).toBe(0);
});

test('fromArrow reads a lent view as it was at the call', async () => {
  const source = keep(VirtualMultiArray.from(u32, [1, 2, 3], { cards }));
  const nulls = new arrow.Table({
    id: arrow.vectorFromArray([null], new arrow.FixedSizeBinary(12)),
  });
  const loads = [];
  source.mappedReadWrite(0, 3, (view) => {
    loads.push(fromArrow(arrow.makeTable({ n: view.as(Uint32Array) }), { cards, codec: u32 }));
    loads.push(fromArrow(nulls, { cards, codec: bytes(12), nullAs: { id: view.bytes } }));
    view.bytes.fill(9);
  });
  for (const loading of loads) {
    expect([
      ...keep(await loading)
        .read(0, 1)
        .bytes.subarray(0, 4),
    ]).toEqual([1, 0, 0, 0]);
  }
});

describe('a file with flipped bytes loads or gets a coded refusal', () => {
  const codec = struct({ name: utf8(3), grid: arrayOf(arrayOf(u32, 2), 1) });
  const rowOf = (n) => ({ name: `n${n}`, grid: [[n, 7]] });
  const formats = [
    ['npy', saveNpy, loadNpy],
    ['Arrow file', saveArrow, loadArrow],
    ['Arrow stream', (array, path) => saveArrow(array, path, { format: 'stream' }), loadArrow],
  ];

  test.each(formats)('%s', async (_, save, load) => {
    await save(keep(VirtualMultiArray.from(codec, range(3, rowOf), { cards })), pathOf('good'));
    const good = fs.readFileSync(pathOf('good'));
    const random = seededRandom(11);
    // Most of the zeros are padding, so the other bytes get more than their share.
    const used = range(good.length).filter((at) => good[at] !== 0);
    const outcomes = new Set();
    for (let round = 0; round < 700; round++) {
      const damaged = Buffer.from(good);
      for (let flips = 1 + random.below(3); flips > 0; flips--) {
        const at = random() < 0.8 ? random.pick(used) : random.below(good.length);
        damaged[at] = random.pick([0, 255, good[at] ^ (1 << random.below(8))]);
      }
      fs.writeFileSync(pathOf('damaged'), damaged);
      const outcome = await load(
        pathOf('damaged'),
        random.pick([{ cards }, { cards, codec }]),
      ).then(
        (array) => array.close() ?? 'loaded',
        (error) => error.code ?? `round ${round}: ${error.stack}`,
      );
      outcomes.add(outcome);
    }
    expect([...outcomes].filter((outcome) => !/^(loaded|ERR_VMA_\w+)$/.test(outcome))).toEqual([]);
    expect([...outcomes]).toEqual(expect.arrayContaining(['loaded', 'ERR_VMA_FILE_FORMAT']));
  });
});

test('a table with parts missing gets a coded refusal', async () => {
  const table = arrow.makeTable({ n: Uint8Array.of(1) });
  table.batches[0].data.children.pop();
  await expect(fromArrow(table, { cards })).rejects.toEqual(coded('FILE_FORMAT', /damaged/));
});

test('an allocation that fails within apache-arrow is out of memory', async () => {
  const array = keep(VirtualMultiArray.from(u8, [1], { cards }));
  await saveArrow(array, pathOf('small'));
  const fail = () => new ArrayBuffer(2 ** 52);
  jest.spyOn(arrow.Schema.prototype, 'assign').mockImplementation(fail);
  await expect(loadArrow(pathOf('small'), { cards })).rejects.toEqual(coded('OUT_OF_MEMORY'));
  await expect(saveArrow(array, pathOf('small'))).rejects.toEqual(coded('OUT_OF_MEMORY'));
});
