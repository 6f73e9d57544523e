// DuckDB writes what we load, and reads what we save.
const fs = require('node:fs');
const { closing, coded, range, runNode, temporaryFolder } = require('../../support/helpers');
const { vma } = require('../../support/rig');
const { host } = require('../../support/setups');
const { KINDS, untyped } = require('../values');
const { expectCodedOutcomes } = require('./damage');
const { duckDb, writingInto } = require('./writers');
const { loadParquet, saveParquet } = require('../../../dist/io/parquet');

const { VirtualMultiArray, describeCodec, enumOf, f32, nullable, struct, u32 } = vma;
const keep = closing();
const pathOf = temporaryFolder();
const write = writingInto(pathOf);
const cards = [host];

const EVENTS = 5000;
const eventAt = (i) => ({
  id: BigInt(i),
  at: BigInt(i) * 1_000_000n,
  day: i,
  town: i % 3 === 0 ? null : `Köln ${i}`,
  price: i / 4,
  vector: [i, 0.5],
  pos: { x: i % 2 === 0 },
});

beforeAll(() =>
  duckDb(`COPY (
    SELECT i AS id, to_timestamp(i) AS "at", DATE '1970-01-01' + i::INT AS day,
      CASE WHEN i % 3 > 0 THEN 'Köln ' || i END AS town, (i / 4)::DECIMAL(9, 2) AS price,
      [i, 0.5]::FLOAT[] AS vector, {x: i % 2 = 0} AS pos
    FROM range(${EVENTS}) t(i)
  ) TO '${pathOf('events.parquet')}' (ROW_GROUP_SIZE 2048)`),
);

/** A copy of the events, with `change(bytes, start)` done to the last chunk of a column. */
async function withChangedChunk(column, change) {
  const [{ start }] = await duckDb(`SELECT max(data_page_offset) AS start
    FROM parquet_metadata('${pathOf('events.parquet')}') WHERE path_in_schema = '${column}'`);
  const bytes = fs.readFileSync(pathOf('events.parquet'));
  change(bytes, Number(start));
  return write('changed.parquet', bytes);
}

test('a file of several row groups loads with no options', async () => {
  const array = keep(await loadParquet(pathOf('events.parquet'), { cards }));
  expect(describeCodec(array.codec)).toBe(
    'struct({ id: i64, at: i64, day: i32, town: nullable(utf8(10)), price: f64, ' +
      'vector: arrayOf(f32, 2), pos: struct({ x: bool }) })',
  );
  expect(untyped(array)).toEqual(range(EVENTS, eventAt));
});

test('only the chosen columns are read', async () => {
  const path = await withChangedChunk('id', (bytes, start) => bytes.fill(255, start, start + 20));
  const array = keep(await loadParquet(path, { cards, columns: ['town', 'day'] }));
  expect([...array]).toEqual(range(EVENTS, eventAt).map(({ town, day }) => ({ town, day })));
  await expect(loadParquet(path, { cards })).rejects.toEqual(coded('FILE_FORMAT', /damaged/));
});

test('DuckDB finds the same types and values in what was loaded and saved again', async () => {
  const columns = ['id', 'at', 'day', 'town', 'vector', 'pos'];
  const options = { cards, columns, times: 'keep' };
  const array = keep(await loadParquet(pathOf('events.parquet'), options));
  await saveParquet(array, pathOf('again.parquet'), { compression: 'zstd' });
  const [before, after] = ['events', 'again'].map(
    (name) => `SELECT ${columns.map((it) => `"${it}"`)} FROM '${pathOf(`${name}.parquet`)}'`,
  );
  expect(await duckDb(`DESCRIBE ${after}`)).toMatchObject(
    (await duckDb(`DESCRIBE ${before}`)).map(({ column_type }) => ({ column_type })),
  );
  expect(await duckDb(after)).toEqual(await duckDb(before));
  const methods = `SELECT DISTINCT compression FROM parquet_metadata('${pathOf('again.parquet')}')`;
  expect(await duckDb(methods)).toEqual([{ compression: 'ZSTD' }]);
});

test('a range is saved with real nulls, and with the text of an enum', async () => {
  const codec = struct({ x: nullable(f32), kind: nullable(enumOf(['view', 'buy'])) });
  const rows = [
    { x: 1, kind: 'view' },
    { x: null, kind: 'buy' },
    { x: 0, kind: null },
  ];
  const array = keep(VirtualMultiArray.from(codec, rows, { cards }));
  await saveParquet(array, pathOf('range.parquet'), { start: 1 });
  expect(await duckDb(`FROM '${pathOf('range.parquet')}'`)).toEqual(rows.slice(1));
});

test.each([0, 40_000])('%d structs of every kind of field come back the same', async (length) => {
  const [, codec, rowOf] = KINDS[0];
  const array = keep(VirtualMultiArray.from(codec, range(length, rowOf), { cards }));
  await saveParquet(array, pathOf('trip.parquet'));
  const loaded = keep(await loadParquet(pathOf('trip.parquet'), { cards, codec }));
  expect(Buffer.compare(loaded.read(0, loaded.length).bytes, array.read(0, length).bytes)).toBe(0);
});

test('an abort gives its reason, and leaves the old file', async () => {
  const aborting = () => {
    const controller = new AbortController();
    return { signal: controller.signal, onProgress: (done) => done && controller.abort('stop') };
  };
  const array = keep(new VirtualMultiArray(u32, 2 ** 20, { cards }));
  const path = write('old.parquet', 'the old file');
  await expect(saveParquet(array, path, aborting())).rejects.toBe('stop');
  expect(fs.readFileSync(path, 'utf8')).toBe('the old file');
  const loading = loadParquet(pathOf('events.parquet'), { cards, ...aborting() });
  await expect(loading).rejects.toBe('stop');
});

test('an unknown compression and a file that is cut short are refused', async () => {
  const array = keep(new VirtualMultiArray(u32, 1, { cards }));
  const saving = saveParquet(array, pathOf('x.parquet'), { compression: 'rar' });
  await expect(saving).rejects.toEqual(coded('INVALID_ARG', /compression/));
  const path = write('short.parquet', fs.readFileSync(pathOf('events.parquet')).subarray(0, -9));
  await expect(loadParquet(path, { cards })).rejects.toEqual(coded('FILE_FORMAT', /cut short/));
});

// Windows has no cap.
const testCap = process.platform === 'win32' ? test.skip : test;

testCap('a page that claims 1.5 GiB is refused without taking them', async () => {
  // A page's header has its type, its plain size and its compressed size: each is a tag and then
  // 7 bits a byte. The page is cut to 32 bytes, which makes room for the longer number.
  const path = await withChangedChunk('id', (bytes, start) => {
    const endOfNumber = (tagAt) => bytes.findIndex((byte, at) => at > tagAt && byte < 128) + 1;
    const sizesAt = endOfNumber(start);
    const restAt = endOfNumber(endOfNumber(sizesAt));
    const sizes = [0x15, 0x80, 0x80, 0x80, 0x80, 0x0c, 0x15, 0x40];
    bytes.copyWithin(sizesAt + sizes.length, restAt, restAt + 100);
    bytes.set(sizes, sizesAt);
  });
  // On Linux, a process's peak begins at its parent's size.
  const script = `
    const peak = () => 1024 * process.resourceUsage().maxRSS;
    const before = peak();
    require('./dist/io/parquet').loadParquet(process.argv[1]).catch(({ code }) => {
      console.log(JSON.stringify({ code, growth: peak() - before }));
    });`;
  const { stdout } = await runNode(['-e', script, path], { env: { VMA_DEVICE: 'host' } });
  const { code, growth } = JSON.parse(stdout);
  expect(code).toBe('ERR_VMA_FILE_FORMAT');
  expect(growth).toBeLessThan(2 ** 28);
});

test('a damaged file loads or gets a coded refusal', async () => {
  const path = pathOf('small.parquet');
  await duckDb(`COPY (FROM '${pathOf('events.parquet')}' LIMIT 3) TO '${path}'`);
  await expectCodedOutcomes(path, 6, () => loadParquet(path, { cards }));
});
